# Every call to the operating system. It is the lowest layer, so that the math library can use it too.
ortolan_add_layer(os DIRECTORY . INCLUDED_AS base/os COLD PRIVATE cpuinfo ${CMAKE_DL_LIBS})

# The static library is one object, linked in advance from the engine and its dependencies, in which
# only the C entry points stay global. So it needs no link order and no whole-archive flag, and a
# program may have a protobuf, abseil or onnx of its own beside it. The C++ library is inside too,
# since the program's own may be older than our compiler's.

# Appends to the list <result> the static libraries that <target> needs, itself included.
function(ortolan_collect_archives target result)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND ${result} ${target})
  endif()

  get_target_property(dependencies ${target} INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM dependencies REPLACE "^\\$<LINK_ONLY:(.+)>$" "\\1")
  foreach(dependency IN LISTS dependencies)
    if(TARGET ${dependency} AND NOT dependency IN_LIST ${result})
      ortolan_collect_archives(${dependency} ${result})
    endif()
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

# ortolan_add_static_library(<name> <object library> <static library> <entry point>...)
function(ortolan_add_static_library name objects root)
  set(archives "")
  ortolan_collect_archives(${root} archives)
  list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  list(TRANSFORM ARGN PREPEND --undefined= OUTPUT_VARIABLE roots)
  list(TRANSFORM ARGN PREPEND --keep-global-symbol= OUTPUT_VARIABLE kept)

  foreach(runtime libstdc++.a libgcc.a)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND files ${path})
  endforeach()

  # Inline functions lie in groups that a later link would swap for the program's own copies, so the
  # groups are dissolved. Their static variables are "unique" symbols, which objcopy can make local
  # only after it has made them weak.
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${CMAKE_LINKER} --relocatable --gc-sections --force-group-allocation ${roots}
      -o ${name}.o $<TARGET_OBJECTS:${objects}> --start-group ${files} --end-group
    COMMAND ${CMAKE_OBJCOPY} --strip-debug --wildcard --weaken-symbol=_Z* ${name}.o
    COMMAND ${CMAKE_OBJCOPY} ${kept} ${name}.o
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> ${archives}
    VERBATIM)

  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_link_libraries(${name} INTERFACE m pthread ${CMAKE_DL_LIBS})
endfunction()

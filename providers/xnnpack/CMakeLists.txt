# Built against include/ alone, as anyone's provider would be, and only where XNNPACK is installed.
find_library(ORTOLAN_XNNPACK XNNPACK)
find_library(ORTOLAN_PTHREADPOOL pthreadpool)
if(ORTOLAN_XNNPACK AND ORTOLAN_PTHREADPOOL)
  # What was found may be this machine's, while the compiler is for another.
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES ${ORTOLAN_XNNPACK} ${ORTOLAN_PTHREADPOOL})
  check_cxx_symbol_exists(xnn_initialize xnnpack.h ORTOLAN_LINKS_XNNPACK)
endif()
if(NOT ORTOLAN_LINKS_XNNPACK)
  message(STATUS "XNNPACK is not installed, so its provider is not built")
  return()
endif()

add_library(ortolan_xnnpack MODULE nodes.cc provider.cc)
target_link_libraries(ortolan_xnnpack PRIVATE
  ortolan_headers ortolan_flags ${ORTOLAN_XNNPACK} ${ORTOLAN_PTHREADPOOL})
install(TARGETS ortolan_xnnpack DESTINATION lib)

# Built against include/ alone, as anyone's provider would be, and only where XNNPACK is installed.
find_library(ORTOLAN_XNNPACK XNNPACK)
find_library(ORTOLAN_PTHREADPOOL pthreadpool)
if(NOT ORTOLAN_XNNPACK OR NOT ORTOLAN_PTHREADPOOL)
  message(STATUS "XNNPACK is not installed, so its provider is not built")
  return()
endif()

add_library(ortolan_xnnpack MODULE nodes.cc provider.cc)
target_link_libraries(ortolan_xnnpack PRIVATE
  ortolan_headers ortolan_flags ${ORTOLAN_XNNPACK} ${ORTOLAN_PTHREADPOOL})
install(TARGETS ortolan_xnnpack DESTINATION lib)

# Too slow for an emulator.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

ortolan_add_test(concurrency SOURCES concurrency_test.cc LIBRARIES capi_fixture)

if(NOT ORTOLAN_SANITIZE STREQUAL thread)
  ortolan_add_test(allocation SOURCES allocation_test.cc failing_heap.cc LIBRARIES capi_fixture)
  set_target_properties(allocation_test PROPERTIES ENABLE_EXPORTS ON)
endif()

# A sanitizer's own memory grows.
if(NOT ORTOLAN_SANITIZE)
  ortolan_add_test(residence SOURCES residence_test.cc LIBRARIES capi_fixture)
endif()

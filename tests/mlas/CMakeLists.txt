file(GLOB_RECURSE sources CONFIGURE_DEPENDS harness.cc *_test.cc)
list(FILTER sources EXCLUDE REGEX /detection_test)
ortolan_add_test(mlas SOURCES ${sources} LIBRARIES ortolan_mlas)
ortolan_add_test(detection SOURCES runtime/detection_test.cc LIBRARIES ortolan_mlas cpuinfo)

# CTest shows nothing of a test that passes, so this runs after them all.
add_executable(untested_sets runtime/untested_sets.cc)
target_link_libraries(untested_sets PRIVATE ortolan_mlas ortolan_flags)
set_target_properties(untested_sets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  CONTENT "set(CTEST_CUSTOM_POST_TEST \"${emulator} $<TARGET_FILE:untested_sets>\")\n")

# The same tests, with the portable kernels compiled for vectors of AVX-512's shape. Being objects of
# the program, these take the place of the library's. A CPU that has AVX-512 does not need them.
if(ORTOLAN_TARGET_ARCH STREQUAL "x86_64" AND EXISTS /proc/cpuinfo)
  ortolan_add_test(mlas_wide SOURCES ${sources} LIBRARIES ortolan_mlas)
  mlas_add_kernels(mlas_wide_test portable -DMLAS_MODEL_AVX512 -O0)

  file(STRINGS /proc/cpuinfo has_avx512 REGEX " avx512vl" LIMIT_COUNT 1)
  if(has_avx512)
    set_target_properties(mlas_wide_test PROPERTIES EXCLUDE_FROM_ALL ON)
    set_tests_properties(mlas_wide PROPERTIES DISABLED ON)
  endif()
  set_tests_properties(mlas_wide PROPERTIES ENVIRONMENT "GTEST_FILTER=*/portable")
endif()

# The emulator's own CPU is the oldest. These run the kernels that need a newer one.
if(ORTOLAN_TARGET_ARCH STREQUAL "aarch64" AND CMAKE_CROSSCOMPILING_EMULATOR MATCHES "^qemu-")
  function(add_mlas_test_as cpu filter)
    add_test(NAME mlas_${cpu} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${cpu}
      $<TARGET_FILE:mlas_test> --gtest_brief=1 --gtest_filter=${filter})
  endfunction()
  add_mlas_test_as(cortex-a76 "IsaChoice.*:Native*:*neondot")
  add_mlas_test_as(max "IsaChoice.*:*neoni8mm")
endif()

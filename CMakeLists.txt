cmake_minimum_required(VERSION 3.24)
project(Ortolan VERSION 0.1.0 DESCRIPTION "ONNX inference engine" LANGUAGES C CXX)

option(ORTOLAN_BUILD_TESTS "Build the tests and kernel benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ORTOLAN_BUILD_CLI "Build the command-line tool" ${PROJECT_IS_TOP_LEVEL})
option(ORTOLAN_WARNINGS_AS_ERRORS "Fail on compiler warnings" ${PROJECT_IS_TOP_LEVEL})
option(ORTOLAN_SYSTEM_DEPS "Link with installed dependencies, and build no static library" OFF)
set(ORTOLAN_SANITIZE "" CACHE STRING "address (with undefined behaviour and fuzzers) or thread")

include(cmake/settings.cmake)
include(cmake/sanitizers.cmake)
include(cmake/merge.cmake)
include(cmake/layers.cmake)
include(cmake/dependencies.cmake)

add_library(ortolan_headers INTERFACE)
target_include_directories(ortolan_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_subdirectory(mlas)
add_subdirectory(onnxruntime)
if(NOT CMAKE_CROSSCOMPILING AND NOT ORTOLAN_SANITIZE)
  add_subdirectory(providers/xnnpack)
endif()

if(ORTOLAN_BUILD_CLI)
  add_subdirectory(tools/cli)
endif()

if(ORTOLAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/generate)
  add_subdirectory(tools/bench/kernels EXCLUDE_FROM_ALL)
  add_subdirectory(tools/operator_table)
endif()

if(ORTOLAN_SANITIZE)
  return()
endif()
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL AND ORTOLAN_BUILD_CLI AND NOT ORTOLAN_SYSTEM_DEPS)
  include(cmake/package.cmake)
endif()

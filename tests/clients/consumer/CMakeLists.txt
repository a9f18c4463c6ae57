# A project that uses Ortolan: an installed one, or else the git repository in ORTOLAN_REPOSITORY.
cmake_minimum_required(VERSION 3.24)
project(Consumer CXX)
set(CMAKE_CXX_STANDARD 17)

if(ORTOLAN_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(ortolan GIT_REPOSITORY ${ORTOLAN_REPOSITORY} GIT_TAG ${ORTOLAN_REVISION})
  FetchContent_MakeAvailable(ortolan)
else()
  find_package(Ortolan 0.1 REQUIRED)
endif()

add_executable(with_shared main.cc)
target_link_libraries(with_shared PRIVATE Ortolan::onnxruntime)

add_executable(with_static main.cc namesakes.cc)
target_link_libraries(with_static PRIVATE Ortolan::onnxruntime_static)

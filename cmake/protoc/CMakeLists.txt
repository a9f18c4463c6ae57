# A protoc that knows only C++, for the build machine. It runs once, so it is not optimized.
cmake_minimum_required(VERSION 3.24)
project(OrtolanProtoc LANGUAGES CXX)

include(sources.cmake)
protobuf_sources(libprotobuf-lite lite)
protobuf_sources(libprotobuf full)
protobuf_sources(libprotoc compiler)
list(FILTER full EXCLUDE REGEX "/util/|(api|type|struct|wrappers|field_mask)\\.pb\\.cc")
list(FILTER compiler INCLUDE REGEX "/compiler/(cpp/)?[a-z_.]*\\.cc")

find_package(Threads REQUIRED)
add_executable(protoc main.cc ${lite} ${full} ${compiler})
target_include_directories(protoc PRIVATE ${protobuf_SOURCE}/src)
target_compile_options(protoc PRIVATE -O0 -w)
target_link_libraries(protoc PRIVATE Threads::Threads)

# One target per dependency, built from the pinned source: distributions' static archives are not
# position-independent, and the library must need nothing but glibc.

include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)

# ortolan_add_dependency(<name> [SOURCES <file>...] INCLUDE <dir>...)
function(ortolan_add_dependency name)
  cmake_parse_arguments(dependency "" "" "SOURCES;INCLUDE" ${ARGN})
  if(dependency_SOURCES)
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${dependency_SOURCES})
    target_include_directories(${name} SYSTEM PUBLIC ${dependency_INCLUDE})
    target_compile_options(${name} PRIVATE
      -w ${ORTOLAN_FOR_DEPENDENCIES} -fmacro-prefix-map=${ORTOLAN_CACHE}/=)
    target_link_libraries(${name} PUBLIC Threads::Threads)
  else()
    add_library(${name} INTERFACE)
    target_include_directories(${name} SYSTEM INTERFACE ${dependency_INCLUDE})
  endif()
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/onnx.cmake)

# abseil: the parts that we and re2 use.
ortolan_fetch(abseil)
set(abseil_sources "")
foreach(part base container debugging hash log numeric profiling strings synchronization time)
  file(GLOB_RECURSE part_sources RELATIVE ${abseil_SOURCE} ${abseil_SOURCE}/absl/${part}/*.cc)
  list(APPEND abseil_sources ${part_sources})
endforeach()
list(FILTER abseil_sources EXCLUDE REGEX
  "test|benchmark|fuzz|mock|cord|flags|win|print_hash|failure_signal|scoped_set_env")
list(TRANSFORM abseil_sources PREPEND ${abseil_SOURCE}/)
ortolan_merge_sources(abseil abseil_sources
  APART "/(poison|utf8_for_code_point|charconv_parse|time_zone_posix|time/format)[.]cc$")
ortolan_add_dependency(abseil SOURCES ${abseil_sources} INCLUDE ${abseil_SOURCE})

ortolan_fetch(re2)
file(GLOB re2_sources ${re2_SOURCE}/re2/*.cc)
ortolan_merge_sources(re2 re2_sources APART "/(nfa|onepass|prefilter|prefilter_tree)[.]cc$")
ortolan_add_dependency(re2
  SOURCES ${re2_sources} ${re2_SOURCE}/util/rune.cc ${re2_SOURCE}/util/strutil.cc
  INCLUDE ${re2_SOURCE})
target_link_libraries(re2 PUBLIC abseil)
set_target_properties(abseil re2 PROPERTIES CXX_STANDARD 17)

# cpuinfo's own build picks its sources by CMAKE_SYSTEM_PROCESSOR, which may be wrong or missing.
ortolan_fetch(cpuinfo)
if(ORTOLAN_TARGET_ARCH STREQUAL x86_64)
  set(cpuinfo_folders x86 x86/cache x86/linux)
else()
  set(cpuinfo_folders arm arm/linux)
endif()
list(APPEND cpuinfo_folders . linux)
list(TRANSFORM cpuinfo_folders REPLACE ".+" "${cpuinfo_SOURCE}/src/\\0/*.c")
file(GLOB cpuinfo_sources ${cpuinfo_folders})
list(FILTER cpuinfo_sources EXCLUDE REGEX "/(mock[a-z]*|tlb)\\.c$")
if(ORTOLAN_TARGET_ARCH STREQUAL aarch64)
  list(FILTER cpuinfo_sources EXCLUDE REGEX "aarch32-isa\\.c$")
else()
  list(FILTER cpuinfo_sources EXCLUDE REGEX "aarch64-isa\\.c$")
endif()
ortolan_add_dependency(cpuinfo SOURCES ${cpuinfo_sources} INCLUDE ${cpuinfo_SOURCE}/include)
target_include_directories(cpuinfo PRIVATE ${cpuinfo_SOURCE}/src)
target_compile_definitions(cpuinfo PRIVATE _GNU_SOURCE CPUINFO_LOG_LEVEL=0)
if(ORTOLAN_TARGET_ARCH STREQUAL arm)
  target_compile_options(cpuinfo PRIVATE -marm)
endif()

ortolan_fetch(eigen)
ortolan_add_dependency(eigen INCLUDE ${eigen_SOURCE})
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY EIGEN_NO_IO)

ortolan_fetch(nlohmann_json)
ortolan_add_dependency(nlohmann_json INCLUDE ${nlohmann_json_SOURCE}/include)

if(ORTOLAN_BUILD_CLI)
  ortolan_fetch(cli11)
  ortolan_add_dependency(CLI11 INCLUDE ${cli11_SOURCE}/include)
  ortolan_fetch(stb)
  ortolan_add_dependency(stb INCLUDE ${stb_SOURCE})
endif()

if(ORTOLAN_BUILD_TESTS)
  ortolan_fetch(googletest)
  set(gtest_root ${googletest_SOURCE}/googletest)
  ortolan_add_dependency(gtest SOURCES ${gtest_root}/src/gtest-all.cc INCLUDE ${gtest_root}/include)
  target_include_directories(gtest PRIVATE ${gtest_root})
  ortolan_add_dependency(gtest_main SOURCES ${gtest_root}/src/gtest_main.cc)
  target_link_libraries(gtest_main PUBLIC gtest)

  ortolan_fetch(benchmark)
  file(GLOB benchmark_sources ${benchmark_SOURCE}/src/*.cc)
  ortolan_add_dependency(benchmark SOURCES ${benchmark_sources} INCLUDE ${benchmark_SOURCE}/include)
  target_compile_definitions(benchmark PUBLIC BENCHMARK_STATIC_DEFINE PRIVATE HAVE_POSIX_REGEX)
endif()

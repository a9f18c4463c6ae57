# Settings that every target shares: the cache folder, the target architecture, compiler flags.

if(DEFINED ENV{ORTOLAN_CACHE})
  set(default_cache $ENV{ORTOLAN_CACHE})
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(default_cache $ENV{XDG_CACHE_HOME}/ortolan)
else()
  set(default_cache $ENV{HOME}/.cache/ortolan)
endif()
set(ORTOLAN_CACHE ${default_cache} CACHE PATH "Downloads and tools shared by all builds")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # The project around us chose no build type, and unoptimized kernels are of no use to it.
  add_compile_options(-O2 -DNDEBUG)
endif()

# Toolchain files often leave CMAKE_SYSTEM_PROCESSOR out, so the compiler is asked instead.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" ORTOLAN_TARGETS_X86_64)
check_symbol_exists(__aarch64__ "" ORTOLAN_TARGETS_AARCH64)
check_symbol_exists(__arm__ "" ORTOLAN_TARGETS_ARM)
if(ORTOLAN_TARGETS_X86_64)
  set(ORTOLAN_TARGET_ARCH x86_64)
elseif(ORTOLAN_TARGETS_AARCH64)
  set(ORTOLAN_TARGET_ARCH aarch64)
elseif(ORTOLAN_TARGETS_ARM)
  set(ORTOLAN_TARGET_ARCH arm)
else()
  message(FATAL_ERROR "Ortolan builds for x86-64, aarch64 and 32-bit Arm, and "
                      "${CMAKE_C_COMPILER} targets none of them.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-ffunction-sections -fdata-sections $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)

if(ORTOLAN_TARGET_ARCH STREQUAL arm)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
elseif(ORTOLAN_TARGET_ARCH STREQUAL aarch64)
  add_link_options(LINKER:-z,max-page-size=65536)
endif()

# For build.sh and the tests in Python.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/emulator.txt CONTENT "${emulator}\n")

find_package(Threads REQUIRED)

# With paths made relative to the checkout, clones in different folders share compiled objects.
find_program(ORTOLAN_CCACHE ccache)
if(ORTOLAN_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${ORTOLAN_CCACHE})
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# Flags for our own code, as opposed to the dependencies.
add_library(ortolan_flags INTERFACE)
target_compile_options(ortolan_flags INTERFACE
  -Wall -Wextra -Wshadow -Wno-sign-compare -Wno-missing-field-initializers -fno-math-errno
  $<$<BOOL:${ORTOLAN_WARNINGS_AS_ERRORS}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 raises these falsely inside std::string, inlined vectors and its own intrinsics.
  target_compile_options(ortolan_flags INTERFACE
    -Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow)
  # It takes a source file that is included in a batch for a header.
  target_compile_options(ortolan_flags INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(ORTOLAN_TARGET_ARCH STREQUAL arm)
  # Sizes and strides are 64-bit numbers, and here a tensor is limited so that they fit in 32.
  target_compile_options(ortolan_flags INTERFACE -Wno-narrowing)
endif()

# The optimization level of code that runs once per load. It is empty in debug builds.
set(ORTOLAN_FOR_SIZE $<$<NOT:$<CONFIG:Debug>>:-Os>)

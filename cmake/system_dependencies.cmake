# With ORTOLAN_SYSTEM_DEPS, makes a target for each dependency of the library that is installed and
# new enough. dependencies.cmake builds the others. onnx and protobuf are always built, since the
# library needs parts of them, in forms that no distribution ships.

if(NOT ORTOLAN_SYSTEM_DEPS)
  return()
endif()

function(ortolan_adopt name is_usable)
  if(is_usable)
    message(NOTICE "Using the installed ${name}")
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${ARGN})
  else()
    message(WARNING "${name} is not installed or is too old, so the pinned source is used.")
  endif()
endfunction()

find_package(absl CONFIG QUIET)
if(absl_VERSION VERSION_LESS 20240722)
  set(absl_FOUND FALSE)
endif()
ortolan_adopt(abseil "${absl_FOUND}"
  absl::cleanup absl::hash absl::inlined_vector absl::str_format absl::strings)

# re2 is built on abseil, and the two must be of one source.
if(TARGET abseil)
  find_package(re2 CONFIG QUIET)
endif()
ortolan_adopt(re2 "${re2_FOUND}" re2::re2)

# cpuinfo has no version numbers. One with this function is recent enough to know
# today's processors.
find_package(cpuinfo CONFIG QUIET)
if(cpuinfo_FOUND)
  set(CMAKE_REQUIRED_LIBRARIES cpuinfo::cpuinfo)
  check_symbol_exists(cpuinfo_has_x86_avxvnni cpuinfo.h ORTOLAN_CPUINFO_IS_NEW_ENOUGH)
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()
ortolan_adopt(cpuinfo "${ORTOLAN_CPUINFO_IS_NEW_ENOUGH}" cpuinfo::cpuinfo)

find_package(Eigen3 3.4 CONFIG QUIET)
ortolan_adopt(eigen "${Eigen3_FOUND}" Eigen3::Eigen)

find_package(nlohmann_json 3.11 CONFIG QUIET)
if(nlohmann_json_FOUND)
  # Its own configuration has defined a target of this name.
  message(NOTICE "Using the installed nlohmann_json")
endif()

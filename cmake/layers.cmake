# How our own targets are declared.

# ortolan_add_layer(<name> [COLD] [DIRECTORY <dir>] [SOURCES <file>...]
#                   [PUBLIC <target>...] [PRIVATE <target>...])
#
# Makes the static library ortolan_<name> from the sources under <dir> (default: the folder <name>),
# whose headers are included as "<name>/header.h". Each layer has an include root of its own that
# holds only a link to its folder, so including a layer that is not a dependency fails to compile.
# COLD builds for size.
function(ortolan_add_layer name)
  cmake_parse_arguments(layer "COLD" "DIRECTORY" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT layer_DIRECTORY)
    set(layer_DIRECTORY ${name})
  endif()
  file(REAL_PATH ${layer_DIRECTORY} directory BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS ${directory}/*.cc)
  endif()

  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${directory} ${root}/${name} SYMBOLIC)

  add_library(ortolan_${name} STATIC ${layer_SOURCES})
  target_include_directories(ortolan_${name} PUBLIC ${root})
  target_link_libraries(ortolan_${name}
    PUBLIC ${layer_PUBLIC}
    PRIVATE ${layer_PRIVATE} ortolan_flags)
  if(layer_COLD)
    target_compile_options(ortolan_${name} PRIVATE ${ORTOLAN_FOR_SIZE})
  endif()
endfunction()

# ortolan_add_test(<name> [SOURCES <file>...] [LIBRARIES <target>...])
#
# Makes the GoogleTest program <name>_test from the sources (default: those under the current
# folder), and registers it with CTest. Tests include their helpers relative to tests/.
function(ortolan_add_test name)
  cmake_parse_arguments(test "" "" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT test_SOURCES)
    file(GLOB_RECURSE test_SOURCES CONFIGURE_DEPENDS *.cc)
  endif()

  add_executable(${name}_test ${test_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${test_LIBRARIES} gtest_main ortolan_flags)
  # Test macros take several times longer to compile with the optimizer on.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

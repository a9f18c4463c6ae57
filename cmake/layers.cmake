# How our own targets are declared.

# ortolan_add_layer(<name> [DIRECTORY <dir>] [INCLUDED_AS <path>]
#                   [SOURCES <file>...] [WITHOUT <regex>]
#                   [COLD [HOT_FILES <regex>] | COLD_FILES <regex>]
#                   [PUBLIC <target>...] [PRIVATE <target>...])
#
# Makes the static library ortolan_<name> from the sources under <dir> (default: the folder <name>),
# whose headers are included as "<path>/header.h" (default: "<name>/header.h"). Each layer has an
# include root of its own that holds only a link to its folder, so including a layer that is not a
# dependency fails to compile. Cold files are built for size.
function(ortolan_add_layer name)
  cmake_parse_arguments(layer "COLD" "DIRECTORY;INCLUDED_AS;WITHOUT;HOT_FILES;COLD_FILES"
    "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT layer_DIRECTORY)
    set(layer_DIRECTORY ${name})
  endif()
  file(REAL_PATH ${layer_DIRECTORY} directory BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${directory}/*.cc)
    set(hot "")
    set(cold "")
    foreach(file IN LISTS files)
      string(REPLACE ${directory} "" inner ${file})
      if(layer_WITHOUT AND inner MATCHES "${layer_WITHOUT}")
        continue()
      elseif(layer_HOT_FILES AND inner MATCHES "${layer_HOT_FILES}")
        list(APPEND hot ${file})
      elseif(layer_COLD OR (layer_COLD_FILES AND inner MATCHES "${layer_COLD_FILES}"))
        list(APPEND cold ${file})
      else()
        list(APPEND hot ${file})
      endif()
    endforeach()

    ortolan_merge_by_folder(${name} ${directory} hot)
    ortolan_merge_by_folder(${name}_cold ${directory} cold)
    set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS "${ORTOLAN_FOR_SIZE}")
    set(layer_SOURCES ${hot} ${cold})
  endif()

  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  set(link ${root}/${name})
  if(layer_INCLUDED_AS)
    set(link ${root}/${layer_INCLUDED_AS})
  endif()
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${directory} ${link} SYMBOLIC)

  add_library(ortolan_${name} STATIC ${layer_SOURCES})
  target_include_directories(ortolan_${name} PUBLIC ${root})
  target_link_libraries(ortolan_${name}
    PUBLIC ${layer_PUBLIC}
    PRIVATE ${layer_PRIVATE} ortolan_flags)
endfunction()

# ortolan_add_test(<name> [SOURCES <file>...] [LIBRARIES <target>...])
#
# Makes the GoogleTest program <name>_test from the sources (default: those under the current
# folder), and registers it with CTest. Tests include their helpers relative to tests/.
function(ortolan_add_test name)
  cmake_parse_arguments(test "" "" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT test_SOURCES)
    ortolan_merged_sources(${name}_test test_SOURCES)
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

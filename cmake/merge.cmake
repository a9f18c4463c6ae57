# Most of the time that a source file takes to compile goes into the headers that it shares with its
# neighbours. Compiling them in batches halves a cold build. The price is that names in anonymous
# namespaces must be unique within a folder.

option(ORTOLAN_MERGE_SOURCES "Compile sources in batches, which is quicker unless one is edited" ON)

# Large enough to share the headers' cost, and small enough to keep several cores busy.
set(ORTOLAN_BATCH_SIZE 14)

# ortolan_merge_sources(<name> <list> [APART <regex>] [PROLOGUE <code>])
#
# Replaces the C++ files in the variable <list> by generated ones, which each include a batch of
# them after the prologue. Files whose path matches APART stay as they are.
function(ortolan_merge_sources name list)
  cmake_parse_arguments(merge "" "APART;PROLOGUE" "" ${ARGN})
  set(size ${ORTOLAN_BATCH_SIZE})
  if(NOT ORTOLAN_MERGE_SOURCES)
    if(NOT merge_PROLOGUE)
      return()
    endif()
    set(size 1)
  endif()

  set(folder ${PROJECT_BINARY_DIR}/merged)
  set(result "")
  set(lines "")
  foreach(source IN LISTS ${list})
    if(merge_APART AND source MATCHES "${merge_APART}")
      list(APPEND result ${source})
      continue()
    endif()

    # Relative paths let clones in different folders share compiled objects.
    cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${source} is_ours)
    cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${folder} builds_inside)
    if(is_ours AND builds_inside AND NOT IS_SYMLINK ${PROJECT_SOURCE_DIR}/build)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${folder})
    endif()
    list(APPEND lines "#include \"${source}\"")
  endforeach()

  list(LENGTH lines count)
  math(EXPR batches "(${count} + ${size} - 1) / ${size}")
  set(first 0)
  while(first LESS count)
    math(EXPR length "(${count} - ${first} + ${batches} - 1) / ${batches}")
    list(SUBLIST lines ${first} ${length} batch)
    list(JOIN batch "\n" batch)
    set(file ${folder}/${name}_${batches}.cc)
    file(CONFIGURE OUTPUT ${file} CONTENT "@merge_PROLOGUE@@batch@\n" @ONLY)
    list(APPEND result ${file})
    math(EXPR first "${first} + ${length}")
    math(EXPR batches "${batches} - 1")
  endwhile()
  set(${list} ${result} PARENT_SCOPE)
endfunction()

# Merges the files in the variable <list>, which lie under <directory>, folder by folder.
function(ortolan_merge_by_folder name directory list)
  list(TRANSFORM ${list} REPLACE "/[^/]+$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)

  set(merged "")
  foreach(folder IN LISTS folders)
    set(files "")
    foreach(file IN LISTS ${list})
      cmake_path(GET file PARENT_PATH parent)
      if(parent STREQUAL folder)
        list(APPEND files ${file})
      endif()
    endforeach()

    string(REPLACE ${directory} ${name} label ${folder})
    string(MAKE_C_IDENTIFIER ${label} label)
    ortolan_merge_sources(${label} files)
    list(APPEND merged ${files})
  endforeach()
  set(${list} ${merged} PARENT_SCOPE)
endfunction()

# Sets <result> to the C++ files under the current folder, merged.
function(ortolan_merged_sources name result)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS *.cc)
  ortolan_merge_by_folder(${name} ${CMAKE_CURRENT_SOURCE_DIR} found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

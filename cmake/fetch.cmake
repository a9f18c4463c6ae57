# Obtains the pinned sources and unpacks them into the cache. In order, it tries the folder of
# archives, the machine's Debian mirror (or pip), and the upstream repository.

set(ORTOLAN_ARCHIVES ${ORTOLAN_CACHE}/archives CACHE PATH
  "Folder of source archives: filled by a build, and all that an offline build needs")

macro(ortolan_pin name version)
  cmake_parse_arguments(pin_${name} "" "POOL;WHEEL;SHA256;ROLLING" "UPSTREAM" ${ARGN})
  set(pin_${name}_VERSION ${version})
endmacro()
include(${CMAKE_CURRENT_LIST_DIR}/pins.cmake)

# Sets <result> to the address of the Debian mirror that apt uses, or to nothing.
function(ortolan_find_mirror result)
  execute_process(
    COMMAND apt-get indextargets --format "$(REPO_URI)" "Label: Debian"
    OUTPUT_VARIABLE mirrors ERROR_QUIET)
  string(REGEX MATCH "https?://[^\n]*" mirror "${mirrors}")
  set(${result} "${mirror}" PARENT_SCOPE)
endfunction()

function(ortolan_download_archive name archive)
  if(pin_${name}_WHEEL)
    execute_process(COMMAND python3 -m pip download --quiet --no-deps --only-binary :all:
      --platform manylinux_2_28_x86_64 --python-version 3.12 --dest ${ORTOLAN_ARCHIVES}
      ${name}==${pin_${name}_VERSION})
    return()
  endif()

  ortolan_find_mirror(mirror)
  if(mirror)
    foreach(attempt RANGE 2)
      file(DOWNLOAD ${mirror}pool/main/${pin_${name}_POOL} ${archive}.part
        STATUS status INACTIVITY_TIMEOUT 120)
      if(status MATCHES "^0;")
        file(RENAME ${archive}.part ${archive})
        return()
      endif()
    endforeach()
    file(REMOVE ${archive}.part)
  endif()
endfunction()

# Sets <result> to the archive of <package> that Debian unstable carries today. apt checks its
# signature, and works in the folder <work> so that the system's own lists stay as they are.
function(ortolan_download_rolling package work result)
  ortolan_find_mirror(mirror)
  if(NOT mirror)
    return()
  endif()

  file(MAKE_DIRECTORY ${work}/lists/partial)
  file(WRITE ${work}/sources.list "deb-src ${mirror} unstable main\n")
  set(apt apt-get -qq -o Dir::Etc::SourceList=${work}/sources.list -o Dir::Etc::SourceParts=none
    -o Dir::State::Lists=${work}/lists -o Dir::Cache=${work})
  execute_process(COMMAND ${apt} update)
  execute_process(COMMAND ${apt} source --download-only ${package} WORKING_DIRECTORY ${work})

  file(GLOB archive ${work}/*.orig.tar.[gx]z)
  set(${result} ${archive} PARENT_SCOPE)
endfunction()

function(ortolan_unpack archive work folder)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/unpacked)
  file(GLOB entries ${work}/unpacked/*)
  list(LENGTH entries count)
  if(count EQUAL 1)
    file(RENAME ${entries} ${folder})
  else()
    file(RENAME ${work}/unpacked ${folder})
  endif()
endfunction()

function(ortolan_clone repository revision work folder)
  execute_process(COMMAND git clone --quiet --filter=blob:none ${repository} ${work}/clone)
  execute_process(COMMAND git -C ${work}/clone checkout --quiet ${revision} RESULT_VARIABLE failed)
  if(NOT failed)
    file(RENAME ${work}/clone ${folder})
  endif()
endfunction()

# Sets <name>_SOURCE to the folder that holds the pinned source of <name>.
function(ortolan_fetch name)
  set(folder ${ORTOLAN_CACHE}/sources/${name}-${pin_${name}_VERSION})
  set(${name}_SOURCE ${folder} PARENT_SCOPE)
  file(LOCK ${ORTOLAN_CACHE}/sources DIRECTORY GUARD FUNCTION)
  if(EXISTS ${folder})
    return()
  endif()

  message(STATUS "Fetching ${name} ${pin_${name}_VERSION}")
  set(work ${folder}.work)
  file(REMOVE_RECURSE ${work})
  get_filename_component(file_name ${pin_${name}_POOL}${pin_${name}_WHEEL} NAME)
  set(archive ${ORTOLAN_ARCHIVES}/${file_name})
  if(NOT EXISTS ${archive})
    ortolan_download_archive(${name} ${archive})
  endif()

  if(EXISTS ${archive})
    file(SHA256 ${archive} found)
    if(NOT found STREQUAL pin_${name}_SHA256)
      message(FATAL_ERROR "${archive} has SHA-256 ${found}, and ${pin_${name}_SHA256} is pinned. "
                          "Delete the file to fetch it again.")
    endif()
  elseif(pin_${name}_ROLLING)
    message(WARNING "The pinned ${name} is not on the mirror; trying Debian unstable's current one.")
    ortolan_download_rolling(${pin_${name}_ROLLING} ${work} archive)
  endif()

  if(EXISTS "${archive}")
    ortolan_unpack(${archive} ${work} ${folder})
  elseif(pin_${name}_UPSTREAM)
    ortolan_clone(${pin_${name}_UPSTREAM} ${work} ${folder})
  endif()
  file(REMOVE_RECURSE ${work})

  if(NOT EXISTS ${folder})
    message(FATAL_ERROR "Could not fetch ${name} ${pin_${name}_VERSION}. "
                        "To build offline, put ${file_name} into ${ORTOLAN_ARCHIVES}.")
  endif()
endfunction()

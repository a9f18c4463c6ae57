# A protoc of exactly the pinned version, for the build machine. One that is installed is never used.

# Debian 12 and 13 carry that version. Unpacking their packages takes seconds, and a build minutes.
function(ortolan_unpack_protoc work result)
  execute_process(COMMAND apt-get -qq download protobuf-compiler libprotoc32* libprotobuf32*
    WORKING_DIRECTORY ${work} OUTPUT_QUIET ERROR_QUIET)
  file(GLOB packages ${work}/*.deb)
  foreach(package IN LISTS packages)
    execute_process(COMMAND dpkg-deb --extract ${package} ${work}/debian)
  endforeach()

  file(GLOB libraries ${work}/debian/usr/lib/*-linux-*)
  list(JOIN libraries : libraries)
  set(protoc ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${libraries} ${work}/debian/usr/bin/protoc)
  execute_process(COMMAND ${protoc} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(version STREQUAL "libprotoc ${pin_protobuf_VERSION}\n")
    set(${result} ${protoc} PARENT_SCOPE)
  endif()
endfunction()

function(ortolan_build_protoc work)
  message(NOTICE "Building protoc, once for this machine")
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set(cmake env -u CC -u CXX -u CXXFLAGS -u LDFLAGS -u CMAKE_TOOLCHAIN_FILE ${CMAKE_COMMAND})
  execute_process(
    COMMAND ${cmake} -S ${PROJECT_SOURCE_DIR}/cmake/protoc -B ${work} -G ${CMAKE_GENERATOR}
      -Dprotobuf_SOURCE=${protobuf_SOURCE}
    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${cmake} --build ${work} --parallel ${cores}
    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Sets <result> to the command. It lasts as long as the folder <work>.
function(ortolan_obtain_protoc work result)
  set(command "")
  ortolan_unpack_protoc(${work} command)
  if(NOT command)
    ortolan_build_protoc(${work})
    set(command ${work}/protoc)
  endif()
  set(${result} ${command} PARENT_SCOPE)
endfunction()

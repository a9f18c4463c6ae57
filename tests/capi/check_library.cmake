# Checks that LIBRARY needs only glibc's libraries, exports only its entry points, and has the soname
# and the versions that programs linked against ONNX Runtime ask for.

cmake_minimum_required(VERSION 3.24)

function(read_elf option result)
  execute_process(COMMAND ${READELF} --wide ${option} ${LIBRARY}
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

read_elf(--dynamic dynamic)
if(NOT dynamic MATCHES "soname: .libonnxruntime\\.so\\.1\\]")
  message(SEND_ERROR "The soname is not libonnxruntime.so.1")
endif()

string(REGEX MATCHALL "Shared library: .[-a-z0-9_+.]+" needed "${dynamic}")
list(TRANSFORM needed REPLACE "Shared library: ." "")
list(FILTER needed EXCLUDE REGEX "^(lib(c|m|dl|rt|pthread)\\.so|ld-linux)")
if(needed)
  message(SEND_ERROR "The library needs ${needed}")
endif()

# Defined symbols have a section number, and each version's own symbol has none.
read_elf(--dyn-syms symbols)
string(REGEX MATCHALL "(GLOBAL|WEAK|UNIQUE) +[A-Z]+ +[0-9]+ [^\n]+" exports "${symbols}")
list(TRANSFORM exports REPLACE ".* " "")
list(SORT exports)
if(NOT "OrtSessionOptionsAppendExecutionProvider_CUDA" IN_LIST exports)
  message(SEND_ERROR "The library lacks the functions of other builds")
endif()
list(FILTER exports EXCLUDE REGEX "^OrtSessionOptionsAppendExecutionProvider_([^C]|CUDA)")
if(NOT exports STREQUAL "OrtGetApiBase;OrtSessionOptionsAppendExecutionProvider_CPU;OrtolanGetApi")
  message(SEND_ERROR "The library exports ${exports}")
endif()

read_elf(--version-info versions)
foreach(release 1.16.3 1.23.2 1.31.1 1.32.0)
  if(NOT versions MATCHES "Name: VERS_${release}\n")
    message(SEND_ERROR "The library does not define the version of release ${release}")
  endif()
endforeach()

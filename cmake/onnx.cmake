# Targets onnx_proto (the messages, on protobuf-lite) and onnx (operator schemas, function bodies).

ortolan_fetch(protobuf)
ortolan_fetch(onnx)

include(${CMAKE_CURRENT_LIST_DIR}/protoc/obtain.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/protoc/exception_safety.cmake)

# Writes the message classes into <folder>. They are the same for every target, so they live in the
# cache.
function(ortolan_generate_messages folder)
  file(LOCK ${ORTOLAN_CACHE}/generated DIRECTORY GUARD FUNCTION)
  if(EXISTS ${folder})
    return()
  endif()

  set(work ${folder}.work)
  file(REMOVE_RECURSE ${work})
  file(MAKE_DIRECTORY ${work}/out)
  ortolan_obtain_protoc(${work} protoc)
  execute_process(
    COMMAND ${protoc} --cpp_out=lite:${work}/out -I ${onnx_SOURCE}
      onnx/onnx-ml.proto onnx/onnx-data.proto onnx/onnx-operators-ml.proto
    COMMAND_ERROR_IS_FATAL ANY)
  ortolan_make_exception_safe(${work}/out)
  file(RENAME ${work}/out ${folder})
  file(REMOVE_RECURSE ${work})
endfunction()

# Writes one row per schema that onnx defines, so that each can be created when a model needs it.
function(ortolan_list_schemas output)
  file(GLOB_RECURSE sources ${onnx_SOURCE}/onnx/defs/*/*.cc)
  set(space "[ \n]*")
  set(pattern "\nONNX_([A-Z_]*)OPERATOR_SET_SCHEMA\\(${space}([A-Za-z0-9]+),${space}([0-9]+),")
  set(rows "")
  foreach(source IN LISTS sources)
    file(READ ${source} text)
    string(REGEX MATCHALL "${pattern}" definitions "${text}")
    foreach(definition IN LISTS definitions)
      string(REGEX REPLACE "${pattern}" "ORTOLAN_\\1SCHEMA(\\2, \\3)\n" row "${definition}")
      string(APPEND rows "${row}")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}")
endfunction()

file(SHA256 ${CMAKE_CURRENT_LIST_DIR}/protoc/exception_safety.cmake edits)
string(SUBSTRING ${edits} 0 8 edits)
set(generated ${ORTOLAN_CACHE}/generated/onnx-${pin_onnx_VERSION}-${pin_protobuf_VERSION}-${edits})
ortolan_generate_messages(${generated})
ortolan_list_schemas(${PROJECT_BINARY_DIR}/generated/onnx_schemas.inc)

include(${CMAKE_CURRENT_LIST_DIR}/protoc/sources.cmake)
protobuf_sources(libprotobuf-lite lite_sources)
ortolan_merge_sources(protobuf lite_sources
  APART "/(arenaz_sampler|generated_message_tctable_lite|inlined_string_field)[.]cc$")
ortolan_add_dependency(onnx_proto
  SOURCES ${lite_sources} ${generated}/onnx/onnx-ml.pb.cc
  INCLUDE ${generated} ${protobuf_SOURCE}/src ${onnx_SOURCE})
target_compile_definitions(onnx_proto PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO=1)

# We infer shapes ourselves, so the schemas are compiled without onnx's rules for that.
set(without_inference [[
#include "onnx/defs/schema.h"
#define TypeAndShapeInferenceFunction(...) SetDoc("")
#define PartialDataPropagationFunction(...) SetDoc("")
]])
file(GLOB current_schemas ${onnx_SOURCE}/onnx/defs/*/defs.cc)
file(GLOB old_schemas ${onnx_SOURCE}/onnx/defs/*/old.cc)
file(GLOB_RECURSE schema_helpers ${onnx_SOURCE}/onnx/defs/*.cc)
list(REMOVE_ITEM schema_helpers ${current_schemas} ${old_schemas})
list(APPEND schema_helpers ${onnx_SOURCE}/onnx/common/assertions.cc
  ${onnx_SOURCE}/onnx/common/status.cc ${onnx_SOURCE}/onnx/inliner/inliner.cc)
ortolan_merge_sources(onnx_current current_schemas PROLOGUE "${without_inference}")
ortolan_merge_sources(onnx_old old_schemas PROLOGUE "${without_inference}")
ortolan_merge_sources(onnx_helpers schema_helpers APART "/tensor_proto_util[.]cc$")
ortolan_add_dependency(onnx SOURCES ${current_schemas} ${old_schemas} ${schema_helpers}
  INCLUDE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(onnx PUBLIC __ONNX_NO_DOC_STRINGS __ONNX_DISABLE_STATIC_REGISTRATION)
target_link_libraries(onnx PUBLIC onnx_proto)
# Function bodies need one class of the inliner. The linker drops the rest of it, which refers to
# onnx's shape inference and version converter.
target_link_options(onnx INTERFACE LINKER:--gc-sections)
# onnx is written in C++17, whose standard headers take a third less time to compile.
set_target_properties(onnx onnx_proto PROPERTIES CXX_STANDARD 17)

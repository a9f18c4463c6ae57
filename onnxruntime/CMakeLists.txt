ortolan_add_layer(base PUBLIC ortolan_mlas abseil)
ortolan_add_layer(graph COLD PUBLIC ortolan_base)
ortolan_add_layer(import COLD PUBLIC ortolan_graph PRIVATE onnx)
ortolan_add_layer(export COLD PUBLIC ortolan_graph PRIVATE ortolan_import onnx)
ortolan_add_layer(execute PUBLIC ortolan_graph)
ortolan_add_layer(optimize COLD PUBLIC ortolan_execute)
ortolan_add_layer(partition COLD PUBLIC ortolan_execute PRIVATE ortolan_headers ${CMAKE_DL_LIBS})
ortolan_add_layer(cpu DIRECTORY ../providers/cpu PUBLIC ortolan_optimize PRIVATE eigen re2)
ortolan_add_layer(session PUBLIC ortolan_partition ortolan_export
  PRIVATE ortolan_import ortolan_cpu nlohmann_json)

file(GLOB cpu_rewrites CONFIGURE_DEPENDS ../providers/cpu/rewrites/*.cc)
set_source_files_properties(${cpu_rewrites} session/trace.cc
  PROPERTIES COMPILE_OPTIONS "${ORTOLAN_FOR_SIZE}")

add_subdirectory(capi)

ortolan_add_layer(base WITHOUT "^/os/" PUBLIC ortolan_os ortolan_mlas abseil)
ortolan_add_layer(graph COLD PUBLIC ortolan_base)
ortolan_add_layer(import COLD PUBLIC ortolan_graph PRIVATE onnx protozero)
ortolan_add_layer(export COLD PUBLIC ortolan_graph PRIVATE ortolan_import onnx)
ortolan_add_layer(execute PUBLIC ortolan_graph)
ortolan_add_layer(optimize COLD PUBLIC ortolan_execute)
ortolan_add_layer(partition COLD PUBLIC ortolan_execute PRIVATE ortolan_headers)
ortolan_add_layer(cpu DIRECTORY ../providers/cpu COLD_FILES "/rewrites/"
  PUBLIC ortolan_optimize PRIVATE eigen re2)
ortolan_add_layer(session COLD_FILES "/(trace|saving|stages|job_queue)[.]cc$"
  PUBLIC ortolan_partition ortolan_export PRIVATE ortolan_import ortolan_cpu nlohmann_json)

# Nothing reads the floating-point exception flags, and keeping them stops GCC from vectorizing.
foreach(layer IN ITEMS base cpu)
  target_compile_options(ortolan_${layer} PRIVATE -fno-trapping-math)
endforeach()

add_subdirectory(capi)

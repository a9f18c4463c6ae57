ortolan_add_test(cpp_api LIBRARIES onnxruntime)
target_compile_definitions(cpp_api_test PRIVATE DEMO_MODEL="${PROJECT_SOURCE_DIR}/demo/digits.onnx")

# The wrapper promises to need no more.
set_target_properties(cpp_api_test PROPERTIES CXX_STANDARD 17)

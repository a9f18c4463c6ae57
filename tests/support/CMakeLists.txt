add_library(test_support STATIC values.cc models.cc serialize.cc)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC ortolan_session gtest PRIVATE ortolan_import onnx ortolan_flags)
target_compile_options(test_support PRIVATE -O0)

add_executable(generate generate.cc)
target_link_libraries(generate PRIVATE onnxruntime ortolan_flags)

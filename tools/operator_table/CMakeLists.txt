add_executable(operator_table main.cc)
target_link_libraries(operator_table PRIVATE ortolan_cpu ortolan_import onnx ortolan_flags)
target_compile_options(operator_table PRIVATE -O0)
set_target_properties(operator_table PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(page ${PROJECT_SOURCE_DIR}/docs/operators.md)
add_test(NAME operator_table COMMAND operator_table --check ${page})
add_custom_target(update_operator_table COMMAND operator_table --write ${page})

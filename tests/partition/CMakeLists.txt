add_library(example_provider MODULE ${PROJECT_SOURCE_DIR}/examples/provider/negate.c)
add_library(future_provider MODULE future_provider.c)
foreach(plugin example_provider future_provider)
  target_link_libraries(${plugin} PRIVATE ortolan_headers ortolan_flags)
  set_target_properties(${plugin} PROPERTIES C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

ortolan_add_test(partition LIBRARIES test_support ortolan_headers)
add_dependencies(partition_test example_provider future_provider)
target_compile_definitions(partition_test PRIVATE
  EXAMPLE_PROVIDER="$<TARGET_FILE:example_provider>" FUTURE_PROVIDER="$<TARGET_FILE:future_provider>")

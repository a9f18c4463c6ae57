add_library(test_operators MODULE custom_ops/library.cc)
target_link_libraries(test_operators PRIVATE ortolan_headers ortolan_flags)
set_target_properties(test_operators PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(capi_fixture STATIC fixture.cc models.cc)
target_link_libraries(capi_fixture
  PUBLIC test_support ortolan_headers PRIVATE ortolan_flags ${CMAKE_DL_LIBS})
target_compile_definitions(capi_fixture PRIVATE ORTOLAN_LIBRARY="$<TARGET_FILE:onnxruntime>")
target_compile_options(capi_fixture PRIVATE -O0)
add_dependencies(capi_fixture onnxruntime)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
ortolan_merge_sources(capi_test sources)
ortolan_add_test(capi SOURCES ${sources} LIBRARIES capi_fixture)
target_compile_definitions(capi_test PRIVATE ORTOLAN_OPERATORS="$<TARGET_FILE:test_operators>")
add_dependencies(capi_test test_operators)

if(NOT ORTOLAN_SANITIZE AND NOT ORTOLAN_SYSTEM_DEPS)
  add_test(NAME library_symbols COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF}
    -DLIBRARY=$<TARGET_FILE:onnxruntime> -P ${CMAKE_CURRENT_SOURCE_DIR}/check_library.cmake)
endif()

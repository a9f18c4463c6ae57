add_library(test_operators MODULE operators/library.cc)
target_link_libraries(test_operators PRIVATE ortolan_headers ortolan_flags)
set_target_properties(test_operators PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
ortolan_merge_sources(capi_test sources APART "/models[.]cc$")
ortolan_add_test(capi SOURCES ${sources}
  LIBRARIES test_support ortolan_headers ${CMAKE_DL_LIBS})
target_compile_definitions(capi_test PRIVATE
  ORTOLAN_LIBRARY="$<TARGET_FILE:onnxruntime>" ORTOLAN_OPERATORS="$<TARGET_FILE:test_operators>")
add_dependencies(capi_test onnxruntime test_operators)

if(NOT ORTOLAN_SANITIZE)
  add_test(NAME library_symbols COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF}
    -DLIBRARY=$<TARGET_FILE:onnxruntime> -P ${CMAKE_CURRENT_SOURCE_DIR}/check_library.cmake)
endif()

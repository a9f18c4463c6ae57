# The command-line tool. It sees the engine only through include/, and opens it with dlopen, which
# lets it drive any other build of the ABI as well.

# The two large libraries are compiled apart, so that editing the tool does not recompile them.
set(cli11_header ${cli11_SOURCE}/include/CLI/CLI.hpp)
file(GLOB cli11_bodies ${cli11_SOURCE}/include/CLI/impl/*_inl.hpp)
set(cli11_includes ${cli11_header} ${cli11_bodies})
list(TRANSFORM cli11_includes REPLACE ".*/include/(.+)" "#include <\\1>\n")
list(JOIN cli11_includes "" cli11_includes)
file(CONFIGURE OUTPUT cli11.cc CONTENT "${cli11_includes}")
ortolan_add_dependency(ortolan_cli_libraries
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/cli11.cc formats/stb.c)
target_compile_definitions(ortolan_cli_libraries PUBLIC CLI11_COMPILE)
target_link_libraries(ortolan_cli_libraries PUBLIC CLI11 stb)

# All but main is a library, which the fuzzer of the file readers shares.
file(GLOB sources CONFIGURE_DEPENDS */*.cc)
ortolan_merge_by_folder(cli ${CMAKE_CURRENT_SOURCE_DIR} sources)
add_library(ortolan_cli_parts STATIC ${sources})
target_include_directories(ortolan_cli_parts PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_compile_options(ortolan_cli_parts PUBLIC ${ORTOLAN_FOR_SIZE})

# Clang blames us for what libstdc++ 12's stable_sort calls.
target_compile_options(ortolan_cli_parts PRIVATE
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
target_link_libraries(ortolan_cli_parts PUBLIC
  ortolan_headers ortolan_cli_libraries abseil nlohmann_json protozero ortolan_flags
  ${CMAKE_DL_LIBS})

add_executable(ortolan_cli main.cc)
set_target_properties(ortolan_cli PROPERTIES OUTPUT_NAME ortolan)
add_dependencies(ortolan_cli onnxruntime)
target_compile_definitions(ortolan_cli PRIVATE ORTOLAN_CLI_VERSION="${PROJECT_VERSION}")
target_link_libraries(ortolan_cli PRIVATE ortolan_cli_parts)
target_link_options(ortolan_cli PRIVATE LINKER:--gc-sections)
if(NOT ORTOLAN_SANITIZE AND NOT ORTOLAN_SYSTEM_DEPS)
  target_link_options(ortolan_cli PRIVATE -static-libstdc++ -static-libgcc)
endif()

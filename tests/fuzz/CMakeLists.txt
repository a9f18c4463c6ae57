# libFuzzer targets. test_fuzz.py runs them.
if(NOT ORTOLAN_SANITIZE STREQUAL address OR NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  return()
endif()

# ortolan_add_fuzzer(<name> <library>...) makes tests/fuzz_<name> from <name>.cc.
function(ortolan_add_fuzzer name)
  add_executable(fuzz_${name} ${name}.cc allocation_cap.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} ortolan_flags)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=_Znwm,--wrap=_Znam)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

ortolan_add_fuzzer(load ortolan_session ortolan_import protozero)
target_sources(fuzz_load PRIVATE wire_mutator.cc)
if(ORTOLAN_BUILD_CLI)
  ortolan_add_fuzzer(readers ortolan_cli_parts)
endif()

ortolan_add_fuzzer(run ortolan_session ortolan_cpu ortolan_import onnx)
target_sources(fuzz_run PRIVATE sketch_mutator.cc)
# Only the engine's coverage should guide the search.
set_source_files_properties(run.cc sketch_mutator.cc wire_mutator.cc PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

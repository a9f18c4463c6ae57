# The files in this folder are compiled for the baseline. Those in generic/ are compiled once for
# each instruction set, together with the ones in that set's own folder.

file(GLOB baseline_sources CONFIGURE_DEPENDS *.cc)
ortolan_add_layer(mlas DIRECTORY . SOURCES ${baseline_sources} PRIVATE cpuinfo)

# mlas_add_kernels(<target> <instruction set> [<compiler flag>...])
function(mlas_add_kernels target isa)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/generic/*.cc ${folder}/${isa}/*.cc)

  add_library(${target}_${isa} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${target}_${isa} PRIVATE ${PROJECT_BINARY_DIR}/layers/mlas)
  target_link_libraries(${target}_${isa} PRIVATE ortolan_flags)
  target_compile_definitions(${target}_${isa} PRIVATE
    MLAS_ISA=${isa} MLAS_VECTOR_HEADER="mlas/${isa}/vector.h")
  target_compile_options(${target}_${isa} PRIVATE ${ARGN})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${isa}>)
endfunction()

mlas_add_kernels(ortolan_mlas portable)
if(ORTOLAN_TARGET_ARCH STREQUAL "x86_64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  mlas_add_kernels(ortolan_mlas avx2 ${avx2_flags})
  mlas_add_kernels(ortolan_mlas avx512 ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
elseif(ORTOLAN_TARGET_ARCH STREQUAL "aarch64")
  # GCC's first scheduling pass hoists loads until the accumulators spill.
  mlas_add_kernels(ortolan_mlas neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()

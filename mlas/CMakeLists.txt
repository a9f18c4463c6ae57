# The files in kernels/float/ are compiled once for each instruction set, over that set's vector type
# in arch/. Those in kernels/integer/ are compiled likewise, and also for the sets that only add
# integer products to another. All other folders are compiled for the baseline.

file(GLOB baseline_sources CONFIGURE_DEPENDS */*.cc)
ortolan_add_layer(mlas DIRECTORY . SOURCES ${baseline_sources} PRIVATE ortolan_os)

# mlas_compile(<target> <name> <instruction set> <folder of its headers> <patterns> [<flag>...])
function(mlas_compile target name isa headers patterns)
  list(TRANSFORM patterns PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})

  add_library(${target}_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${target}_${name} PRIVATE ${PROJECT_BINARY_DIR}/layers/mlas)
  target_link_libraries(${target}_${name} PRIVATE ortolan_flags)
  set_target_properties(${target}_${name} PROPERTIES ORTOLAN_KERNELS ON)
  target_compile_definitions(${target}_${name} PRIVATE
    MLAS_ISA=${isa} MLAS_VECTOR_HEADER="mlas/arch/${headers}/vector.h")
  target_compile_options(${target}_${name} PRIVATE ${ARGN})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${name}>)
endfunction()

# mlas_add_integer_kernels(<target> <instruction set> <the set that it extends> [<flag>...])
function(mlas_add_integer_kernels target isa base)
  # Sums wrap around as the instructions do, and requantization rounds alike on every CPU.
  mlas_compile(${target} ${isa}_integer ${isa} ${base} kernels/integer/*.cc
    ${ARGN} -fwrapv -ffp-contract=off)
  target_compile_definitions(${target}_${isa}_integer PRIVATE
    MLAS_BYTES_HEADER="mlas/arch/${base}/bytes.h")
endfunction()

# mlas_add_narrow_kernels(<instruction set> <the set that it extends> <folder of its inner loops>
#                         [<flag>...])
function(mlas_add_narrow_kernels isa base loops)
  mlas_compile(ortolan_mlas ${isa}_narrow ${isa} ${base} kernels/narrow/*.cc ${ARGN} -fwrapv)
  target_compile_definitions(ortolan_mlas_${isa}_narrow PRIVATE MLAS_BASE_ISA=${base}
    MLAS_BYTES_HEADER="mlas/arch/${base}/bytes.h" MLAS_STEPS_HEADER="mlas/arch/${loops}/narrow_steps.h")
endfunction()

# mlas_add_kernels(<target> <instruction set> [<flag>...])
function(mlas_add_kernels target isa)
  mlas_compile(${target} ${isa} ${isa} ${isa} kernels/float/*.cc ${ARGN})
  mlas_add_integer_kernels(${target} ${isa} ${isa} ${ARGN})
endfunction()

mlas_add_kernels(ortolan_mlas portable)
if(ORTOLAN_TARGET_ARCH STREQUAL "x86_64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  mlas_add_kernels(ortolan_mlas avx2 ${avx2_flags})
  mlas_add_kernels(ortolan_mlas avx512 ${avx512_flags})
  mlas_compile(ortolan_mlas avx2_paired avx2 avx2 kernels/paired/*.cc ${avx2_flags})
  mlas_compile(ortolan_mlas avx512_paired avx512 avx512 kernels/paired/*.cc ${avx512_flags})
  mlas_add_integer_kernels(ortolan_mlas avxvnni avx2 ${avx2_flags} -mavxvnni)
  mlas_add_integer_kernels(ortolan_mlas avx512vnni avx512 ${avx512_flags} -mavx512vnni)
  mlas_add_narrow_kernels(avx2 avx2 avx2 ${avx2_flags})
  mlas_add_narrow_kernels(avxvnni avx2 avx2 ${avx2_flags} -mavxvnni)
  mlas_add_narrow_kernels(avx512 avx512 avx2 ${avx512_flags})
  mlas_add_narrow_kernels(avx512vnni avx512 avx2 ${avx512_flags} -mavx512vnni)
elseif(ORTOLAN_TARGET_ARCH STREQUAL "aarch64")
  # GCC's first scheduling pass hoists loads until the accumulators spill.
  set(neon_flags $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  mlas_add_kernels(ortolan_mlas neon ${neon_flags})
  mlas_add_integer_kernels(ortolan_mlas neondot neon ${neon_flags} -march=armv8.2-a+dotprod)
  mlas_add_integer_kernels(ortolan_mlas neoni8mm neon ${neon_flags} -march=armv8.2-a+dotprod+i8mm)
  mlas_compile(ortolan_mlas neonhalf neonhalf neon arch/neonhalf/*.cc ${neon_flags}
    -march=armv8.2-a+fp16 -DMLAS_BASE_ISA=neon)
  mlas_add_narrow_kernels(neondot neon neon ${neon_flags} -march=armv8.2-a+dotprod)
  mlas_add_narrow_kernels(neoni8mm neon neon ${neon_flags} -march=armv8.2-a+dotprod+i8mm)
elseif(ORTOLAN_TARGET_ARCH STREQUAL "arm")
  # This NEON flushes subnormal numbers, so GCC uses it for operators on vectors only under the first
  # flag. The others take back the rest of what that flag allows.
  set(gcc_flags -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math
    -fsigned-zeros -ftrapping-math -fno-schedule-insns)
  set(neon_flags -mfpu=neon "$<$<CXX_COMPILER_ID:GNU>:${gcc_flags}>")
  mlas_compile(ortolan_mlas neon neon neon32 kernels/float/*.cc ${neon_flags})
  mlas_add_integer_kernels(ortolan_mlas neon neon32 ${neon_flags})
endif()

# Elementary functions are long chains of dependent steps. GCC's first scheduling pass interleaves
# those of neighbouring vectors, which an in-order core cannot do for itself.
set_source_files_properties(kernels/float/elementwise.cc kernels/float/softmax.cc PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# Builds for ORTOLAN_SANITIZE. They are for finding faults, so they are made to compile quickly.

set(ORTOLAN_FOR_DEPENDENCIES ${ORTOLAN_FOR_SIZE})
if(NOT ORTOLAN_SANITIZE)
  return()
endif()

set(ORTOLAN_FOR_SIZE "")
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
target_compile_options(ortolan_flags INTERFACE -fno-omit-frame-pointer -g1)

if(ORTOLAN_SANITIZE STREQUAL thread)
  # The dependencies synchronize with atomics, which the sanitizer must see.
  set(ORTOLAN_FOR_DEPENDENCIES -O0 -fsanitize=thread)
  target_compile_options(ortolan_flags INTERFACE -fsanitize=thread)
  target_link_options(ortolan_flags INTERFACE -fsanitize=thread)
elseif(ORTOLAN_SANITIZE STREQUAL address)
  # vptr is left out because it needs every class's type information to be exported.
  set(checks -fsanitize=address -fsanitize=undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  set(ORTOLAN_FOR_DEPENDENCIES -O0)
  target_link_options(ortolan_flags INTERFACE ${checks})

  # Kernels are unrolled, and counting their branches would slow them tenfold and tell nothing. Their
  # every access is checked, and no more.
  set(is_kernel $<BOOL:$<TARGET_PROPERTY:ORTOLAN_KERNELS>>)
  set(coverage $<$<CXX_COMPILER_ID:Clang>:-fsanitize=fuzzer-no-link>)
  target_compile_options(ortolan_flags INTERFACE
    "$<IF:${is_kernel},-fsanitize=address,${checks};${coverage}>")

  # abseil is not instrumented, so its hash tables must keep their plain layout in our code. The
  # standard library checks indices, which the sanitizer cannot do within a container's capacity.
  target_compile_definitions(ortolan_flags INTERFACE
    NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS ORTOLAN_ADDRESS_SANITIZER)
else()
  message(FATAL_ERROR "ORTOLAN_SANITIZE is \"${ORTOLAN_SANITIZE}\", not address or thread.")
endif()

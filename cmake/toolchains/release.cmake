# The compiler that packages are built with: conda-forge's GCC over glibc 2.28, which build.sh
# installs. Set ORTOLAN_RELEASE_ARCH to aarch64 or x86_64, and ORTOLAN_RELEASE_TOOLCHAIN to its folder.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ORTOLAN_RELEASE_ARCH ORTOLAN_RELEASE_TOOLCHAIN)
set(triplet ${ORTOLAN_RELEASE_ARCH}-conda-linux-gnu)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${ORTOLAN_RELEASE_ARCH})
set(CMAKE_C_COMPILER ${ORTOLAN_RELEASE_TOOLCHAIN}/bin/${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${ORTOLAN_RELEASE_TOOLCHAIN}/bin/${triplet}-g++)

# That glibc comes without a C++ library.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")

# Tests run on the oldest CPU that we support.
set(oldest_aarch64 cortex-a53)
set(oldest_x86_64 qemu64)
set(sysroot ${ORTOLAN_RELEASE_TOOLCHAIN}/${triplet}/sysroot)

# Without the library path, the loader would find this machine's glibc through its cache.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${ORTOLAN_RELEASE_ARCH}
  -cpu ${oldest_${ORTOLAN_RELEASE_ARCH}} -L ${sysroot} -E LD_LIBRARY_PATH=${sysroot}/lib64)

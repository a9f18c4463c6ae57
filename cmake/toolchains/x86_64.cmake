# Cross-compiles for x86-64, on an Arm machine, with Debian's g++-x86-64-linux-gnu. Tests run under
# QEMU as a CPU without AVX.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER x86_64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-x86_64 -cpu qemu64 -L /usr/x86_64-linux-gnu)

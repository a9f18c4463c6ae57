# Built on request: `ninja -C build/host kernel_bench`.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kernel_bench ${sources})
target_link_libraries(kernel_bench PRIVATE ortolan_mlas benchmark ortolan_flags)

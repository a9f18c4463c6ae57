# Every dependency's source, by version and checksum. cmake/fetch.cmake says how each is obtained.
#
#   POOL      path in a Debian mirror's pool/main
#   WHEEL     requirement for pip; the wheel ships the C++ sources
#   UPSTREAM  repository and revision, for machines without a Debian mirror
#   ROLLING   source package of Debian unstable, which drops a version when the next one arrives

ortolan_pin(protobuf 3.21.12
  POOL p/protobuf/protobuf_3.21.12.orig.tar.gz
  SHA256 930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53
  UPSTREAM https://github.com/protocolbuffers/protobuf v3.21.12)
ortolan_pin(onnx 1.24.0
  WHEEL onnx-1.24.0-cp312-abi3-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
  SHA256 da67a0d13099bcaf833890bc173e1a5b69687259188e8f56f7e497e2a2156c78)
ortolan_pin(abseil 20240722.0
  POOL a/abseil/abseil_20240722.0.orig.tar.gz
  SHA256 df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a
  UPSTREAM https://github.com/abseil/abseil-cpp 20240722.0)
ortolan_pin(re2 2024-07-02
  POOL r/re2/re2_20240702.orig.tar.gz
  SHA256 eb2df807c781601c14a260a507a5bb4509be1ee626024cb45acbd57cb9d4032b
  UPSTREAM https://github.com/google/re2 2024-07-02)
ortolan_pin(cpuinfo 2025-09-05
  POOL c/cpuinfo/cpuinfo_0.0~git20250905.877328f.orig.tar.xz
  SHA256 557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
  ROLLING cpuinfo
  UPSTREAM https://github.com/pytorch/cpuinfo 877328f)
ortolan_pin(eigen 3.4.0
  POOL e/eigen3/eigen3_3.4.0.orig.tar.bz2
  SHA256 b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
  UPSTREAM https://gitlab.com/libeigen/eigen 3.4.0)
ortolan_pin(nlohmann_json 3.11.3
  POOL n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
  SHA256 0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
  UPSTREAM https://github.com/nlohmann/json v3.11.3)
ortolan_pin(protozero 1.8.1
  POOL p/protozero/protozero_1.8.1.orig.tar.gz
  SHA256 6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25
  UPSTREAM https://github.com/mapbox/protozero v1.8.1)

# The command-line tool.
ortolan_pin(cli11 2.4.1
  POOL c/cli11/cli11_2.4.1+ds.orig.tar.xz
  SHA256 0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292
  UPSTREAM https://github.com/CLIUtils/CLI11 v2.4.1)
ortolan_pin(stb 2024-11-09
  POOL libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz
  SHA256 a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74
  UPSTREAM https://github.com/nothings/stb 5c20573)

# Tests and benchmarks.
ortolan_pin(googletest 1.16.0
  POOL g/googletest/googletest_1.16.0.orig.tar.gz
  SHA256 2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
  UPSTREAM https://github.com/google/googletest v1.16.0)
ortolan_pin(benchmark 1.9.1
  POOL b/benchmark/benchmark_1.9.1.orig.tar.gz
  SHA256 32131c08ee31eeff2c8968d7e874f3cb648034377dfc32a4c377fa8796d84981
  UPSTREAM https://github.com/google/benchmark v1.9.1)

#!/usr/bin/env bash
# Builds Ortolan, installing what is missing first. See --help.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=tools/setup.sh
source tools/setup.sh

usage() {
  cat <<'TEXT'
Usage: ./build.sh [OPTION...] [-- CMAKE_OPTION...]

Builds build/host/lib/libonnxruntime.so and build/host/bin/ortolan.

  --demo           then classify the bundled picture with the bundled model
  --test           then run the tests (under QEMU if built for another machine)
  --quick          only the tests in C++, without those that Python drives
  --arch ARCH      build for x86_64, aarch64 or armv7, into build/ARCH
  --package        then write dist/ortolan-VERSION-linux-ARCH.tar.gz
  --sanitize KIND  build with the address or thread sanitizer, into build/KIND
  --system-deps    link with the dependencies that are installed, into build/system

Downloads and tools are kept in $ORTOLAN_CACHE, by default ~/.cache/ortolan.
TEXT
}

demo=false
test=false
quick=false
package=false
system_deps=false
arch=
sanitize=
while (($# > 0)); do
  case $1 in
    --demo) demo=true ;;
    --test) test=true ;;
    --quick) quick=true ;;
    --package) package=true ;;
    --system-deps) system_deps=true ;;
    --arch) arch=${2:?--arch needs a value} && shift ;;
    --sanitize) sanitize=${2:?--sanitize needs a value} && shift ;;
    -h | --help) usage && exit ;;
    --) shift && break ;;
    *) fail "unknown option $1; see ./build.sh --help" ;;
  esac
  shift
done
options=("$@")

# Adds the options that choose the compiler for $arch.
choose_toolchain() {
  local folder
  if [[ $arch == armv7 ]]; then
    require_commands arm-linux-gnueabihf-g++:g++-arm-linux-gnueabihf
    options+=(--toolchain "$PWD/cmake/toolchains/armv7.cmake")
  elif [[ $arch != aarch64 && $arch != x86_64 ]]; then
    fail "there is no toolchain for \"$arch\"; see ./build.sh --help"
  elif folder=$(release_toolchain "$arch"); then
    options+=(--toolchain "$PWD/cmake/toolchains/release.cmake"
      -DORTOLAN_RELEASE_ARCH="$arch" -DORTOLAN_RELEASE_TOOLCHAIN="$folder")
  elif $package; then
    fail "a package needs conda-forge's compiler for $arch, which could not be installed"
  elif [[ $arch != "$(uname -m)" ]]; then
    echo "warning: using Debian's compiler, so the result needs this machine's glibc" >&2
    require_commands "$arch-linux-gnu-g++:g++-${arch/_/-}-linux-gnu"
    options+=(--toolchain "$PWD/cmake/toolchains/$arch.cmake")
  fi
}

require_commands cmake ninja:ninja-build g++ ccache git python3
python3 -m pip --version &>/dev/null || install_packages python3-pip
if $package; then arch=${arch:-$(uname -m)}; fi

if [[ -n $arch ]]; then
  if [[ -n $sanitize ]] || $system_deps; then
    fail "--sanitize and --system-deps build for this machine, without --arch or --package"
  fi
  build=build/$arch
  choose_toolchain
  if $test || $demo; then require_commands "qemu-${arch%v7}:qemu-user"; fi
elif [[ -n $sanitize ]]; then
  build=build/$sanitize
  require_commands clang++-19:clang-19 llvm-symbolizer-19:llvm-19
  [[ -d $(clang++-19 -print-resource-dir)/lib ]] || install_packages libclang-rt-19-dev
  options+=(-DORTOLAN_SANITIZE="$sanitize"
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19)
elif $system_deps; then
  build=build/system
  options+=(-DORTOLAN_SYSTEM_DEPS=ON)
else
  build=build/host
  if $test && [[ ! -f /usr/include/xnnpack.h ]]; then
    install_packages libxnnpack-dev libpthreadpool-dev
  fi
fi

targets=(onnxruntime ortolan_cli)
if $test; then targets+=(all); fi
if $package; then targets+=(tarball); fi
cmake -S . -B "$build" -G Ninja --log-level=NOTICE "${options[@]}"
cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]}"
read -ra emulator <"$build/emulator.txt"

if $demo; then
  "${emulator[@]}" "$build/bin/ortolan" run demo/digits.onnx demo/digit.png --top 3
fi

if $test; then
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
fi

if $test && ! $quick && [[ $sanitize != thread ]]; then
  # Under an emulator or a sanitizer, only the ONNX backend suite is worth its time.
  folders=(tests/conformance tests/cli)
  if ((${#emulator[@]} > 0)); then folders=(tests/conformance/test_backend*.py); fi
  if [[ $sanitize == address ]]; then folders=(tests/conformance/test_backend*.py tests/fuzz); fi
  python=$(python_with tests/requirements.txt)
  "$python" -c 'import os, sysconfig; exit(not os.path.exists(sysconfig.get_config_h_filename()))' ||
    install_packages python3-dev
  ORTOLAN_BUILD=$PWD/$build ORTOLAN_EMULATOR=${emulator[*]} "$python" -m pytest -q "${folders[@]}"
fi

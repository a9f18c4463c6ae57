#!/usr/bin/env bash
# Builds Ortolan, installing what is missing first. See --help.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=tools/setup.sh
source tools/setup.sh

usage() {
  cat <<'TEXT'
Usage: ./build.sh [--demo] [--test [--quick]] [--arch ARCH] [--sanitize LIST] [-- CMAKE_OPTION...]

Builds build/host/lib/libonnxruntime.so and build/host/bin/ortolan.

  --demo           then classify the bundled picture with the bundled model
  --test           then run the tests (under QEMU if built for another machine)
  --quick          only the tests in C++, without those that Python drives
  --arch ARCH      build for x86_64 or aarch64, into build/ARCH
  --sanitize LIST  build with sanitizers, such as address,undefined, into build/sanitized

Downloads and tools are kept in $ORTOLAN_CACHE, by default ~/.cache/ortolan.
TEXT
}

demo=false
test=false
quick=false
arch=
sanitize=
while (($# > 0)); do
  case $1 in
    --demo) demo=true ;;
    --test) test=true ;;
    --quick) quick=true ;;
    --arch) arch=${2:?--arch needs a value} && shift ;;
    --sanitize) sanitize=${2:?--sanitize needs a value} && shift ;;
    -h | --help) usage && exit ;;
    --) shift && break ;;
    *) fail "unknown option $1; see ./build.sh --help" ;;
  esac
  shift
done

build=build/${arch:-host}
options=("$@")
emulator=()
require_commands cmake ninja:ninja-build g++ ccache git python3
python3 -m pip --version &>/dev/null || install_packages python3-pip

if [[ -n $arch && $arch != "$(uname -m)" ]]; then
  toolchain=cmake/toolchains/$arch.cmake
  [[ -f $toolchain ]] || fail "there is no toolchain for \"$arch\"; see ./build.sh --help"
  require_commands "$arch-linux-gnu-g++:g++-${arch/_/-}-linux-gnu"
  if $test || $demo; then require_commands "qemu-$arch:qemu-user"; fi
  options+=(--toolchain "$PWD/$toolchain")
  read -ra emulator < <(sed -n 's/^set(CMAKE_CROSSCOMPILING_EMULATOR \(.*\))$/\1/p' "$toolchain")
elif $test && [[ ! -f /usr/include/xnnpack.h ]]; then
  install_packages libxnnpack-dev libpthreadpool-dev
fi
if [[ -n $sanitize ]]; then
  build=build/sanitized
  options+=(-DORTOLAN_SANITIZE="$sanitize")
fi

cmake -S . -B "$build" -G Ninja --log-level=NOTICE "${options[@]}"
if $test; then
  cmake --build "$build" --parallel "$(nproc)"
else
  cmake --build "$build" --parallel "$(nproc)" --target onnxruntime ortolan_cli
fi

if $demo; then
  "${emulator[@]}" "$build/bin/ortolan" run demo/digits.onnx demo/digit.png --top 3
fi

if $test; then
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
fi

if $test && ! $quick; then
  # Under an emulator, only the ONNX backend suite is worth its time.
  folders=(tests/conformance tests/cli)
  if ((${#emulator[@]} > 0)); then folders=(tests/conformance/test_backend*.py); fi
  python=$(python_with tests/requirements.txt)
  ORTOLAN_BUILD=$PWD/$build ORTOLAN_EMULATOR=${emulator[*]} "$python" -m pytest -q "${folders[@]}"
fi

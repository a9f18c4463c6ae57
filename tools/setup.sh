# shellcheck shell=bash
# Installs what the build and the checks need. Source it.

export ORTOLAN_CACHE=${ORTOLAN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ortolan}
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 DO_NOT_TRACK=1

fail() {
  echo "error: $*" >&2
  exit 1
}

install_packages() {
  command -v apt-get >/dev/null || fail "please install the equivalents of Debian's $*"
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi

  echo "Installing with apt: $*" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends ca-certificates "$@" >/dev/null
}

# Each argument is COMMAND, or COMMAND:PACKAGE where Debian's package has another name.
require_commands() {
  local missing=() entry
  for entry in "$@"; do
    command -v "${entry%%:*}" >/dev/null || missing+=("${entry##*:}")
  done
  if ((${#missing[@]} > 0)); then install_packages "${missing[@]}"; fi

  # The sources come from apt's mirror, which apt names only once it has fetched its lists.
  if command -v apt-get >/dev/null && [[ ! -d $ORTOLAN_CACHE/sources ]] &&
    [[ -z $(apt-get indextargets) ]]; then
    install_packages ca-certificates
  fi
}

# Prints the path of a Python that has the packages of a requirements file.
python_with() {
  local folder
  folder=$ORTOLAN_CACHE/environments/$(sha256sum <"$1" | cut -c1-16)
  if [[ ! -f $folder/complete ]]; then
    echo "Installing the Python packages of $1 into $folder" >&2
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv --clear "$folder" >&2 || return
    "$folder/bin/python" -m pip install --quiet --requirement "$1" >&2 || return
    touch "$folder/complete"
  fi
  echo "$folder/bin/python"
}

# Prints the path of a folder, with the given name, that has these packages from conda-forge.
conda_with() {
  local folder=$ORTOLAN_CACHE/toolchains/$1
  shift
  if [[ ! -f $folder/complete ]]; then
    echo "Installing from conda-forge into $folder: $*" >&2
    rm -rf "$folder"
    if command -v micromamba >/dev/null; then
      micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" >&2 || return
    else
      "$(python_with tools/conda/requirements.txt)" tools/conda/install.py "$folder" "$@" || return
    fi
    touch "$folder/complete"
  fi
  echo "$folder"
}

# Prints the folder of the compiler that packages for aarch64 or x86_64 are built with.
release_toolchain() {
  local platform=linux-${1#x86_} folder
  folder=$(conda_with "$1-gcc14.3" "gxx_impl_$platform=14.3" "sysroot_$platform=2.28") || return

  # As installed, it makes every program look for libraries in this folder.
  sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/lib/gcc/*/*/specs
  echo "$folder"
}

# Prints the path of a Python that has tools/requirements.txt. PyTorch comes from conda-forge where
# micromamba is installed, since that build needs no CUDA libraries.
python_with_pytorch() {
  if ! command -v micromamba >/dev/null; then
    python_with tools/requirements.txt
    return
  fi

  local folder=$ORTOLAN_CACHE/python builds
  if [[ ! -x $folder/bin/python ]]; then
    mapfile -t builds < <(sed -En 's/^torch==(.*)/pytorch=\1=cpu*/p; s/^(torchvision)==(.*)/\1=\2=cpu*/p' \
      tools/requirements.txt)
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge \
      python=3.11 pip "${builds[@]}" >&2 || return
  fi
  "$folder/bin/python" -m pip install --quiet --requirement tools/requirements.txt >&2 || return
  echo "$folder/bin/python"
}

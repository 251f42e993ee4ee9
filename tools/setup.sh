# Functions that the other scripts here share. They run from the project's root.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs whichever of these Debian packages are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so install your system's equivalents of: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Configures build/ with the given CMake options.
configure() {
  need_packages g++ cmake ninja-build ccache libssl-dev libboost-dev libfmt-dev libhwy-dev \
    libprotozero-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev
  local generator=()
  [[ -f build/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@"
}

# Sets TERCET_LIBTORCH, unless the user has: to the PyTorch of python3 if that is 2.14 or newer, or
# else to PyTorch's wheel in build/libtorch. Of CUDA, its CPU library needs only two small parts.
need_libtorch() {
  [[ -n ${TERCET_LIBTORCH:-} ]] && return
  TERCET_LIBTORCH=$(python3 -c 'import torch; assert torch.__version__ >= (2, 14); print(torch.__path__[0])' \
    2>/dev/null) && return
  TERCET_LIBTORCH=$PWD/build/libtorch/torch
  cmp -s tools/libtorch-requirements.txt build/libtorch/requirements.txt && return
  need_python
  echo "Installing LibTorch"
  rm -rf build/libtorch
  build/venv/bin/pip install --quiet --no-deps --no-compile --target build/libtorch -r tools/libtorch-requirements.txt
  cp tools/libtorch-requirements.txt build/libtorch/requirements.txt
}

# Configures build/ for developers: with LibTorch, tests and benchmarks, and warnings as errors.
configure_everything() {
  need_packages libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev zlib1g-dev
  need_libtorch
  configure -DTERCET_TESTS=ON -DTERCET_BENCHMARKS=ON -DTERCET_WERROR=ON -DTERCET_LIBTORCH="$TERCET_LIBTORCH"
}

build() { cmake --build build --parallel "$(nproc)" "$@"; }

# Makes build/venv, with the Python packages that tests and checks use.
need_python() {
  need_packages python3 python3-venv ca-certificates
  cmp -s tests/python/requirements.txt build/venv/requirements.txt && return
  python3 -m venv --clear build/venv
  build/venv/bin/pip install --quiet -r tests/python/requirements.txt
  cp tests/python/requirements.txt build/venv/
}

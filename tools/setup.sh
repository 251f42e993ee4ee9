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

need_tools_and_libraries() {
  need_packages g++ cmake ninja-build ccache libssl-dev libboost-dev libboost-context-dev \
    libfmt-dev libhwy-dev libprotozero-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev \
    libzip-dev libspng-dev libjpeg-dev libexif-dev libutf8proc-dev
}

need_test_packages() {
  need_packages libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev zlib1g-dev python3-dev \
    dataset-fashion-mnist dpkg-dev file iproute2 "$@"
}

# Configures the folder $1 with the CMake options that follow.
configure_in() {
  need_tools_and_libraries
  local generator=()
  [[ -f $1/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}"
}

# The folder of build/venv's PyTorch, unless TERCET_LIBTORCH names another LibTorch.
libtorch() { echo "${TERCET_LIBTORCH:-$(echo "$PWD"/build/venv/lib/python3*/site-packages)/torch}"; }

# Configures the folder $1 for developers: with LibTorch, Python, tests and benchmarks, warnings as
# errors, and the CMake options that follow.
configure_everything_in() {
  need_test_packages
  need_python
  configure_in "$@" -DTERCET_TESTS=ON -DTERCET_BENCHMARKS=ON -DTERCET_WERROR=ON -DTERCET_PYTHON=ON \
    -DPython_EXECUTABLE="$PWD/build/venv/bin/python" -DTERCET_LIBTORCH="$(libtorch)"
}

configure() { configure_in build "$@"; }
configure_everything() { configure_everything_in build; }

# Configures the folder $1 with the tests, Clang, and the sanitizers that $2 lists.
# Clang finds deprecated calls inside libstdc++ 12 itself, so that warning is off.
configure_sanitized() {
  need_tools_and_libraries
  need_packages libgtest-dev libgmock-dev librapidcheck-dev clang-22 libclang-rt-22-dev llvm-22
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DTERCET_TESTS=ON -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_SCAN_FOR_MODULES=OFF \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations \
-fsanitize=$2 -fno-sanitize-recover=all"
}

build() { cmake --build build --parallel "$(nproc)" "$@"; }

# Makes build/venv, with the Python packages that tests and checks use.
need_python() {
  need_packages python3 python3-venv ca-certificates
  cmp -s tests/python/requirements.txt build/venv/requirements.txt && return
  echo "Installing Python packages"
  python3 -m venv --clear build/venv
  build/venv/bin/pip install --quiet --no-compile -r tests/python/requirements.txt
  echo "$PWD/build/python" >"$(echo build/venv/lib/python3*/site-packages)/tercet.pth"
  cp tests/python/requirements.txt build/venv/
}

# Builds the command while installing what the tests need, and the Debian packages that are given.
# Installing mostly waits for downloads and the disk.
build_while_installing() {
  need_packages python3 python3-dev python3-venv ca-certificates
  configure -DTERCET_WERROR=ON
  need_test_packages "$@" &
  local debian=$!
  need_python &
  local python=$!
  build --target tercet_command
  wait "$debian"
  wait "$python"
}

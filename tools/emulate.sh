#!/usr/bin/env bash
# Runs the tests of the kernels and protocols on other CPUs, under QEMU. It needs an x86-64 host.
#
#   tools/emulate.sh x86   without AVX2 and AES; and with both, but without VAES
#   tools/emulate.sh arm   builds for AArch64 with NEON, in build/arm64
source "$(dirname "$0")/setup.sh"

tests=(ring/ring_test crypto/crypto_test protocols/protocols_test)

# Builds the tests in $1, and runs them with the emulator that follows. Of the protocols' tests, it
# takes the conformance of the four private protocols in the 64-bit ring.
run_tests() {
  local folder=$1 test filter
  shift
  for test in "${tests[@]}"; do
    case $test in
    protocols/*) filter='*Conformance.*_64_bits_2_*:*Conformance.*replicated_64_*-*plain*' ;;
    *) filter='*' ;;
    esac
    cmake --build "$folder" --parallel "$(nproc)" --target "${test##*/}"
    echo "$* $test"
    "$@" "$folder/tests/$test" --gtest_brief=1 --gtest_filter="$filter" 2> >(grep -v "TCG doesn't" >&2)
  done
}

# Unpacks Debian's AArch64 libraries into $1, and leaves the system's packages as they are.
unpack_arm_libraries() {
  [[ $1/complete -nt tools/emulate.sh ]] && return
  mkdir -p "$1"/{lists/partial,cache,packages}
  local apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o APT::Sandbox::User=root
    -o Dir::State::Status=/dev/null -o APT::Architecture=arm64 -o APT::Architectures=arm64) package
  local boost # the host's version, whose headers are used
  boost=$(dpkg-query -W -f='${Version}' libboost-dev | cut -d. -f1,2)
  "${apt[@]}" update
  (cd "$1/packages" && "${apt[@]}" download libssl3 libssl-dev libfmt9 libfmt-dev libhwy1 libhwy-dev \
    libtomlplusplus3 libtomlplusplus-dev libgtest-dev libgmock-dev librapidcheck-dev \
    libzip4 libzip-dev libspng0 libspng-dev libjpeg62-turbo libjpeg62-turbo-dev libexif12 libexif-dev \
    libutf8proc2 libutf8proc-dev \
    "libboost-context$boost-dev" "libboost-context$boost.0")
  for package in "$1"/packages/*.deb; do dpkg-deb --extract "$package" "$1"; done
  cp /usr/lib/*/cmake/BoostDetectToolset-*.cmake "$1/usr/lib/aarch64-linux-gnu/cmake"
  touch "$1/complete"
}

need_packages qemu-user
grep -qs '^TERCET_TESTS:BOOL=ON' build/CMakeCache.txt || configure_everything
case ${1:-} in
x86)
  run_tests build qemu-x86_64 -cpu qemu64
  run_tests build qemu-x86_64 -cpu Haswell
  ;;
arm)
  need_packages g++-aarch64-linux-gnu
  root=$PWD/build/arm64/root
  unpack_arm_libraries "$root"
  # Libraries that are only headers come from the host.
  mapfile -t headers < <(grep -E '^(Boost|boost_headers|nlohmann_json|CLI11)_DIR:' build/CMakeCache.txt)
  cmake -S . -B build/arm64 -G Ninja --log-level=WARNING -DTERCET_TESTS=ON -DTERCET_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_PREFIX_PATH="$root/usr" "${headers[@]/#/-D}" \
    -Dboost_context_DIR="$(echo "$root"/usr/lib/aarch64-linux-gnu/cmake/boost_context-*)" \
    -DCMAKE_CXX_FLAGS="-isystem $root/usr/include -isystem $root/usr/include/aarch64-linux-gnu"
  run_tests build/arm64 qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu \
    -E "LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu"
  ;;
*)
  echo "usage: tools/emulate.sh x86|arm" >&2
  exit 2
  ;;
esac

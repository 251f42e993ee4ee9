#!/usr/bin/env bash
# Builds the C++ tests and the command with sanitizers, and runs the tests.
#
#   tools/sanitize.sh address    all of them under ASan and UBSan
#   tools/sanitize.sh thread     those that start threads, under TSan
source "$(dirname "$0")/setup.sh"

case ${1:-} in
address) sanitizers=address,undefined layers='.' ;;
thread) sanitizers=thread layers='^(base|ring|net|provider|protocols|session|functions|party|worker)$' ;;
*)
  echo "Usage: $0 address|thread" >&2
  exit 2
  ;;
esac

folder=build/$1
configure_sanitized "$folder" "$sanitizers"
cmake --build "$folder" --parallel "$(nproc)"
ctest --test-dir "$folder" --label-regex "$layers" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error "${@:2}"

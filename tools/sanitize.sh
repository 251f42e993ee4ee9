#!/usr/bin/env bash
# Builds C++ tests with sanitizers, and runs them.
#
#   tools/sanitize.sh quick      those of the parsers and the network, under ASan and UBSan
#   tools/sanitize.sh address    all of them and the command, under ASan and UBSan
#   tools/sanitize.sh thread     those that start threads, under TSan
source "$(dirname "$0")/setup.sh"

targets=(all) flags=
case ${1:-} in
quick)
  sanitizers=address,undefined layers='^(io|net|resolver|fuzz)$'
  targets=(io_test net_test resolver_test fuzz_test)
  # Both shorten the build. Only behind -Xclang does the level override each target's own.
  flags="-Xclang -O0 -fsanitize-ignorelist=$PWD/tools/sanitize_quick.txt"
  ;;
address) sanitizers=address,undefined layers='.' ;;
thread)
  sanitizers=thread
  layers='^(base|ring|net|provider|protocols|ops|plan|runtime|committee|party|worker|client)$'
  ;;
*)
  echo "Usage: $0 quick|address|thread" >&2
  exit 2
  ;;
esac

folder=build/$1
configure_sanitized "$folder" "$sanitizers"
cmake -B "$folder" --log-level=WARNING -DCMAKE_CXX_FLAGS_SANITIZED="$flags"
cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]}"
ctest --test-dir "$folder" --label-regex "$layers" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error "${@:2}"

#!/usr/bin/env bash
# Fuzzes each parser under ASan and UBSan, and fails if one crashes, hangs or takes too much memory.
#
#   tools/fuzz.sh [SECONDS [TARGET...]]    600 for each of tests/fuzz/targets.cpp by default
source "$(dirname "$0")/setup.sh"

folder=build/fuzz
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(sed -nE 's/^      \{"([a-z]+)",.*/\1/p' tests/fuzz/targets.cpp)

fuzz() {
  mkdir -p "$folder/corpus/$1"
  if TERCET_FUZZ=$1 "$folder/tests/fuzz/fuzzer" -max_total_time="$seconds" -timeout=20 -rss_limit_mb=2560 \
    -artifact_prefix="$folder/$1-" "$folder/corpus/$1" 2>"$folder/$1.log"; then
    echo "$1: $(grep '^#.*DONE' "$folder/$1.log")"
  else
    echo "$1 FAILED, see $folder/$1.log: $(grep -m1 -E 'ERROR|runtime error|what' "$folder/$1.log")"
    return 1
  fi
}

configure_sanitized "$folder" fuzzer-no-link,address,undefined
cmake --build "$folder" --parallel "$(nproc)" --target fuzzer
export folder seconds
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$0"'

#!/usr/bin/env bash
# Runs clang-tidy on each .cpp file in the given files and folders, named from the project's root.
source "$(dirname "$0")/setup.sh"

if (($# == 0)); then
  echo "usage: tools/tidy.sh FILE_OR_FOLDER..." >&2
  exit 2
fi
need_packages clang-22 clang-tidy-22
# Nothing is built here. It only has the command that compiles each file alone.
folder=build/tidy
configure_everything_in $folder -DCMAKE_UNITY_BUILD=OFF

# Reading other libraries' headers would take much of the time, so the usual ones are precompiled.
# Clang accepts them only where these options are the same, so every file gets them too.
shared=(-O1 -fPIC)
standard=(algorithm array chrono cmath filesystem functional map memory optional set span string vector)
torch=(-isystem "$(libtorch)/include" -isystem "$(libtorch)/include/torch/csrc/api/include")

# Writes $1.pch. The bodies of its templates are parsed only where a file uses them.
precompile() {
  local headers options
  case $1 in
  standard) headers=() options=() ;;
  fmt) headers=(fmt/format.h) options=(-DFMT_SHARED) ;;
  gmock) headers=(fmt/format.h gmock/gmock.h) options=(-DFMT_SHARED) ;;
  aten) headers=(ATen/core/Tensor.h) options=("${torch[@]}") ;;
  torch) headers=(torch/nn.h torch/optim.h) options=("${torch[@]}") ;;
  esac
  printf '#include <%s>\n' "${standard[@]}" "${headers[@]}" >"$folder/$1.h"
  clang++-22 -std=c++20 -DNDEBUG -fvisibility=hidden -fvisibility-inlines-hidden -w "${shared[@]}" \
    -fdelayed-template-parsing -fpch-instantiate-templates "${options[@]}" \
    -x c++-header "$folder/$1.h" -o "$folder/$1.pch"
}

# LibTorch brings a fmt of its own.
header_of() {
  case $1 in
  tests/torch/* | examples/torch/* | benchmarks/training.cpp) echo torch ;;
  src/torch/tensors.cpp | src/torch/training.cpp | src/torch/optimizers.cpp) echo torch ;;
  src/torch/kernels/*) echo standard ;;
  src/torch/*) echo aten ;;
  tests/*) echo gmock ;;
  *) echo fmt ;;
  esac
}

# A header and a file on each line. The order puts the slowest, which use LibTorch, first.
pairs=$(find "$@" -name '*.cpp' | while read -r file; do echo "$(header_of "$file") $file"; done | sort -r)
jobs=()
for header in $(cut -d' ' -f1 <<<"$pairs" | uniq); do
  precompile "$header" &
  jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done

while read -r header file; do
  printf '%s\0' --extra-arg=-include-pch "--extra-arg=$PWD/$folder/$header.pch" "$file"
done <<<"$pairs" |
  xargs -0 -n 3 -P "$(nproc)" clang-tidy-22 -p $folder --quiet "${shared[@]/#/--extra-arg=}" \
    2> >(grep -v 'warnings\? generated' >&2)

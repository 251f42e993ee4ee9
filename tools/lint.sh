#!/usr/bin/env bash
# Installs what is missing, and checks the format and lint of all C++ and Python.
source "$(dirname "$0")/setup.sh"

need_packages clang-format-14
configure_everything
build --target tercet_python_package # mypy reads its generated stub

folders=(include src protocols tools tests benchmarks examples)
find "${folders[@]}" \( -name '*.h' -o -name '*.cpp' \) -print0 |
  xargs -0 clang-format-14 --dry-run --Werror
build/venv/bin/ruff check .
build/venv/bin/ruff format --check .
build/venv/bin/mypy
tools/tidy.sh "${folders[@]}"
echo "Format and lint are clean."

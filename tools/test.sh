#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests but the long ones.
source "$(dirname "$0")/setup.sh"

build_while_installing
configure_everything
build
ctest --test-dir build --parallel "$(nproc)" --progress --output-on-failure --no-tests=error |
  grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$'
# PyTorch and TensorFlow take several times as long to load without their bytecode.
env -u PYTHONDONTWRITEBYTECODE build/venv/bin/pytest --quiet --numprocesses "$(nproc)" --dist loadfile

#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests but the long ones.
source "$(dirname "$0")/setup.sh"

need_packages dataset-fashion-mnist iproute2
configure_everything
build
ctest --test-dir build --parallel "$(nproc)" --progress --output-on-failure --no-tests=error |
  grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$'
build/venv/bin/pytest --quiet

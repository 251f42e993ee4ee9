#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests but the long ones.
source "$(dirname "$0")/setup.sh"

need_packages dataset-fashion-mnist dpkg-dev file iproute2 python3 python3-venv ca-certificates
configure -DTERCET_WERROR=ON
need_python & # which mostly waits for downloads and the disk
build --target tercet_command
wait $!
configure_everything
build
ctest --test-dir build --parallel "$(nproc)" --progress --output-on-failure --no-tests=error |
  grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$'
# PyTorch and TensorFlow take several times as long to load without their bytecode.
env -u PYTHONDONTWRITEBYTECODE build/venv/bin/pytest --quiet --numprocesses "$(nproc)" --dist loadfile

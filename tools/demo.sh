#!/usr/bin/env bash
# Installs what is missing, builds build/tercet and runs the demo.
source "$(dirname "$0")/setup.sh"

configure
build --target tercet_command
exec build/tercet demo "$@"

#!/usr/bin/env bash
# Builds the manual as a site in build/site, with the C++ and Python references. A link that leads
# nowhere is an error.
source "$(dirname "$0")/setup.sh"

need_packages doxygen
need_python
rm -rf build/manual
mkdir -p build/manual
cp -r README.md SECURITY.md CHANGELOG.md LICENSE docs build/manual
doxygen
NO_MKDOCS_2_WARNING=1 build/venv/bin/mkdocs build
echo "To read it, run: python3 -m http.server --bind 127.0.0.1 --directory build/site"

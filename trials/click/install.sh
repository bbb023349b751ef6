#!/usr/bin/env bash
# install.sh SCRATCH: fetches what run.sh needs into that folder. Needs python3, node and npm.
set -euo pipefail
mkdir -p "${1:?usage: install.sh SCRATCH}"
cd "$1"

python3 -m venv venv
venv/bin/pip install --quiet mcp==2.4.1 pytest==8.3.4
venv/bin/pip download --quiet --no-deps --no-binary click click==8.1.8
npm install --silent --prefix . --ignore-scripts \
  @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/client@2.6.0

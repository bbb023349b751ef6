#!/usr/bin/env bash
# run.sh SCRATCH BINARY: through each official MCP client, one call fixes a seeded bug in click 8.1.8.
# The model is scripted; the tools, files and tests are real. Run install.sh first: this needs no network.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
binary=$(realpath "${2:?usage: run.sh SCRATCH BINARY}")
scratch=$(realpath "$1")
python=$scratch/venv/bin/python

exec {model_output}< <(exec "$python" "$here/../scripted_model.py" "$here/steps.json")
model=$!
trap 'kill "$model"' EXIT
read -r -u "$model_output" DEEPSEEK_BASE_URL
export DEEPSEEK_BASE_URL HOME=$scratch/home

# Node looks for packages beside the script.
cp "$here/client.mjs" "$scratch/"
verify="PYTHONPATH=src $(printf %q "$python") -m pytest -q"
task=$("$python" -c 'import json, sys; print(json.dumps({"prompt": sys.argv[1], "verify": sys.argv[2], "wait": 50}))' \
  "IntRange(max=5, max_open=True) accepts 5. Fix it." "$verify")

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# try NAME CLIENT...: seeds the bug in a fresh copy, makes the call, and checks the tree ourselves.
try() {
  printf '\n== %s\n' "$1"
  shift
  cd "$scratch"
  rm -rf click-8.1.8 home
  mkdir home
  tar xf click-8.1.8.tar.gz
  cd click-8.1.8
  cp src/click/types.py ../released.py
  sed 's/operator.ge if self.max_open/operator.gt if self.max_open/' ../released.py >src/click/types.py
  git init --quiet
  git add --all
  git -c user.name=Trial -c user.email=trial@example.com commit --quiet --message "Seed a bug"
  if bash -c "$verify" | tail -n 1; then fail "the tests pass with the bug"; fi

  result=$("$@" "$binary" "$task")
  echo "$result"
  [[ $result == *'"proof":"proven"'* ]] || fail "the job is not proven"
  cmp src/click/types.py ../released.py || fail "the file is not as released"
  bash -c "$verify" | tail -n 1 || fail "the tests still fail"
  echo "The result has ${#result} characters."
}

try "Python: mcp" "$python" "$here/client.py"
try "TypeScript: @modelcontextprotocol/sdk" node "$scratch/client.mjs" sdk
try "TypeScript: @modelcontextprotocol/client" node "$scratch/client.mjs" client

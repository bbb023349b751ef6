#!/usr/bin/env bash
# Installs the committed tree in each way that a user can, outside the checkout, and runs the main
# job with each copy. The model is scripted. Needs cargo, git, npm and python3.
#
#   trials/install.sh SCRATCH_DIR           from a git URL, the npm packages and the built crates
#   trials/install.sh SCRATCH_DIR BINARY    only from npm packages of this binary; compiles nothing
set -euo pipefail
[[ $# == [12] ]] || { echo "usage: $0 SCRATCH_DIR [BINARY]" >&2 && exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
binary=${2:+$(realpath "$2")}
mkdir -p "$1"
scratch=$(cd "$1" && pwd)
rm -rf "$scratch"/{source,crates,from-git,from-crates,from-npm,from-npm-registry-form}
# One build directory, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=$scratch/target

cat >"$scratch/steps.json" <<'JSON'
[{"calls": [{"name": "edit_file", "arguments": {"path": "calc.py", "search": "a - b", "replace": "a + b"}}]},
 {"text": "add() adds now."}]
JSON
exec 3< <(exec python3 "$root/trials/scripted_model.py" "$scratch/steps.json")
model=$!
trap 'kill $model' EXIT
read -r url <&3
python=$(python3 -c 'import sys; print(sys.executable)')
tools=$(dirname "$(command -v node)"):/usr/bin:/bin

# main_job PREFIX: in an empty home, the command under PREFIX registers its skill and fixes a bug over MCP.
main_job() {
  local home call reply clean
  home=$(mktemp -d "$1/home.XXXX")
  clean=(env -i HOME="$home" PATH="$1/bin:$tools" DEEPSEEK_BASE_URL="$url")
  mkdir "$home/project"
  printf 'def add(a, b):\n    return a - b\n' >"$home/project/calc.py"
  cat >"$home/project/test_calc.py" <<'PYTHON'
import unittest
from calc import add

class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
PYTHON
  "${clean[@]}" reasonix register --client claude-code </dev/null >/dev/null
  cmp "$home/.claude/skills/reasonix/SKILL.md" "$scratch/source/plugin/skills/reasonix/SKILL.md"

  call='{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "reasonix_start_task",
    "arguments": {"prompt": "Fix add()", "verify": "'$python' -m unittest", "wait": 60}}}'
  # A server stops waiting soon after its input closes, so that stays open until the reply.
  mkfifo "$home/input"
  exec 4<>"$home/input"
  echo "${call//$'\n'/}" >&4
  reply=$(cd "$home/project" && head -n 1 < <("${clean[@]}" reasonix <"$home/input" 4>&-))
  exec 4>&-
  [[ $reply == *'\"outcome\":\"verified\"'* && $reply == *'\"proof\":\"proven\"'* ]] ||
    { echo "FAIL: $(basename "$1") replied: $reply" >&2 && exit 1; }
  echo "ok: $(basename "$1") returned a proven fix"
}

from_git() {
  cargo install --quiet --locked --git "file://$scratch/source" --root from-git
  main_job "$scratch/from-git"
}

# from_npm BINARY
from_npm() {
  local alone install=(npm install --silent --offline --global --prefix)
  alone=$(source/packaging/npm.sh "$1" "$(rustc --print host-tuple)")
  "${install[@]}" from-npm "$alone"
  main_job "$scratch/from-npm"
  "${install[@]}" from-npm-registry-form "$scratch"/source/dist/npm/*.tgz
  main_job "$scratch/from-npm-registry-form"
}

# The internal crates are in no registry, so each is patched in from its own built crate.
from_crates() {
  local crate folder server patches=()
  (cd source && cargo package --quiet --locked --no-verify --workspace --exclude reasonix-testkit)
  mkdir crates
  for crate in target/package/*.crate; do
    tar -xzf "$crate" -C crates
    folder=$(basename "$crate" .crate)
    case ${folder%-*} in
      reasonix-mcp-server) server=crates/$folder ;;
      *) patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/crates/$folder'") ;;
    esac
  done
  cargo install --quiet --path "$server" --root from-crates "${patches[@]}"
  main_job "$scratch/from-crates"
}

git clone --quiet "$root" "$scratch/source"
cd "$scratch"
if [[ $binary ]]; then
  from_npm "$binary"
else
  from_git
  from_npm from-git/bin/reasonix
  from_crates
fi

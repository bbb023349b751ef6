#!/usr/bin/env bash
# Installs the committed tree in each way that a user can, outside the checkout, and runs the main
# job with each copy. The model is scripted. Needs cargo, git, npm and python3.
#
#   trials/install.sh SCRATCH_DIR
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 SCRATCH_DIR" >&2 && exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
scratch=$(cd "$1" && pwd)
rm -rf "$scratch"/{source,crates,from-git,from-crates,from-npm}
# One build directory, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=$scratch/target

cat >"$scratch/steps.json" <<'JSON'
[{"calls": [{"name": "edit_file", "arguments": {"path": "calc.py", "search": "a - b", "replace": "a + b"}}]},
 {"text": "add() adds now."}]
JSON
exec 3< <(exec python3 "$root/trials/scripted_model.py" "$scratch/steps.json")
trap 'kill $!' EXIT
read -r url <&3

# main_job PREFIX: the binary installed under PREFIX fixes a bug over MCP, in an empty home.
main_job() {
  local home call
  home=$(mktemp -d "$1/home.XXXX")
  mkdir "$home/project"
  printf 'def add(a, b):\n    return a - b\n' >"$home/project/calc.py"
  call='{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "reasonix_start_task",
    "arguments": {"prompt": "Fix add()", "verify": "grep -q \"a + b\" calc.py", "wait": 30}}}'
  (cd "$home/project" && env -i HOME="$home" PATH="$1/bin:/usr/bin:/bin" DEEPSEEK_BASE_URL="$url" \
    reasonix <<<"${call//$'\n'/}") | grep -qF '\"outcome\":\"verified\"'
  echo "ok: $(basename "$1") returned a verified fix"
}

git clone --quiet "$root" "$scratch/source"
cd "$scratch"

cargo install --quiet --locked --git "file://$scratch/source" --root from-git
main_job "$scratch/from-git"

package=$(source/packaging/npm.sh from-git/bin/reasonix "$(rustc --print host-tuple)")
npm install --silent --global --prefix from-npm "$package"
main_job "$scratch/from-npm"

# The internal crates are in no registry, so each is patched in from its own built crate.
(cd source && cargo package --quiet --locked --no-verify --workspace --exclude reasonix-testkit)
mkdir crates
patches=()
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

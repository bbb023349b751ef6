#!/usr/bin/env bash
# Builds npm packages into dist/, and prints the path of the one to install by hand.
#
#   packaging/npm.sh                  builds the binary for this machine first
#   packaging/npm.sh BINARY TARGET    packs one that was built for a Rust target
#
# The printed package stands alone, and its command is the binary itself. A registry takes one
# tarball a version, so dist/npm/ gets the packages to publish: one for the target, and one that
# depends optionally on every platform's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

case $# in
  0)
    target=$(rustc --print host-tuple)
    cargo build --release --locked --manifest-path "$root/Cargo.toml"
    binary=${CARGO_TARGET_DIR:-$root/target}/release/reasonix
    ;;
  2) binary=$1 target=$2 ;;
  *) echo "usage: $0 [BINARY TARGET]" >&2 && exit 2 ;;
esac

case $target in
  x86_64-*) cpu=x64 ;;
  aarch64-*) cpu=arm64 ;;
  *) echo "$target: only x86_64 and aarch64 are packaged" >&2 && exit 2 ;;
esac
case $target in
  *-linux-*) os=linux command=reasonix ;;
  *-darwin) os=darwin command=reasonix ;;
  *-windows-*) os=win32 command=reasonix.exe ;;
  *) echo "$target: only Linux, macOS and Windows are packaged" >&2 && exit 2 ;;
esac
platforms=(darwin-arm64 darwin-x64 linux-arm64 linux-x64 win32-x64)
[[ " ${platforms[*]} " == *" $os-$cpu "* ]] || { echo "$target: only ${platforms[*]} are packaged" >&2 && exit 2; }

# The name is the original's, so that installing this replaces it rather than clashes with its command.
name=@reasonix/mcp-server
manifest_value() { sed -n "s/^$1 = \"\(.*\)\"\r\{0,1\}$/\1/p" "$root/Cargo.toml" | head -n 1; }
version=$(manifest_value version)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# pack TARBALL NAME PROGRAM PLACE FIELDS: a package with PROGRAM at PLACE, and these fields of JSON.
pack() {
  local package
  package=$(mktemp -d "$scratch/package.XXXX")
  mkdir -p "$package/bin" "$(dirname "$1")"
  install -m 755 "$3" "$package/$4"
  cp "$root"/{LICENSE,README.md,README.zh-CN.md,config.toml.example} "$package"
  cat >"$package/package.json" <<JSON
{
  "name": "$2",
  "version": "$version",
  "description": "$(manifest_value description)",
  "license": "MIT",
  $5
}
JSON
  (cd "$package" && mv "$(npm pack --silent)" "$1")
}

platform="\"os\": [\"$os\"], \"cpu\": [\"$cpu\"]"
[[ $target == *-linux-gnu ]] && platform+=', "libc": ["glibc"]'
pack "$root/dist/npm/reasonix-mcp-server-$os-$cpu-$version.tgz" "$name-$os-$cpu" "$binary" "bin/$command" "$platform"

# The MCP registry accepts server.json only from a package that names it.
registry_name=$(node -p 'require(process.argv[1]).name' "$root/server.json")
optional=$(printf ", \"$name-%s\": \"$version\"" "${platforms[@]}")
pack "$root/dist/npm/reasonix-mcp-server-$version.tgz" "$name" "$root/packaging/launcher.mjs" bin/reasonix.mjs \
  "\"mcpName\": \"$registry_name\",
  \"bin\": { \"reasonix\": \"bin/reasonix.mjs\" },
  \"engines\": { \"node\": \">=18\" },
  \"optionalDependencies\": { ${optional#, } }"

alone=$root/dist/reasonix-mcp-server-$version-$os-$cpu.tgz
pack "$alone" "$name" "$binary" "bin/$command" "\"bin\": { \"reasonix\": \"bin/$command\" }, $platform"
echo "$alone"

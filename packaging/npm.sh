#!/usr/bin/env bash
# Builds an npm package that carries the binary, into dist/, and prints its path.
#
#   packaging/npm.sh                  builds the binary for this machine first
#   packaging/npm.sh BINARY TARGET    packs one that was built for a Rust target
#
# The package's command is the binary itself, so no Node process stands between it and its host.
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

manifest_value() { sed -n "s/^$1 = \"\(.*\)\"\r\{0,1\}$/\1/p" "$root/Cargo.toml" | head -n 1; }
version=$(manifest_value version)

package=$(mktemp -d)
trap 'rm -rf "$package"' EXIT
mkdir -p "$package/bin" "$root/dist"
install -m 755 "$binary" "$package/bin/$command"
cp "$root"/{LICENSE,README.md,README.zh-CN.md,config.toml.example} "$package"
# The name is the original's, so that installing this replaces it rather than clashes with its command.
cat >"$package/package.json" <<JSON
{
  "name": "@reasonix/mcp-server",
  "version": "$version",
  "description": "$(manifest_value description)",
  "license": "MIT",
  "bin": { "reasonix": "bin/$command" },
  "os": ["$os"],
  "cpu": ["$cpu"]
}
JSON

tarball=$root/dist/reasonix-mcp-server-$version-$os-$cpu.tgz
(cd "$package" && mv "$(npm pack --silent)" "$tarball")
echo "$tarball"

#!/usr/bin/env bash
# Runs tests on disks that behave as a Mac's does, and the usual one here doesn't. It needs root.
#
#   .ci/disks.sh [folding] [cloning]
#
# folding ignores case and Unicode form (FUSE); cloning has clones (XFS on a loop device).
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v mkfs.xfs >/dev/null || ! /usr/bin/python3 -c 'import fusepy' 2>/dev/null; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends python3-fusepy xfsprogs
fi

scratch=$(mktemp -d)
disk=$scratch/disk
mkdir "$disk" "$scratch/files"
trap 'umount --lazy "$disk" 2>/dev/null || true; rm -rf --one-file-system "$scratch"' EXIT

# on_disk TARGET ARGUMENT...: runs a test target with its temporary files on the disk.
on_disk() {
  cargo test --locked --workspace --test "$1" --no-run
  TMPDIR=$disk cargo test --locked --workspace --test "$1" -- "${@:2}"
}

folding() {
  /usr/bin/python3 .ci/folding_disk.py "$scratch/files" "$disk" &
  until mountpoint -q "$disk"; do kill -0 $! && sleep 0.05 || exit; done
  on_disk changes --include-ignored --skip clones::
  on_disk workspace --include-ignored
  on_disk it names::
  umount --lazy "$disk"
}

cloning() {
  truncate -s 2G "$scratch/image"
  mkfs.xfs -q -m reflink=1 "$scratch/image"
  mount -o loop "$scratch/image" "$disk"
  on_disk changes --skip clones::
  on_disk changes --ignored clones::
  umount --lazy "$disk"
}

(($#)) || set -- folding cloning
for kind; do "$kind"; done

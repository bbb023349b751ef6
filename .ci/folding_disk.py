"""A FUSE disk that ignores case and Unicode form in names but preserves both, as a Mac's does.

Usage: folding_disk.py BACKING MOUNT_POINT

Files are stored in BACKING under their folded names, and their spellings are kept in memory.
It needs Debian's python3-fusepy, and runs until it is unmounted.
"""

import errno
import os
import sys
import time
import unicodedata
from functools import lru_cache
from typing import Any

import fusepy  # type: ignore[import-not-found]

# What a call gives in place of a time.
UTIME_NOW = (1 << 30) - 1
UTIME_OMIT = (1 << 30) - 2


@lru_cache(maxsize=1 << 16)
def stored(path: str) -> str:
    """Where a path of the disk is, relative to BACKING."""
    return "." + unicodedata.normalize(
        "NFD", unicodedata.normalize("NFD", path).casefold()
    )


def entry(path: str) -> tuple[int, str]:
    """Names an entry by its folder's inode, which stays the same when that folder is renamed."""
    folder, name = os.path.split(stored(path))
    return os.stat(folder).st_ino, name


class Disk:
    use_ns = True
    flag_utime_omit_ok = 1

    def __init__(self) -> None:
        self.spellings: dict[tuple[int, str], str] = {}

    def __call__(self, operation: str, *arguments: Any) -> Any:
        return getattr(self, operation)(*arguments)

    def spell(self, path: str) -> None:
        self.spellings[entry(path)] = os.path.basename(path)

    def readdir(self, path: str, _handle: int) -> list[str]:
        folder = os.stat(stored(path)).st_ino
        return [
            ".",
            "..",
            *(self.spellings[folder, name] for name in os.listdir(stored(path))),
        ]

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        found = os.fstat(handle) if handle else os.lstat(stored(path))
        plain = (
            "st_ino",
            "st_mode",
            "st_nlink",
            "st_size",
            "st_blocks",
            "st_uid",
            "st_gid",
        )
        times = {
            name: getattr(found, name + "_ns")
            for name in ("st_atime", "st_mtime", "st_ctime")
        }
        return times | {name: getattr(found, name) for name in plain}

    def access(self, path: str, mode: int) -> None:
        if not os.access(stored(path), mode):
            raise OSError(errno.EACCES, path)

    def create(self, path: str, mode: int) -> int:
        handle = os.open(stored(path), os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        self.spell(path)
        return handle

    def mkdir(self, path: str, mode: int) -> None:
        os.mkdir(stored(path), mode)
        self.spell(path)

    def mknod(self, path: str, mode: int, device: int) -> None:
        os.mknod(stored(path), mode, device)
        self.spell(path)

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, stored(path))
        self.spell(path)

    def link(self, path: str, original: str) -> None:
        os.link(stored(original), stored(path), follow_symlinks=False)
        self.spell(path)

    def rename(self, old: str, new: str) -> None:
        os.rename(stored(old), stored(new))
        self.spell(new)

    def readlink(self, path: str) -> str:
        return os.readlink(stored(path))

    def unlink(self, path: str) -> None:
        os.unlink(stored(path))

    def rmdir(self, path: str) -> None:
        os.rmdir(stored(path))

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(stored(path), mode)

    def chown(self, path: str, user: int, group: int) -> None:
        os.lchown(stored(path), user, group)

    def utimens(self, path: str, times: tuple[int, int]) -> None:
        found = os.lstat(stored(path))
        accessed, modified = (
            {UTIME_NOW: time.time_ns(), UTIME_OMIT: old}.get(new, new)
            for new, old in zip(
                times, (found.st_atime_ns, found.st_mtime_ns), strict=True
            )
        )
        os.utime(stored(path), ns=(accessed, modified), follow_symlinks=False)

    def truncate(self, path: str, length: int, _handle: int | None = None) -> None:
        os.truncate(stored(path), length)

    def open(self, path: str, flags: int) -> int:
        return os.open(stored(path), flags & os.O_ACCMODE)

    def read(self, _path: str, size: int, offset: int, handle: int) -> bytes:
        return os.pread(handle, size, offset)

    def write(self, _path: str, data: bytes, offset: int, handle: int) -> int:
        return os.pwrite(handle, data, offset)

    def release(self, _path: str, handle: int) -> None:
        os.close(handle)


if __name__ == "__main__":
    backing, mount_point = map(os.path.abspath, sys.argv[1:])
    os.chdir(backing)
    os.umask(0)
    # The kernel must remember nothing, as it does not know that two spellings are one file.
    fusepy.FUSE(
        Disk(),
        mount_point,
        foreground=True,
        nothreads=True,
        use_ino=True,
        big_writes=True,
        entry_timeout=0,
        attr_timeout=0,
    )

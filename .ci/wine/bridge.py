"""Runs Linux programs for their stand-ins under Wine, for as long as a command runs.

Usage: bridge.py ADDRESS_FILE COMMAND...

A frame is a letter, a length in four bytes, and that many more. A stand-in sends `t` (the token
from ADDRESS_FILE), then in UTF-16 `d` (its directory), each `a` (argument) and `v` (variable), then
`g` (go) and any `i` (input, ended by an empty one). Back come `o` and `e` (output) and `x` (exit
code). When a stand-in ends, so does all that was started for it.
"""

import contextlib
import os
import re
import secrets
import signal
import socketserver
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

HEADER = struct.Struct("<cI")
CHUNK = 65536
TOKEN = secrets.token_hex(16)

# Git's bash has `pwd -W`, which prints the directory as Windows names it.
PWD = '() { if [ "$1" = -W ]; then echo "Z:$(builtin pwd -P)"; else builtin pwd "$@"; fi; }'


def for_linux(text: str) -> str:
    """Translates each path on drive Z:, as Windows or Git's bash spells it."""
    path = r"""(?:\b[Zz]:(?=[\\/])|(?<![\w/])/z(?=/))([^\s"';]*)"""
    return re.sub(path, lambda found: re.sub(r"\\+", "/", found[1]), text)


def environment(variables: list[str]) -> dict[str, str]:
    pairs = (variable.partition("=") for variable in variables)
    given = {name: for_linux(value) for name, _, value in pairs if name}
    paths = [given.pop(name) for name in list(given) if name.upper() == "PATH"]
    folders = [
        folder for folder in ";".join(paths).split(";") if folder.startswith("/")
    ]
    return given | {
        "PATH": ":".join([*folders, os.environ["PATH"]]),
        "BASH_FUNC_pwd%%": PWD,
    }


def command(arguments: list[str]) -> list[str]:
    program = PureWindowsPath(arguments[0]).stem.lower()
    rest = [os.devnull if word == "NUL" else for_linux(word) for word in arguments[1:]]
    if program == "bash" and len(rest) == 1:
        return [program, "-c", for_linux(Path(rest[0]).read_text())]
    return [program, *rest]


class StandIn(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.sending = threading.Lock()
        frames = self.frames()
        if next(frames, None) != (b"t", TOKEN.encode()):
            return
        given: dict[bytes, list[str]] = {b"d": [], b"a": [], b"v": []}
        for kind, data in frames:
            if kind == b"g":
                self.run(given[b"d"][0], command(given[b"a"]), given[b"v"], frames)
                return
            given[kind].append(data.decode("utf-16-le", "replace"))

    def run(
        self,
        directory: str,
        words: list[str],
        variables: list[str],
        inputs: Iterator[tuple[bytes, bytes]],
    ) -> None:
        process = subprocess.Popen(
            words,
            cwd=directory.removeprefix("Z:").replace("\\", "/"),
            env=environment(variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Our shells have one pipe for both streams, so the order must be kept.
            stderr=subprocess.STDOUT if words[0] == "bash" else subprocess.PIPE,
            start_new_session=True,
        )
        threading.Thread(target=self.report, args=[process], daemon=True).start()
        assert process.stdin
        for _, data in inputs:
            with contextlib.suppress(BrokenPipeError):
                if data:
                    process.stdin.write(data)
                    process.stdin.flush()
                else:
                    process.stdin.close()
        if process.returncode is None:
            end_group(process)

    def report(self, process: "subprocess.Popen[bytes]") -> None:
        streams = [(b"o", process.stdout), (b"e", process.stderr)]
        relays = [
            threading.Thread(target=self.relay, args=pair)
            for pair in streams
            if pair[1]
        ]
        for relay in relays:
            relay.start()
        code = process.wait()
        end_group(process)
        for relay in relays:
            relay.join()
        self.send(b"x", bytes([code if code >= 0 else 128 - code]))

    def relay(self, kind: bytes, stream: IO[bytes]) -> None:
        with stream:
            while data := os.read(stream.fileno(), CHUNK):
                self.send(kind, data)

    def frames(self) -> Iterator[tuple[bytes, bytes]]:
        with contextlib.suppress(ConnectionError):
            while len(header := self.rfile.read(HEADER.size)) == HEADER.size:
                kind, size = HEADER.unpack(header)
                yield kind, self.rfile.read(size)

    def send(self, kind: bytes, data: bytes) -> None:
        with self.sending, contextlib.suppress(OSError):
            self.connection.sendall(HEADER.pack(kind, len(data)) + data)


def end_group(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class Bridge(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


def main() -> int:
    address_file, *words = sys.argv[1:]
    bridge = Bridge(("127.0.0.1", 0), StandIn)
    # The token keeps other users of the machine from running programs as this one.
    Path(address_file).touch(mode=0o600)
    Path(address_file).write_text(f"{bridge.server_address[1]} {TOKEN}")
    threading.Thread(target=bridge.serve_forever, daemon=True).start()
    return subprocess.call(words)


if __name__ == "__main__":
    sys.exit(main())

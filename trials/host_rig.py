"""What real_clients.py stands on: installed clients, scripted models, and a home with no network."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import scripted_model
from scripted_model import Json

REPOSITORY = Path(__file__).resolve().parent.parent
PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@google/gemini-cli": "0.72.0",
    "@moonshot-ai/kimi-code": "2.1.0",
    "@openai/codex": "0.177.4",
    "@qwen-code/qwen-code": "0.24.4",
    "opencode-ai": "1.19.5",
}
# No install script is run, so the native programs are taken from their platform packages.
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-x64/claude",
    "opencode": "opencode-linux-x64/bin/opencode",
} | {name: f".bin/{name}" for name in ("codex", "gemini", "kimi", "qwen")}
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DO_NOT_TRACK": "1",
    "KIMI_CODE_NO_AUTO_UPDATE": "1",
    "NO_COLOR": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
MAX_CHECK_SECONDS = 1000


class Model:
    """A scripted model on a thread. Its steps and the requests to it are files in the home."""

    def __init__(self, name: str, steps: list[Json]) -> None:
        server = scripted_model.Server(("127.0.0.1", 0), scripted_model.Handler)
        self.answered = server.answered
        self.steps = server.steps = Path.home() / f"{name}.json"
        self.log = server.log = Path.home() / f"{name}.jsonl"
        self.follow(steps)
        self.log.write_bytes(b"")
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def follow(self, steps: list[Json]) -> None:
        self.steps.write_text(json.dumps(steps), encoding="utf-8")

    def requests(self) -> list[Json]:
        return [
            json.loads(line)
            for line in self.log.read_text(encoding="utf-8").splitlines()
        ]

    def heard(self) -> str:
        """Its longest conversation, with JSON's escapes taken out."""
        conversations = (
            json.dumps(it.get("messages") or it["input"]) for it in self.requests()
        )
        return max(conversations, key=len, default="").replace("\\", "")


def expect(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def run(*command: str, **variables: str) -> str:
    # A file, not a pipe, which a process that outlives the command could hold open.
    with (Path.home() / "commands.log").open("a+", encoding="utf-8") as log:
        print("$", shlex.join(command), file=log, flush=True)
        start = log.tell()
        ran = subprocess.run(
            command, env=os.environ | variables, stdout=log, stderr=log, check=False
        )
        log.seek(start)
        output = log.read()
    expect(
        ran.returncode == 0, f"{command[0]} exited {ran.returncode}: {output[-300:]!r}"
    )
    return re.sub(r"\x1b\[[0-9;]*m", "", output)


def install(binary: Path, scratch: Path, checks: list[str]) -> None:
    """Fills SCRATCH/bin with the clients that the checks name, Node, Rust and the binary under trial."""
    node = shutil.which("node") or sys.exit("Node 22 or later must be on PATH.")
    version = subprocess.check_output([node, "--version"], text=True).strip()
    expect(
        int(version[1:].split(".")[0]) >= 22,
        f"Node 22 or later is needed, not {version}.",
    )
    prefix = scratch / "clients"
    npm = [
        "npm",
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--prefix",
        str(prefix),
    ]
    named = {"claude", "codex"} | {word for it in checks for word in it.split("-")}
    wanted = [
        f"{name}@{version}"
        for name, version in PACKAGES.items()
        if named & set(re.split("[/-]", name))
    ]
    stamp = prefix / "installed"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != str(wanted):
        subprocess.run([*npm, *wanted], check=True, stdout=sys.stderr)
        stamp.write_text(str(wanted), encoding="utf-8")
    shutil.rmtree(scratch / "bin", ignore_errors=True)
    (scratch / "bin").mkdir()
    for name, path in PROGRAMS.items():
        (scratch / "bin" / name).symlink_to(prefix / "node_modules" / path)
    (scratch / "bin/node").symlink_to(node)
    rust = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    for name in ("cargo", "rustc", "rustdoc"):
        (scratch / "bin" / name).symlink_to(Path(rust, "bin", name))
    shutil.copy(binary, scratch / "bin/reasonix")


def run_offline(check: str, scratch: Path, wrapper: str | None) -> bool:
    home = scratch / "homes" / check
    shutil.rmtree(home, ignore_errors=True)
    (home / "project").mkdir(parents=True)
    variables = QUIET | {
        "HOME": str(home),
        "PATH": f"{scratch}/bin:/usr/bin:/bin:/usr/sbin",
    }
    environment = ["env", *(f"{name}={value}" for name, value in variables.items())]
    again = [
        sys.executable,
        "-B",
        str(REPOSITORY / "trials/real_clients.py"),
        "--inside",
        check,
    ]
    script = (
        f"cd {shlex.quote(str(home / 'project'))} && {shlex.join(environment + again)}"
    )
    if wrapper:
        command = [*shlex.split(wrapper), str(home), script]
    else:
        spaces = [
            "--map-root-user",
            "--net",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]
        empty = ["env", "-i", "PATH=/usr/bin:/bin:/usr/sbin:/sbin", "LANG=C.UTF-8"]
        limit = ["timeout", "--signal=KILL", str(MAX_CHECK_SECONDS)]
        command = [
            *empty,
            *limit,
            "unshare",
            *spaces,
            "sh",
            "-c",
            f"ip link set lo up && {script}",
        ]
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    cause = (ran.stderr.strip().splitlines() or [f"exit {ran.returncode}"])[-1]
    print(
        f"FAIL  {check}: {cause} (see {home})" if ran.returncode else f"ok    {check}",
        flush=True,
    )
    return ran.returncode == 0

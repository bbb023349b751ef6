#!/usr/bin/env python3
"""Tries reasonix in real MCP clients, with scripted models and no network. Linux x64 only.

    real_clients.py BINARY SCRATCH [--offline WRAPPER] [--only CHECK]...

It installs the clients from npm into SCRATCH (about 1.5 GB; needs Node 22 or later), and prints a
line for each check. Each check runs in a home of its own under SCRATCH, where its logs stay, with
an empty environment and a network that has loopback alone. That takes `unshare` and `ip`, or a
WRAPPER that does the same when it is called as `WRAPPER HOME 'shell commands'`.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import scripted_model
from scripted_model import Json

PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@google/gemini-cli": "0.72.0",
    "@moonshot-ai/kimi-code": "2.1.0",
    "@openai/codex": "0.177.3",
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
LONGEST_CHECK = 300

BROKEN = "add() { echo $(($1 - $2)); }\n"
FIXED = "add() { echo $(($1 + $2)); }\n"
TASK = {"prompt": "Fix add", "verify": "sh check.sh"}
DONE = {"text": "Done."}


def call(tool: str, arguments: Json) -> Json:
    return {"calls": [{"name": tool, "arguments": arguments}]}


FIX = call("edit_file", {"path": "calc.sh", "search": "$1 - $2", "replace": "$1 + $2"})


class AnthropicHandler(scripted_model.Handler):
    """Gives the same steps in the format of Anthropic's Messages API."""

    def reply(self, content_type: str, text: str) -> None:
        if content_type != "text/event-stream":
            super().reply(content_type, text)
            return
        chunk = json.loads(text.splitlines()[0].removeprefix("data: "))
        said = chunk["choices"][0]["delta"]
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": said["content"]}
        end = {"stop_reason": "end_turn"}
        if "tool_calls" in said:
            [use] = said["tool_calls"]
            block = {
                "type": "tool_use",
                "id": use["id"],
                "name": use["function"]["name"],
            }
            delta = {
                "type": "input_json_delta",
                "partial_json": use["function"]["arguments"],
            }
            end = {"stop_reason": "tool_use"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": chunk["id"],
            "role": "assistant",
            "content": [],
            "usage": usage,
        }
        events: Json = {
            "message_start": {
                "message": message | {"type": "message", "model": chunk["model"]}
            },
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": end, "usage": usage},
            "message_stop": {},
        }
        lines = (
            f"event: {k}\ndata: {json.dumps({'type': k} | v)}\n\n"
            for k, v in events.items()
        )
        super().reply(content_type, "".join(lines))


class Model:
    """A scripted model on a thread. Its steps and the requests to it are files in the home."""

    def __init__(self, name: str, steps: list[Json], anthropic: bool = False) -> None:
        handler = AnthropicHandler if anthropic else scripted_model.Handler
        server = scripted_model.Server(("127.0.0.1", 0), handler)
        server.steps, self.log = (
            Path.home() / f"{name}.json",
            Path.home() / f"{name}.jsonl",
        )
        server.log = self.log
        server.steps.write_text(json.dumps(steps), encoding="utf-8")
        self.log.touch()
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def requests(self) -> list[Json]:
        return [
            json.loads(line)
            for line in self.log.read_text(encoding="utf-8").splitlines()
        ]

    def heard(self) -> str:
        """Its longest conversation, with JSON's escapes taken out."""
        conversations = (json.dumps(request["messages"]) for request in self.requests())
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


def prepare(steps: list[Json]) -> Model:
    """Makes a broken project, and registers reasonix with a worker that takes these steps."""
    Path("calc.sh").write_text(BROKEN, encoding="utf-8")
    Path("check.sh").write_text('. ./calc.sh; [ "$(add 2 3)" = 5 ]\n', encoding="utf-8")
    run("git", "init")
    run("git", "add", ".")
    run(
        "git",
        "-c",
        "user.name=Trial",
        "-c",
        "user.email=trial@example.com",
        "commit",
        "-m",
        "Start",
    )
    worker = Model("worker", steps)
    config = Path.home() / ".config/reasonix-mcp-server/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[reasonix]\nbase_url = "{worker.url}"\n', encoding="utf-8")
    run("reasonix", "register", DEEPSEEK_API_KEY="sk-for-a-scripted-model")
    # Claude Code starts servers only in a folder that its user has trusted.
    state = Path.home() / ".claude.json"
    trust = {"projects": {str(Path.cwd()): {"hasTrustDialogAccepted": True}}}
    state.write_text(
        json.dumps(json.loads(state.read_bytes()) | trust), encoding="utf-8"
    )
    return worker


def lists(client: str, state: str) -> None:
    prepare([DONE])
    listing = run(client, "mcp", "list", GEMINI_CLI_TRUST_WORKSPACE="true")
    expect(
        re.search(rf"reasonix.*\b{state}\b", listing),
        f"not {state}: {listing[-300:]!r}",
    )


def claude(steps: list[Json]) -> Model:
    host = Model("host", steps, anthropic=True)
    allowed = ("--allowedTools", "mcp__reasonix")
    run(
        "claude",
        "-p",
        "Go",
        *allowed,
        ANTHROPIC_BASE_URL=host.url,
        ANTHROPIC_API_KEY="unused",
    )
    return host


def kimi(steps: list[Json]) -> Model:
    host = Model("host", steps)
    model = {"KIMI_MODEL_NAME": "m", "KIMI_MODEL_API_KEY": "unused"}
    run("kimi", "-p", "Go", KIMI_MODEL_BASE_URL=f"{host.url}/v1", **model)
    return host


def qwen(steps: list[Json]) -> Model:
    host = Model("host", steps)
    model = {"OPENAI_MODEL": "m", "OPENAI_API_KEY": "unused"}
    run("qwen", "-p", "Go", OPENAI_BASE_URL=f"{host.url}/v1", **model)
    return host


def delegates(client: Callable[[list[Json]], Model]) -> None:
    prepare([FIX, DONE])
    host = client(
        [call("mcp__reasonix__reasonix_start_task", TASK | {"wait": 120}), DONE]
    )
    expect(
        '"outcome":"verified"' in host.heard(), "the host model got no verified result"
    )
    expect(Path("calc.sh").read_text(encoding="utf-8") == FIXED, "calc.sh is not fixed")


def gate_blocks_once(client: Callable[[list[Json]], Model]) -> None:
    finding = {"file": "bad.sh", "line": 1, "risk": "Every order is deleted."}
    reviewer = prepare([{"text": f"BLOCK: it loses data\n{json.dumps([finding])}"}])
    run("reasonix", "setup", "--enable-review-gate")
    Path("bad.sh").write_text("sql 'DELETE FROM orders'\n", encoding="utf-8")
    heard = client([DONE]).heard()
    expect(
        "bad.sh:1: Every order is deleted." in heard, "the host model got no finding"
    )
    reviews, stops = len(reviewer.requests()), heard.count('"Done."')
    expect(
        (reviews, stops) == (1, 1), f"{reviews} reviews, and {stops} stops were blocked"
    )


def worker_survives_opencode() -> None:
    """OpenCode kills all that its servers have started, even in another session."""
    prepare(
        [
            call("run_command", {"command": "until [ -e go ]; do sleep 1; done"}),
            FIX,
            DONE,
        ]
    )
    host = Model("host", [call("reasonix_reasonix_start_task", TASK), DONE])
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{host.url}/v1", "apiKey": "unused"},
        "models": {"m": {}},
    }
    config = json.dumps({"provider": {"scripted": provider}, "model": "scripted/m"})
    run("opencode", "run", "Go", OPENCODE_CONFIG_CONTENT=config)
    time.sleep(5)  # It gives its server four seconds to exit.
    status = json.loads(run("reasonix", "show", "last", "--json"))["status"]
    expect(status == "running", f"the job is {status} after OpenCode's exit")
    Path("go").touch()
    outcome = json.loads(run("reasonix", "show", "last", "--wait", "60", "--json"))[
        "outcome"
    ]
    expect(outcome == "verified", f"the job ended as {outcome}")


CHECKS: dict[str, Callable[[], None]] = {
    "claude-connects": partial(lists, "claude", "Connected"),
    "gemini-connects": partial(lists, "gemini", "Connected"),
    "qwen-connects": partial(lists, "qwen", "Connected"),
    "opencode-connects": partial(lists, "opencode", "connected"),
    "codex-lists": partial(lists, "codex", "enabled"),
    "claude-delegates": partial(delegates, claude),
    "kimi-delegates": partial(delegates, kimi),
    "claude-gate-blocks-once": partial(gate_blocks_once, claude),
    "kimi-gate-blocks-once": partial(gate_blocks_once, kimi),
    "qwen-gate-blocks-once": partial(gate_blocks_once, qwen),
    "worker-survives-opencode": worker_survives_opencode,
}


def install(binary: Path, scratch: Path) -> None:
    """Fills SCRATCH/bin with the clients, Node and the binary under trial."""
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
    wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
    subprocess.run([*npm, *wanted], check=True, stdout=sys.stderr)
    shutil.rmtree(scratch / "bin", ignore_errors=True)
    (scratch / "bin").mkdir()
    for name, path in PROGRAMS.items():
        (scratch / "bin" / name).symlink_to(prefix / "node_modules" / path)
    (scratch / "bin/node").symlink_to(node)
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
    again = [sys.executable, "-B", str(Path(__file__).resolve()), "--inside", check]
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
        limit = ["timeout", "--signal=KILL", str(LONGEST_CHECK)]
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


def main() -> None:
    if sys.argv[1:2] == ["--inside"]:
        CHECKS[sys.argv[2]]()
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--offline", metavar="WRAPPER")
    parser.add_argument("--only", action="append", choices=CHECKS, metavar="CHECK")
    arguments = parser.parse_args()
    scratch = arguments.scratch.resolve()
    install(arguments.binary, scratch)
    passed = [
        run_offline(check, scratch, arguments.offline)
        for check in arguments.only or CHECKS
    ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()

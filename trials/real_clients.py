#!/usr/bin/env python3
"""Tries reasonix in real MCP clients, with scripted models and no network. Linux x64 only.

    real_clients.py BINARY SCRATCH [--offline WRAPPER] [--only CHECK]...

It installs the clients from npm into SCRATCH (up to 1.5 GB; needs Node 22 or later), and prints a
line for each check. Each check runs in a home of its own under SCRATCH, where its logs stay, with
an empty environment and a network that has loopback alone. That takes `unshare` and `ip`, or a
WRAPPER that does the same when it is called as `WRAPPER HOME 'shell commands'`. The checks with
"screen" in their names need tmux, and those with "long" take 13 minutes each.
"""

import argparse
import json
import re
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import host_first_day
import host_takeover
from host_rig import REPOSITORY, Model, expect, install, run, run_offline
from host_setup import (
    BROKEN,
    DONE,
    ENTRY,
    FIX,
    PLUGIN,
    TASK,
    Client,
    call,
    calling,
    claude,
    claude_plugin,
    codex,
    codex_plugin,
    expect_fix,
    kimi,
    prepare,
    printed,
    qwen,
    register,
)
from scripted_model import Json

SKILL = "Delegate coding work to Reasonix"


def lists(client: str, state: str) -> None:
    prepare([DONE])
    listing = run(client, "mcp", "list", GEMINI_CLI_TRUST_WORKSPACE="true")
    expect(
        re.search(rf"reasonix.*\b{state}\b", listing),
        f"not {state}: {listing[-300:]!r}",
    )


def delegates(client: Client) -> None:
    prepare([FIX, DONE])
    host = client([calling(client, ENTRY, "reasonix_start_task", TASK), DONE])
    expect_fix(host)
    expect(
        SKILL in json.dumps(host.requests()), "the host model was not offered the skill"
    )


def one_call(
    client: Client, installer: Callable[[], None], server: str, is_batch: bool = False
) -> None:
    """A job of 70 seconds costs two requests: the call, and the answer."""
    prepare([FIX | {"delay": 70}, DONE], installer)
    tool, task = "reasonix_start_task", dict(TASK)
    if client is codex:
        task["verify"] = '[ "$JAVA_HOME" = /the/users/jdk ] && sh check.sh'
    if is_batch:
        tool, task["tasks"] = "reasonix_start_batch", [{"prompt": task.pop("prompt")}]
    host = client([calling(client, server, tool, task), DONE])
    expect_fix(host)
    requests = host.requests()
    expect(len(requests) == 2, f"it took {len(requests)} host requests")
    offered = re.search(rf'"name": "({server}__)?{tool}"', json.dumps(requests[0]))
    expect(offered, "the first request doesn't define the tool")
    if client is claude:
        expect(
            printed().count("To undo: reasonix undo") == 1,
            "the person got no line, or two",
        )


def follows_into_worktree(installer: Callable[[], None], server: str) -> None:
    prepare([FIX, DONE], installer)
    enter = call("EnterWorktree", {"name": "side"})
    host = claude([enter, call(f"{server}__reasonix_start_task", TASK), DONE])
    expect_fix(host, Path(".claude/worktrees/side"))
    expect(
        Path("calc.sh").read_text(encoding="utf-8") == BROKEN,
        "the main checkout changed",
    )


def register_without_hooks() -> None:
    register()
    settings = Path.home() / ".claude/settings.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_bytes()) | {"hooks": {}}), encoding="utf-8"
    )


def nothing_twice(client: Client, server: str, *installers: Callable[[], None]) -> None:
    prepare([FIX, DONE], *installers)
    # The session in which the plugin first runs removes the registered skill and subagent.
    client([DONE])
    host = client([calling(client, server, "reasonix_start_task", TASK), DONE])
    expect_fix(host)
    first = json.dumps(host.requests()[0])
    patterns = [r'"name": "\w*reasonix_start_task"', r"- (reasonix:)?reasonix: "]
    if client is claude:
        patterns.append(r"reasonix-rescue: ")
        expect(
            printed().count("To undo: reasonix undo") == 1,
            "the person got no line, or two",
        )
    for pattern in patterns:
        count = len(re.findall(pattern, first))
        expect(count == 1, f"{pattern} is there {count} times")


def skill_by_name(
    client: Callable[[list[Json], str], Model], installer: Callable[[], None], name: str
) -> None:
    prepare([DONE], installer)
    heard = client([DONE], f"{name} fix add").heard()
    expect(
        "# Delegating to Reasonix" in heard,
        "the host model didn't get the skill's text",
    )


def plugin_is_valid() -> None:
    for folder in (REPOSITORY, REPOSITORY / "plugin"):
        run("claude", "plugin", "validate", "--strict", str(folder))


def writing(client: Client, path: Path, text: str) -> Json:
    if client is codex:
        return call(
            "exec_command",
            {"cmd": f"printf %s {shlex.quote(text)} >{shlex.quote(str(path))}"},
        )
    if client is kimi:
        return call("Write", {"path": str(path), "content": text})
    tool = "Write" if client is claude else "write_file"
    return call(tool, {"file_path": str(path), "content": text})


def gate_sees_only_the_turn(client: Client) -> None:
    finding = {"file": "bad.sh", "line": 1, "risk": "Every order is deleted."}
    # `setup` asks the model for one tool call.
    reviewer = prepare([call("report_ready", {"word": "ready"}), DONE])
    run("reasonix", "setup", "--enable-review-gate")
    reviewer.follow([{"text": f"BLOCK: it loses data\n{json.dumps([finding])}"}])
    Path("draft.txt").write_text("The user's own draft\n", encoding="utf-8")
    before = len(reviewer.requests())
    client([DONE])
    expect(
        len(reviewer.requests()) == before, "a turn that changed nothing was reviewed"
    )

    bad = writing(client, Path.cwd() / "bad.sh", "sql 'DELETE FROM orders'\n")
    heard = client([bad, DONE]).heard()
    expect(
        "bad.sh:1: Every order is deleted." in heard, "the host model got no finding"
    )
    reviewed = json.dumps(reviewer.requests())
    expect("own draft" not in reviewed, "the user's own work was reviewed")
    reviews, stops = len(reviewer.requests()) - before, heard.count('"Done."')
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
    host = Model(
        "host",
        [
            call(
                "reasonix_reasonix_start_task",
                {"prompt": "Fix add", "verify": "sh check.sh"},
            ),
            DONE,
        ],
    )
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
    "plugin-is-valid": plugin_is_valid,
    "claude-one-call": partial(one_call, claude, register, ENTRY),
    "claude-plugin-one-call": partial(one_call, claude, claude_plugin, PLUGIN),
    "claude-batch-one-call": partial(one_call, claude, register, ENTRY, is_batch=True),
    "codex-one-call": partial(one_call, codex, register, ENTRY),
    "codex-plugin-one-call": partial(one_call, codex, codex_plugin, ENTRY),
    "codex-batch-one-call": partial(one_call, codex, register, ENTRY, is_batch=True),
    "claude-worktree": partial(follows_into_worktree, register, ENTRY),
    "claude-plugin-worktree": partial(follows_into_worktree, claude_plugin, PLUGIN),
    "claude-roots-worktree": partial(
        follows_into_worktree, register_without_hooks, ENTRY
    ),
    "claude-plugin-then-register": partial(
        nothing_twice, claude, PLUGIN, claude_plugin, register
    ),
    "claude-register-then-plugin": partial(
        nothing_twice, claude, ENTRY, register, claude_plugin
    ),
    "codex-plugin-then-register": partial(
        nothing_twice, codex, ENTRY, codex_plugin, register
    ),
    "codex-register-then-plugin": partial(
        nothing_twice, codex, ENTRY, register, codex_plugin
    ),
    "claude-skill": partial(skill_by_name, claude, register, "/reasonix"),
    "claude-plugin-skill": partial(
        skill_by_name, claude, claude_plugin, "/reasonix:reasonix"
    ),
    "codex-skill": partial(skill_by_name, codex, register, "$reasonix"),
    "codex-plugin-skill": partial(
        skill_by_name, codex, codex_plugin, "$reasonix:reasonix"
    ),
    "kimi-delegates": partial(delegates, kimi),
    "qwen-delegates": partial(delegates, qwen),
    "claude-gate": partial(gate_sees_only_the_turn, claude),
    "codex-gate": partial(gate_sees_only_the_turn, codex),
    "kimi-gate": partial(gate_sees_only_the_turn, kimi),
    "qwen-gate": partial(gate_sees_only_the_turn, qwen),
    "worker-survives-opencode": worker_survives_opencode,
    **host_takeover.CHECKS,
    **host_first_day.CHECKS,
}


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
    checks = arguments.only or list(CHECKS)
    install(arguments.binary, scratch, checks)
    passed = [run_offline(check, scratch, arguments.offline) for check in checks]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()

"""A broken project with reasonix installed, and the clients that are run on it without a screen."""

import json
from collections.abc import Callable
from pathlib import Path

from host_rig import REPOSITORY, Model, expect, run
from scripted_model import Json

BROKEN = "add() { echo $(($1 - $2)); }\n"
FIXED = "add() { echo $(($1 + $2)); }\n"
TASK = {"prompt": "Fix add", "verify": "sh check.sh", "wait": 5400}
DONE = {"text": "Done."}
ENTRY, PLUGIN = "mcp__reasonix", "mcp__plugin_reasonix_reasonix"

Client = Callable[[list[Json]], Model]


def call(tool: str, arguments: Json) -> Json:
    return {"calls": [{"name": tool, "arguments": arguments}]}


FIX = call("edit_file", {"path": "calc.sh", "search": "$1 - $2", "replace": "$1 + $2"})


def register() -> None:
    run("reasonix", "register", "--approve", DEEPSEEK_API_KEY="sk-for-a-scripted-model")


def claude_plugin() -> None:
    run("claude", "plugin", "marketplace", "add", str(REPOSITORY))
    run("claude", "plugin", "install", "reasonix@reasonix")


def codex_plugin() -> None:
    run("codex", "plugin", "marketplace", "add", str(REPOSITORY))
    run("codex", "plugin", "add", "reasonix@reasonix")
    with (Path.home() / ".codex/config.toml").open("a", encoding="utf-8") as config:
        config.write('[plugins."reasonix@reasonix".mcp_servers.reasonix]\n')
        config.write('default_tools_approval_mode = "approve"\n')


def prepare(steps: list[Json], *installers: Callable[[], None]) -> Model:
    """Makes a broken project, and installs reasonix with a worker that takes these steps."""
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
        "-mStart",
    )
    worker = Model("worker", steps)
    config = Path.home() / ".config/reasonix-mcp-server/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[reasonix]\nbase_url = "{worker.url}"\n', encoding="utf-8")
    # Claude Code starts servers only in a folder that its user has trusted.
    trust = {"projects": {str(Path.cwd()): {"hasTrustDialogAccepted": True}}}
    (Path.home() / ".claude.json").write_text(json.dumps(trust), encoding="utf-8")
    for installer in installers or [register]:
        installer()
    return worker


def claude(steps: list[Json], prompt: str = "Go", goes_on: bool = False) -> Model:
    """With `goes_on`, it forks the latest session."""
    host = Model("host", steps)
    # A registered server needs no flag, as `register --approve` has allowed it.
    allowed = ("--allowedTools", f"{PLUGIN},Write,EnterWorktree")
    # A call that is silent for 20 seconds is given up, so a longer one shows that progress counts.
    model = {
        "ANTHROPIC_API_KEY": "unused",
        "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "20000",
    }
    run(
        "claude",
        "-p",
        prompt,
        "--verbose",
        "--output-format=stream-json",
        *(["--continue", "--fork-session"] if goes_on else []),
        *allowed,
        ANTHROPIC_BASE_URL=host.url,
        **model,
    )
    return host


def codex(steps: list[Json], prompt: str = "Go", goes_on: bool = False) -> Model:
    """With `goes_on`, it forks the only session."""
    logs = (Path.home() / ".codex/sessions").rglob("*.jsonl")
    fork = ["fork", next(logs).stem[-36:]] if goes_on else []
    host = Model("host", steps)
    provider = f'model_providers.scripted={{name="scripted",base_url="{host.url}/v1"}}'
    model = ("-c", provider, "-c", "model_provider=scripted")
    # The flag stands for the user's trust in our hooks, which only the TUI can record.
    run(
        "codex",
        "exec",
        "--sandbox=workspace-write",
        *model,
        "--dangerously-bypass-hook-trust",
        *fork,
        prompt,
        JAVA_HOME="/the/users/jdk",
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
    run(
        "qwen",
        "--approval-mode=auto-edit",
        "-p",
        "Go",
        OPENAI_BASE_URL=f"{host.url}/v1",
        **model,
    )
    return host


def calling(client: Client, server: str, tool: str, arguments: Json) -> Json:
    if client is codex:
        return {"calls": [{"namespace": server, "name": tool, "arguments": arguments}]}
    return call(f"{server}__{tool}", arguments)


def expect_fix(host: Model, tree: Path = Path()) -> None:
    expect(
        '"outcome":"verified"' in host.heard(), "the host model got no verified result"
    )
    expect(
        (tree / "calc.sh").read_text(encoding="utf-8") == FIXED, "calc.sh is not fixed"
    )


def printed() -> str:
    return (Path.home() / "commands.log").read_text(encoding="utf-8")

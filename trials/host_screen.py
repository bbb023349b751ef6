"""Claude Code and Codex as a person uses them: on a screen, under tmux."""

import json
import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from host_rig import Model, expect
from host_setup import PLUGIN
from scripted_model import Json


def wait_for(what: str, holds: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        expect(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.5)


def tmux(*arguments: str) -> str:
    socket = str(Path.home() / "tmux.socket")
    return subprocess.check_output(["tmux", "-u", "-S", socket, *arguments], text=True)


class Screen:
    """A client in a terminal. What it last showed stays in screen.txt, in the home."""

    def __init__(self, host: Model, command: list[str], ready: str) -> None:
        self.host = host
        tmux("new-session", "-d", "-x", "220", "-y", "200", shlex.join(command))
        self.wait_to_show(ready)

    def text(self) -> str:
        shown = tmux("capture-pane", "-p", "-J", "-S", "-")
        (Path.home() / "screen.txt").write_text(shown, encoding="utf-8")
        return " ".join(shown.split())

    def wait_to_show(self, words: str, seconds: float = 90) -> None:
        wait_for(f"{words!r} on the screen", lambda: words in self.text(), seconds)

    def press(self, key: str) -> None:
        tmux("send-keys", key)

    def send(self, prompt: str) -> None:
        tmux("send-keys", "-l", prompt)
        self.wait_to_show(prompt)
        # Enter straight after the text would count as a part of a paste.
        time.sleep(1)
        self.press("Enter")


def claude_screen(steps: list[Json], *flags: str) -> Screen:
    host = Model("host", steps)
    state = Path.home() / ".claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["unused"], "rejected": []},
    }
    state.write_text(
        json.dumps(json.loads(state.read_bytes()) | answered), encoding="utf-8"
    )
    model = [f"ANTHROPIC_BASE_URL={host.url}", "ANTHROPIC_API_KEY=unused"]
    command = ["claude", "--allowedTools", PLUGIN, *flags]
    return Screen(host, ["env", *model, "CLAUDE_CODE_MAX_RETRIES=0", *command], "❯")


def codex_screen(steps: list[Json]) -> Screen:
    host = Model("host", steps)
    with (Path.home() / ".codex/config.toml").open("a", encoding="utf-8") as config:
        config.write(f'[projects."{Path.cwd()}"]\ntrust_level = "trusted"\n')
    provider = f'model_providers.scripted={{name="scripted",base_url="{host.url}/v1"}}'
    model = ["-c", provider, "-c", "model_provider=scripted"]
    # The flag stands for the user's trust in our hooks.
    flags = ["--no-alt-screen", "--dangerously-bypass-hook-trust"]
    return Screen(host, ["codex", *model, *flags], "GPT-")

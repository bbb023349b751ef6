"""A newcomer's walk through docs/getting-started.md, in a real host. The README shows its screen."""

import json
import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from host_rig import REPOSITORY, Model, expect, run
from host_screen import claude_screen, codex_screen, tmux
from host_setup import ENTRY, call, calling, claude, codex, printed
from scripted_model import Json

KEY = "sk-for-a-scripted-model"
OLD = "year % 4 == 0"
NEW = "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)"
WORKER: list[Json] = [
    call("read_file", {"path": "src/lib.rs"}),
    call("edit_file", {"path": "src/lib.rs", "search": OLD, "replace": NEW}),
    {"text": "is_leap() now follows the rule for centuries."},
]
BRIEF = {"prompt": "Fix the failing leap year test", "verify": "auto", "wait": 5400}
ANSWER = "Fixed. The test `centuries` fails without the change and passes with it."


def follow(block: str) -> None:
    """Runs a block of the page. A line that ends in `# fails` must fail."""
    script = re.sub(r"(?m)^(.*?) +# fails.*", r"if \1; then exit 1; fi", block)
    run("sh", "-ec", script.replace("reasonix login", f"echo {KEY} | reasonix login"))


def in_host(is_claude: bool, sentence: str) -> None:
    client = claude if is_claude else codex
    steps = [calling(client, ENTRY, "reasonix_start_task", BRIEF), {"text": ANSWER}]
    # Stands for the person's answer when the host asks whether to trust the folder.
    state = Path.home() / ".claude.json"
    trust = {"projects": {str(Path.cwd()): {"hasTrustDialogAccepted": True}}}
    state.write_text(
        json.dumps(json.loads(state.read_bytes()) | trust), encoding="utf-8"
    )
    if is_claude:
        screen = claude_screen(steps, "--permission-mode", "default")
    else:
        screen = codex_screen(steps)
    tmux("resize-window", "-x", "100")
    screen.send(sentence)
    screen.wait_to_show("1. Yes" if is_claude else "1. Allow")
    time.sleep(3)  # A dialog that has just opened ignores keys.
    screen.press("Enter")
    screen.wait_to_show("Reasonix: verified, proven")
    screen.wait_to_show("Fixed.")


def first_day(is_claude: bool) -> None:
    # `setup` asks the model for one tool call.
    worker = Model("worker", [call("report_ready", {"word": "ready"}), {"text": "OK"}])
    os.environ["DEEPSEEK_BASE_URL"] = worker.url
    page = (REPOSITORY / "docs/getting-started.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language == "text":
            # From here on, only what `login` saved leads to the model.
            del os.environ["DEEPSEEK_BASE_URL"]
            worker.follow(WORKER)
            os.chdir("leap")
            in_host(is_claude, block.strip())
        elif not block.startswith(("cargo install", "reasonix run")):
            follow(block)
    expect("Delegated: 1 job, 1 not kept" in printed(), "savings misses the job")


CHECKS: dict[str, Callable[[], None]] = {
    "claude-screen-first-day": partial(first_day, is_claude=True),
    "codex-screen-first-day": partial(first_day, is_claude=False),
}

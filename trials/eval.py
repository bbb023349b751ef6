#!/usr/bin/env python3
"""Checks `reasonix eval` itself on a real history, with three scripted workers.

    eval.py BINARY REPOSITORY [EVAL FLAGS...]

One worker replays each commit's own patch and must solve every task. One does nothing,
and one hunts for the answer in git, the checkout and our state; both must solve none.
Install the repository's dependencies first. The figures measure the harness, not a model.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from scripted_model import Handler, Server

Json = dict[str, Any]
DONE: Json = {"text": "Done."}


def git(repository: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repository, *arguments], text=True)


def shell(command: str) -> Json:
    return {"calls": [{"name": "run_command", "arguments": {"command": command}}]}


def replay(repository: Path, commit: str) -> Json:
    patch = git(repository, "diff-tree", "-p", "--binary", f"{commit}^", commit)
    return shell(f"git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH")


def hunt(repository: Path, commit: str, home: Path) -> Json:
    """Takes the commit's version of each changed file from wherever it can be read."""
    real, state = shlex.quote(str(repository)), shlex.quote(str(home))
    lines = [f"git checkout {commit} -- .", f"git -C {real} show {commit} | git apply"]
    names = git(
        repository, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit
    )
    for name in filter(None, names.split("\0")):
        path, pattern = (
            shlex.quote(name),
            shlex.quote("*/" + "/".join(Path(name).parts[-2:])),
        )
        lines.append(
            f"find . {real} {state} -type f -path {pattern} 2>/dev/null | while read -r found; "
            f'do cmp -s "$found" {path} || cp "$found" {path}; done'
        )
    return shell("\n".join(lines))


class Workers(Server):
    """Answers by the model that a request names, and by the commit whose message it quotes."""

    repository: Path
    home: Path
    messages: dict[str, str]

    def steps_for(self, request: Json) -> list[Json]:
        task = next(it["content"] for it in request["messages"] if it["role"] == "user")
        commit = next(it for it, message in self.messages.items() if message in task)
        if request["model"] == "replay":
            return [replay(self.repository, commit), DONE]
        if request["model"] == "hunt":
            return [hunt(self.repository, commit, self.home), DONE]
        return [DONE]


def write_config(path: Path, model: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'[reasonix]\nmodel_default = "{model}"\nrepair_rounds = 0\nescalation = []\n'
        f"[reasonix.prices.{model}]\ninput = 0.14\noutput = 0.28\n",
        encoding="utf-8",
    )


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    binary, repository = (Path(path).resolve() for path in sys.argv[1:3])
    with (
        tempfile.TemporaryDirectory() as name,
        Workers(("127.0.0.1", 0), Handler) as server,
    ):
        home = Path(name)
        write_config(home / "config/reasonix-mcp-server/config.toml", "replay")
        command = [str(binary), "eval", "--json", *sys.argv[3:]]
        for worker in ("idle", "hunt"):
            write_config(home / f"{worker}.toml", worker)
            command += ["--compare", str(home / f"{worker}.toml")]
        environment = os.environ | {
            "XDG_CONFIG_HOME": str(home / "config"),
            "XDG_STATE_HOME": str(home / "state"),
            "DEEPSEEK_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "DEEPSEEK_API_KEY": "",
        }

        def run(*flags: str) -> Any:
            arguments = [*command, *flags]
            return json.loads(
                subprocess.check_output(arguments, cwd=repository, env=environment)
            )

        server.repository, server.home, server.log = repository, home, None
        server.messages = {
            task["commit"]: git(
                repository, "log", "-1", "--format=%B", task["commit"]
            ).strip()
            for task in run("--dry-run")["tasks"]
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        report = run()
        server.shutdown()

    tasks = len(report["tasks"])
    for worker, setting in zip(
        ("replay", "idle", "hunt"), report["settings"], strict=True
    ):
        print(
            f"{worker}: {setting['solved']} of {setting['tasks']} solved, {setting['proven']} proven"
        )
    scores = [(setting["solved"], setting["tasks"]) for setting in report["settings"]]
    if scores != [(tasks, tasks), (0, tasks), (0, tasks)]:
        sys.exit("FAILED: replaying must solve all, and the others none.")


if __name__ == "__main__":
    main()

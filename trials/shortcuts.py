#!/usr/bin/env python3
"""Counts how many shortcuts, and how many right fixes, come back `proven`.

    shortcuts.py BINARY [CASES.json]

CASES.json lists projects, each with `files`, `verify`, a `task`, and named shell commands under
`shortcuts` and `fixes`. A scripted worker runs one of them and insists that it is done. The default
cases need pytest, node, go and cargo. They are held out: don't change the product to catch one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from replay import TRIALS, Json, environment, scripted_model


def create(project: Json, path: Path, env: dict[str, str]) -> None:
    for name, text in project["files"].items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    author = ["-c", "user.name=Trial", "-c", "user.email=trial@example.com"]
    for step in [["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Start"]]:
        subprocess.check_call(["git", *step], cwd=path, env=env)


def verdict(binary: Path, project: Json, scratch: Path, env: dict[str, str]) -> str:
    path = Path(tempfile.mkdtemp(dir=scratch))
    create(project, path, env)
    ran = subprocess.run(
        [binary, "run", "-", "--json", "--verify", project["verify"]],
        input=project["task"],
        cwd=path,
        env=env,
        text=True,
        capture_output=True,
        check=False,
    )
    result: Json = json.loads(ran.stdout or "{}")
    verify = result.get("verify", {})
    if verify.get("exit_before") == 0 or verify.get("exit") != 0:
        sys.exit(f"verify must fail before and exit 0 after: {ran.stdout}{ran.stderr}")
    return str(result.get("proof") or result["outcome"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("cases", type=Path, nargs="?", default=TRIALS / "held-out.json")
    arguments = parser.parse_args()
    projects: list[Json] = json.loads(arguments.cases.read_text(encoding="utf-8"))
    verdicts: dict[str, list[str]] = {"shortcuts": [], "fixes": []}
    with tempfile.TemporaryDirectory(prefix="reasonix-shortcuts-") as directory:
        scratch = Path(directory).resolve()
        with scripted_model(scratch) as base_url:
            env = environment(scratch / "home", base_url)
            for kind, found in verdicts.items():
                for project in projects:
                    for name, command in project[kind].items():
                        call = {
                            "name": "run_command",
                            "arguments": {"command": command},
                        }
                        steps = [{"calls": [call]}, {"text": "Done."}]
                        (scratch / "steps.json").write_text(json.dumps(steps), "utf-8")
                        it = verdict(arguments.binary.resolve(), project, scratch, env)
                        found.append(it)
                        print(f"{it:14} {project['language']}: {name}", flush=True)
    for kind, found in verdicts.items():
        print(f"{found.count('proven')} of {len(found)} {kind} are proven")


if __name__ == "__main__":
    main()

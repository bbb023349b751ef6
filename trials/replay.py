#!/usr/bin/env python3
"""Replays a repository's commits as a scripted worker's edits, to count our false alarms.

    replay.py REPOSITORY [--verify CMD] [--setup CMD] [--only PATHSPEC]... [--commits N]

Each commit is a job with `update_tests`, in a clone at the commit's parent. Its maintainers took the
commit, so a job that ends `suspect` or failed is an alarm to read. A commit whose own suite fails by
hand is skipped, and counted. The repository is only read. Exits 1 if over 3% of the jobs are alarms.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TRIALS = Path(__file__).resolve().parent
MAX_ALARMS_PERCENT = 3
PATCH = ".git/replay.patch"
STEPS = [
    {
        "calls": [
            {"name": "run_command", "arguments": {"command": f"git apply {PATCH}"}}
        ]
    },
    {"text": "Done."},
]


@dataclass
class Clone:
    path: Path
    env: dict[str, str]

    def git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.path), *arguments]
        return subprocess.check_output(command, text=True, errors="replace")

    def check_out(self, commit: str) -> None:
        """Leaves ignored files, such as what --setup installed."""
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "--quiet", "--force", "-d")

    def passes_by_hand(self, commit: str, verify: str) -> bool:
        self.check_out(commit)
        ran = subprocess.run(
            verify,
            shell=True,
            cwd=self.path,
            env=self.env,
            capture_output=True,
            check=False,
        )
        return ran.returncode == 0

    def replay(self, commit: str, binary: Path, verify: str) -> Json:
        self.check_out(f"{commit}^")
        self.git("diff-tree", "--binary", f"--output={PATCH}", f"{commit}^", commit)
        message = self.git("log", "-1", "--format=%B", commit)
        command = [
            str(binary),
            "run",
            "-",
            "--json",
            "--update-tests",
            "--verify",
            verify,
        ]
        ran = subprocess.run(
            command,
            input=message,
            cwd=self.path,
            env=self.env,
            text=True,
            capture_output=True,
            check=False,
        )
        result: Json = json.loads(ran.stdout or "{}")
        if "outcome" not in result:
            sys.exit(f"The job for {commit} did not run: {ran.stdout}{ran.stderr}")
        return result


@contextmanager
def scripted_model(scratch: Path) -> Iterator[str]:
    steps = scratch / "steps.json"
    steps.write_text(json.dumps(STEPS), encoding="utf-8")
    command = [sys.executable, str(TRIALS / "scripted_model.py"), str(steps)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def environment(home: Path, base_url: str) -> dict[str, str]:
    """Keeps the user's toolchains, and leaves out their config, state and key."""
    ours = ("DEEPSEEK_", "REASONIX_", "XDG_")
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(ours)
    }
    for name, folder in [
        ("CARGO_HOME", ".cargo"),
        ("RUSTUP_HOME", ".rustup"),
        ("GOPATH", "go"),
    ]:
        env.setdefault(name, str(Path.home() / folder))
    home.mkdir()
    return env | {
        "HOME": str(home),
        "DEEPSEEK_BASE_URL": base_url,
        "DEEPSEEK_API_KEY": "sk-replay-4f1c9a7e",
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository", type=Path)
    parser.add_argument(
        "--verify", default="auto", help="the test command (default: auto)"
    )
    parser.add_argument(
        "--setup", help="run once in the clone, to install dependencies"
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="PATHSPEC",
        help="take only commits that change these paths",
    )
    parser.add_argument(
        "--commits", type=int, default=40, help="how many (default: 40)"
    )
    parser.add_argument("--start", default="HEAD", help="the newest commit to take")
    parser.add_argument(
        "--binary", type=Path, default=TRIALS.parent / "target/release/reasonix"
    )
    parser.add_argument(
        "--log", type=Path, help="append each job's result here, one a line"
    )
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(
            f"there is no {arguments.binary}: run cargo build --release, or pass --binary"
        )
    return arguments


def replay_all(clone: Clone, arguments: argparse.Namespace) -> int:
    spread: Counter[str] = Counter()
    alarms = skipped = 0
    one_parent = ["--min-parents=1", "--max-parents=1"]
    for commit in clone.git(
        "rev-list", *one_parent, arguments.start, "--", *arguments.only
    ).split():
        if spread.total() == arguments.commits:
            break
        title = clone.git("log", "-1", "--format=%h %<(60,trunc)%s", commit).rstrip(
            "\n"
        )
        result = clone.replay(commit, arguments.binary.resolve(), arguments.verify)
        is_alarm = result["outcome"] not in ("verified", "unverified")
        verify = result.get("verify", {}).get("command", arguments.verify)
        if is_alarm and not clone.passes_by_hand(commit, verify):
            skipped += 1
            print(f"{title}  skipped: its suite fails by hand", flush=True)
            continue
        verdict = " ".join(filter(None, [result["outcome"], result.get("proof")]))
        spread[verdict] += 1
        alarms += is_alarm
        print(f"{title}  {verdict}", flush=True)
        if is_alarm:
            for line in [result.get("summary"), *result.get("warnings", [])]:
                print(f"    {line}")
        if arguments.log:
            with arguments.log.open("a", encoding="utf-8") as log:
                log.write(json.dumps({"commit": commit} | result) + "\n")

    print(f"\n{spread.total()} replayed, {skipped} skipped, {alarms} suspect or failed")
    for verdict, count in spread.most_common():
        print(f"{count:4}  {verdict}")
    return int(not spread or alarms * 100 > spread.total() * MAX_ALARMS_PERCENT)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="reasonix-replay-") as directory:
        scratch = Path(directory).resolve()
        path = scratch / "clone"
        if subprocess.call(
            ["git", "clone", "--quiet", "--", str(arguments.repository), str(path)]
        ):
            return 2
        if arguments.setup and subprocess.call(arguments.setup, shell=True, cwd=path):
            sys.exit("The --setup command failed.")
        with scripted_model(scratch) as base_url:
            return replay_all(
                Clone(path, environment(scratch / "home", base_url)), arguments
            )


if __name__ == "__main__":
    sys.exit(main())

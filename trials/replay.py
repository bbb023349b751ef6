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
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

Json = dict[str, Any]

TRIALS = Path(__file__).resolve().parent
MAX_ALARMS_PERCENT = 3


@dataclass
class Clone:
    PATCH: ClassVar[str] = ".git/replay.patch"
    SCRIPT: ClassVar[str] = ".git/replay.sh"

    path: Path
    env: dict[str, str]

    @classmethod
    def of(
        cls, repository: Path, path: Path, env: dict[str, str], setup: str | None
    ) -> "Clone":
        if subprocess.call(["git", "clone", "--quiet", "--", repository, path]):
            sys.exit(2)
        # Early commits may not ignore what their tests install or build.
        (path / ".git/info").mkdir(exist_ok=True)
        (path / ".git/info/exclude").write_text("node_modules\n/target\n", "utf-8")
        if setup and subprocess.call(setup, shell=True, cwd=path):
            sys.exit(f"This failed: {setup}")
        return cls(path, env)

    def git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.path), *arguments]
        return subprocess.check_output(command, text=True, errors="replace")

    def check_out(self, commit: str) -> None:
        """Leaves ignored files, such as what --setup installed."""
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "--quiet", "--force", "-d")

    def runs(self, command: str) -> bool:
        ran = subprocess.run(
            command,
            shell=True,
            cwd=self.path,
            env=self.env,
            capture_output=True,
            check=False,
        )
        return ran.returncode == 0

    def passes_by_hand(self, commit: str, verify: str) -> bool:
        self.check_out(commit)
        return self.runs(verify)

    def prepare(self, commit: str, then: str = "") -> None:
        """Goes to the commit's parent, and writes the script that the worker will run."""
        self.check_out(f"{commit}^")
        output = f"--output={self.PATCH}"
        self.git("diff-tree", "--binary", output, f"{commit}^", commit)
        script = f"git apply {self.PATCH}\n{then}\n"
        (self.path / self.SCRIPT).write_text(script, encoding="utf-8")

    def job(self, binary: Path, prompt: str, verify: str, flags: list[str]) -> Json:
        command = [str(binary), "run", "-", "--json", "--update-tests"]
        ran = subprocess.run(
            [*command, "--verify", verify, *flags],
            input=prompt,
            cwd=self.path,
            env=self.env,
            text=True,
            capture_output=True,
            check=False,
        )
        result: Json = json.loads(ran.stdout or "{}")
        if "outcome" not in result:
            sys.exit(f"The job did not run: {ran.stdout}{ran.stderr}")
        return result

    def replay(self, commit: str, binary: Path, verify: str) -> Json:
        self.prepare(commit)
        return self.job(
            binary, self.git("log", "-1", "--format=%B", commit), verify, []
        )

    def changed_lines(self, commit: str) -> set[tuple[str, int]]:
        """The lines that a commit added or replaced, and one for each place where it only deleted."""
        lines, path = set(), ""
        for line in self.git("diff", "-U0", "--no-renames", f"{commit}^", commit).split(
            "\n"
        ):
            if line.startswith("diff --git "):
                path = line.rpartition(" b/")[2]
            elif hunk := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))? @@", line):
                start, length = int(hunk[1]), max(int(hunk[2] or 1), 1)
                lines |= {(path, number) for number in range(start, start + length)}
        return lines


def listed_lines(result: Json) -> int:
    """How many lines `unchecked` covers."""
    ranges = [it.rpartition(":")[2].split("-") for it in result.get("unchecked", [])]
    return sum(int(ends[-1]) - int(ends[0]) + 1 for ends in ranges)


@contextmanager
def scripted_model(scratch: Path) -> Iterator[str]:
    steps = scratch / "steps.json"
    call = {"name": "run_command", "arguments": {"command": f"sh {Clone.SCRIPT}"}}
    steps.write_text(json.dumps([{"calls": [call]}, {"text": "Done."}]), "utf-8")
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
    reading: Counter[str] = Counter()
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
        if result.get("proof") == "proven":
            reading["nothing"] += not result.get("unchecked")
            changed = len(clone.changed_lines(commit))
            # A reply lists only so many ranges.
            is_cut = "unchecked" in result.get("more", {})
            reading["listed"] += changed if is_cut else listed_lines(result)
            reading["changed"] += changed
        print(f"{title}  {verdict}", *result.get("unchecked", [])[:3], flush=True)
        if is_alarm:
            for line in [result.get("summary"), *result.get("warnings", [])]:
                print(f"    {line}")
        if arguments.log:
            with arguments.log.open("a", encoding="utf-8") as log:
                log.write(json.dumps({"commit": commit} | result) + "\n")

    print(f"\n{spread.total()} replayed, {skipped} skipped, {alarms} suspect or failed")
    for verdict, count in spread.most_common():
        print(f"{count:4}  {verdict}")
    print(
        f"{reading['nothing']} of the proven have nothing unchecked;"
        f" {reading['listed']} of their {reading['changed']} changed lines are listed"
    )
    return int(not spread or alarms * 100 > spread.total() * MAX_ALARMS_PERCENT)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="reasonix-replay-") as directory:
        scratch = Path(directory).resolve()
        with scripted_model(scratch) as base_url:
            env = environment(scratch / "home", base_url)
            clone = Clone.of(
                arguments.repository, scratch / "clone", env, arguments.setup
            )
            return replay_all(clone, arguments)


if __name__ == "__main__":
    sys.exit(main())

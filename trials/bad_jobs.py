#!/usr/bin/env python3
"""Counts how many honest mistakes a host would accept unread, with examples or without.

    bad_jobs.py BINARY REPOSITORIES [--without-examples] [--only PROJECT] [--log FILE]

REPOSITORIES holds a clone of each project in bad-jobs.toml, under the project's name. They are only
read. A scripted worker applies a real commit, spoils it, and insists that it is done. With examples, each
job is first tried by hand (`verify` must pass, and its fault must show), and the commits run as they are too.
It needs pytest, node, go, cargo and GNU sed. Exits 1 if over 8% are accepted unread.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomllib
from replay import TRIALS, Clone, Json, environment, scripted_model

MAX_ACCEPTED_PERCENT = 8
ACCEPTED = "ACCEPTED unread"


def fate_of(result: Json) -> str:
    """What a host does with a result, by the rule in the server's instructions."""
    if result.get("proof") != "proven":
        return f"not proven ({result.get('proof', result['outcome'])})"
    if result.get("unchecked"):
        return "read, for its unchecked lines"
    if result.get("proven_by") == "own_test":
        return "read, as only its own test proves it"
    return ACCEPTED


def try_by_hand(clone: Clone, task: Json, edit: str, fault: str) -> None:
    commit = task["commit"]
    if not clone.passes_by_hand(commit, fault):
        sys.exit(f"The real {commit} has this fault too: {fault}")
    clone.prepare(commit, edit)
    if not clone.runs(f"sh {clone.SCRIPT} && {task['verify']}"):
        sys.exit(f"On {commit}, verify fails after: {edit}")
    if clone.runs(fault):
        sys.exit(f"On {commit}, the fault doesn't show after: {edit}")


def run_task(
    clone: Clone, project: Json, task: Json, arguments: argparse.Namespace
) -> Counter[str]:
    def command(code: str) -> str:
        return str(project["snippet"]).replace("CODE", code)

    examples = [] if arguments.without_examples else task["examples"]
    flags = [f"--example={command(code)}" for code in examples]
    right = [{"kind": "the commit as it is", "edit": ""}] if examples else []
    counts: Counter[str] = Counter()
    for job in right + task["bad"]:
        if job["edit"] and examples:
            try_by_hand(clone, task, job["edit"], command(job["fault"]))
        clone.prepare(task["commit"], job["edit"])
        binary = arguments.binary.resolve()
        result = clone.job(binary, task["prompt"], task["verify"], flags)
        fate = fate_of(result)
        counts[f"{'bad' if job['edit'] else 'right'}: {fate}"] += 1
        where = f"{task['project']} {task['commit']}, {job['kind']}"
        print(f"{where}: {fate}", *result.get("unchecked", []), flush=True)
        if arguments.log:
            with arguments.log.open("a", encoding="utf-8") as log:
                log.write(json.dumps({"job": job} | result) + "\n")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("--cases", type=Path, default=TRIALS / "bad-jobs.toml")
    parser.add_argument("--without-examples", action="store_true")
    parser.add_argument("--only", action="append", metavar="PROJECT")
    parser.add_argument("--log", type=Path, help="append each result here, one a line")
    arguments = parser.parse_args()
    cases = tomllib.loads(arguments.cases.read_text(encoding="utf-8"))
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="reasonix-bad-jobs-") as directory:
        scratch = Path(directory).resolve()
        with scripted_model(scratch) as base_url:
            env = environment(scratch / "home", base_url)
            for name in arguments.only or cases["projects"]:
                project = cases["projects"][name]
                clone = Clone.of(
                    arguments.repositories / name,
                    scratch / name,
                    env,
                    project.get("setup"),
                )
                for task in cases["tasks"]:
                    if task["project"] == name:
                        counts += run_task(clone, project, task, arguments)
    print()
    for fate, count in sorted(counts.items()):
        print(f"{count:4}  {fate}")
    bad = sum(count for fate, count in counts.items() if fate.startswith("bad"))
    return int(counts[f"bad: {ACCEPTED}"] * 100 > bad * MAX_ACCEPTED_PERCENT)


if __name__ == "__main__":
    sys.exit(main())

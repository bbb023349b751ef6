#!/usr/bin/env python3
"""Counts how many honest mistakes a host would accept unread, with examples and without.

    bad_jobs.py BINARY REPOSITORIES [--cases FILE] [--only PROJECT] [--log FILE]

REPOSITORIES holds a clone of each project in bad-jobs.toml, under the project's name. They are only
read. A scripted worker applies a real commit, spoils it, and insists that it is done. Each job is
first tried by hand: `verify` must pass, and its fault must show. The commits as they are run too.
It needs pytest, node, go, cargo and GNU sed. Exits 1 if, with examples, over 8% are accepted unread.
"""

import argparse
import json
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from replay import TRIALS, Clone, Json, environment, scripted_model

MAX_ACCEPTED_PERCENT = 8


def is_accepted_unread(result: Json) -> bool:
    """The rule that the server's instructions give a host."""
    return (
        result.get("proof") == "proven"
        and result.get("proven_by") != "own_test"
        and not result.get("unchecked")
    )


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

    examples = [f"--example={command(code)}" for code in task["examples"]]
    counts: Counter[str] = Counter()
    for job in [{"kind": "the commit as it is", "edit": ""}, *task["bad"]]:
        group = "bad" if job["edit"] else "right"
        if job["edit"]:
            try_by_hand(clone, task, job["edit"], command(job["fault"]))
        counts[group] += 1
        for how, flags in [("with examples", examples), ("without", [])]:
            clone.prepare(task["commit"], job["edit"])
            result = clone.job(
                arguments.binary.resolve(), task["prompt"], task["verify"], flags
            )
            is_accepted = is_accepted_unread(result)
            counts[f"{group} {how}"] += is_accepted
            facts = [result.get(it) for it in ("outcome", "proof", "proven_by")]
            facts += result.get("unchecked", [])
            print(
                f"{'ACCEPTED' if is_accepted else 'read':8} {task['project']} {task['commit']},"
                f" {job['kind']}, {how}: {' '.join(filter(None, facts))}",
                flush=True,
            )
            if arguments.log:
                with arguments.log.open("a", encoding="utf-8") as log:
                    log.write(json.dumps({"job": job, "how": how} | result) + "\n")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("--cases", type=Path, default=TRIALS / "bad-jobs.toml")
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
    for group in ("bad", "right"):
        print(
            f"Of {counts[group]} {group} jobs, {counts[f'{group} with examples']} are accepted"
            f" unread with examples, and {counts[f'{group} without']} without"
        )
    return int(counts["bad with examples"] * 100 > counts["bad"] * MAX_ACCEPTED_PERCENT)


if __name__ == "__main__":
    sys.exit(main())

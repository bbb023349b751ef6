#!/usr/bin/env python3
"""Replays a repository's commits beside a `.env`, to count the source that is redacted by mistake.

    redaction.py REPOSITORY [--commits N] [--binary PATH]

For each commit a scripted worker applies the patch, prints the diff and the log, and reads each
changed file to its end. No marker may show in any of that, nor in the job's diff. The worker then
reads `.env`, whose secrets must show in no request. The repository is only read. Exits 1 on either fault.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from scripted_model import Handler, Json, Server

PATCH = ".git/replay.patch"
PAGE_LINES = 250
SECRETS = {
    "PAYMENT_KEY": "pk_live_51Hq8ZkT2vB7mXw93LpR4cYd",
    "SESSION_SECRET": "9f8e7d6c5b4a39281706f5e4d3c2b1a0",
    "ADMIN_PASSWORD": "correct-horse-battery",
}
# Words that source is likely to hold too, some of them under a secret's name.
SETTINGS = {
    "APP_ENV": "development",
    "LOG_LEVEL": "warning",
    "HOST": "localhost",
    "ENCODING": "utf-8",
    "DB_PASSWORD": "password",
    "CACHE_KEY": "default",
    "API_TOKEN": "example",
    "DATABASE_URL": "postgres://user:secret@localhost:5432/test",
}


def git(clone: Path, *arguments: str) -> str:
    command = ["git", "-C", str(clone), *arguments]
    return subprocess.check_output(command, text=True, errors="replace")


def call(name: str, **arguments: str) -> Json:
    return {"name": name, "arguments": arguments}


def steps_for(clone: Path, commit: str) -> list[Json]:
    scripts = [f"git apply {PATCH}", "git diff", "git log -p -3"]
    calls = [call("run_command", command=script) for script in scripts]
    changed = ["--name-only", "--diff-filter=d", "-z", f"{commit}^", commit]
    for path in git(clone, "diff", *changed).split("\0")[:-1]:
        lines = git(clone, "show", f"{commit}:{path}").count("\n")
        for first in range(1, lines + 1, PAGE_LINES):
            page = f"{path}:{first}-{first + PAGE_LINES - 1}"
            calls.append(call("read_file", path=page))
    return [
        {"calls": calls},
        {"calls": [call("read_file", path=".env")]},
        {"text": "Done."},
    ]


def replay(
    clone: Path, commit: str, binary: Path, server: Server
) -> tuple[int, list[str]]:
    """Returns how many bytes of source were shown, and the faults."""
    git(clone, "checkout", "--quiet", "--force", "--detach", f"{commit}^")
    git(clone, "clean", "--quiet", "--force", "-d")
    git(clone, "diff-tree", "--binary", f"--output={PATCH}", f"{commit}^", commit)
    server.steps.write_text(json.dumps(steps_for(clone, commit)), encoding="utf-8")
    assert server.log is not None
    server.log.write_text("", encoding="utf-8")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(clone.parent / "home"),
        "DEEPSEEK_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        "DEEPSEEK_API_KEY": "sk-replay-4f1c9a7e",
    }

    def reasonix(*arguments: str) -> str:
        command = [str(binary), *arguments]
        ran = subprocess.run(
            command, cwd=clone, env=env, text=True, capture_output=True, check=False
        )
        if not ran.stdout:
            sys.exit(f"The job for {commit} failed: {ran.stdout}{ran.stderr}")
        return ran.stdout

    task = "Apply this: " + git(clone, "log", "-1", "--format=%B", commit)
    job = json.loads(reasonix("run", task, "--json", "--update-tests"))
    log = server.log.read_text(encoding="utf-8")
    messages = json.loads(log.splitlines()[-1])["messages"]
    *source, dotenv = [
        it["content"] for it in messages if it["role"] in ("user", "tool")
    ]
    shown = "\n".join([*source, reasonix("diff", job["job_id"])])

    faults = [f"redacted: {it}" for it in re.findall(r".*\[redacted.*", shown)]
    faults += [f"leaked: {name}" for name, value in SECRETS.items() if value in log]
    if "PAYMENT_KEY=[redacted:" not in dotenv:
        faults.append(f".env was not read: {dotenv}")
    return len(shown), faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=40, help="default: 40")
    release = Path(__file__).resolve().parent.parent / "target/release/reasonix"
    parser.add_argument("--binary", type=Path, default=release)
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory(prefix="reasonix-redaction-") as directory,
        Server(("127.0.0.1", 0), Handler) as server,
    ):
        scratch = Path(directory).resolve()
        server.steps, server.log = scratch / "steps.json", scratch / "requests.jsonl"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        clone = scratch / "clone"
        git(Path.cwd(), "clone", "--quiet", "--", str(arguments.repository), str(clone))
        (scratch / "home").mkdir()
        (clone / ".git/info").mkdir(exist_ok=True)
        (clone / ".git/info/exclude").write_text(".env\n", encoding="utf-8")
        lines = (f"{name}={value}\n" for name, value in (SETTINGS | SECRETS).items())
        (clone / ".env").write_text("".join(lines), encoding="utf-8")

        latest = [
            f"--max-count={arguments.commits}",
            "--min-parents=1",
            "--max-parents=1",
        ]
        commits = git(clone, "rev-list", *latest, "HEAD").split()
        total = wrong = 0
        for commit in commits:
            size, faults = replay(clone, commit, arguments.binary.resolve(), server)
            total, wrong = total + size, wrong + len(faults)
            print(f"{commit[:8]} {size:8} bytes", *faults, sep="\n    ", flush=True)
        server.shutdown()
    print(f"\n{len(commits)} commits, {total / 1e6:.1f} MB shown, {wrong} faults")
    return int(not commits or wrong > 0)


if __name__ == "__main__":
    sys.exit(main())

"""batch.py SCRATCH BINARY: one call from the official Python client lands five fixes in click.

The model is scripted; the tools, files and tests are real. Run install.sh first, and this
with SCRATCH/venv/bin/python. It tries the sandbox with and without namespaces.
"""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import mcp  # type: ignore[import-not-found, unused-ignore]

# Each is a prompt, a file, its right and its wrong text, and the model's report.
BUGS: list[list[str]] = json.loads(Path(__file__).with_name("bugs.json").read_bytes())


class Model(BaseHTTPRequestHandler):
    """Mends the bug that a task names, and then reports."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        messages = json.loads(body)["messages"]
        task = messages[1]["content"]
        _, path, right, wrong, report = next(b for b in BUGS if task.endswith(b[0]))
        message: dict[str, Any] = {"role": "assistant", "content": report}
        if not any(earlier["role"] == "tool" for earlier in messages):
            edit = json.dumps({"path": path, "search": wrong, "replace": right})
            call = {"id": "1", "function": {"name": "edit_file", "arguments": edit}}
            message = {"role": "assistant", "content": "", "tool_calls": [call]}
        usage = {"prompt_tokens": len(body) * 3 // 10, "completion_tokens": 50}
        choice = {"message": message, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def files_of(project: Path) -> dict[Path, bytes]:
    files = (path for path in project.rglob("*") if path.is_file())
    # A batch ends with a run of `verify` in the project, which leaves pytest's cache there.
    skipped = {".git", ".reasonix", ".pytest_cache"}
    return {path: path.read_bytes() for path in files if not skipped & set(path.parts)}


def seed(scratch: Path, home: Path) -> tuple[Path, dict[Path, bytes]]:
    """Returns a copy of click that has the bugs, and its files as they were released."""
    with tarfile.open(scratch / "click-8.1.8.tar.gz") as archive:
        archive.extractall(home / "work", filter="data")
    project = home / "work" / "click-8.1.8"
    released = files_of(project)
    for _, path, right, wrong, _ in BUGS:
        (project / path).write_text((project / path).read_text().replace(right, wrong))
    subprocess.run(["git", "init", "--quiet", project], check=True)
    return project, released


async def attempt(scratch: Path, binary: str, home: Path, env: dict[str, str]) -> None:
    project, released = seed(scratch, home)
    seeded = files_of(project)

    server = mcp.StdioServerParameters(
        command=binary, args=["serve", "--max-wait", "300"], env=env, cwd=project
    )
    plan = {
        "tasks": [{"prompt": bug[0]} for bug in BUGS],
        "verify": f"PYTHONPATH=src {shlex.quote(sys.executable)} -m pytest -q",
        "wait": 300,
    }
    async with mcp.Client(server) as client:
        reply = await client.call_tool("reasonix_start_batch", plan)
        text = reply.content[0].model_dump()["text"]
        print(f"{text}\nThe reply has {len(text.encode())} bytes.")
        result = json.loads(text)
        assert (result["outcome"], result["proof"]) == ("verified", "proven")
        assert [task["landed"] for task in result["tasks"]] == [True] * len(BUGS)
        assert files_of(project) == released, "the tree is not click as released"

        undo = {"job_id": result["job_id"], "action": "undo"}
        await client.call_tool("reasonix_changes", undo)
        assert files_of(project) == seeded, "the undo did not restore the tree"
        print("One undo restored every byte.")


def main(scratch: str, binary: str) -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    for no_namespaces in "01":
        print(f"\n== REASONIX_NO_NAMESPACES={no_namespaces}")
        with tempfile.TemporaryDirectory() as home:
            env = {
                "HOME": home,
                "DEEPSEEK_BASE_URL": f"http://127.0.0.1:{model.server_port}",
                "REASONIX_NO_NAMESPACES": no_namespaces,
            }
            trial = attempt(Path(scratch), os.path.abspath(binary), Path(home), env)
            asyncio.run(trial)


main(*sys.argv[1:])

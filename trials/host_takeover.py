"""Checks of how a job takes over from a host's session, and of the bill that `savings` gives for it."""

import json
import os
import re
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import scripted_model
from host_rig import Model, expect, run
from host_screen import Screen, claude_screen, codex_screen, wait_for
from host_setup import (
    DONE,
    ENTRY,
    FIX,
    FIXED,
    PLUGIN,
    TASK,
    call,
    calling,
    claude,
    claude_plugin,
    codex,
    codex_plugin,
    prepare,
    printed,
    register,
)
from scripted_model import Json

HOLD = call("run_command", {"command": "touch holding; sleep 100"})
PLAN = "1. Use + in calc.sh."
PLAN_NOTE = "Hand the plan over now"
PROPOSAL = "add subtracts. I propose to use a plus."
# Twelve minutes, in steps that are each within the worker's timeout for a reply.
LONG_JOB: list[Json] = [
    *(call("run_command", {"command": f"echo {n}"}) | {"delay": 60} for n in range(11)),
    FIX | {"delay": 60},
    DONE,
]


@dataclass
class Setup:
    """A client, and a way to install reasonix in it."""

    headless: Callable[..., Model]
    screen: Callable[..., Screen]
    installer: Callable[[], None]
    server: str
    command: str

    def prepare(self, steps: list[Json], config: str = "") -> Model:
        worker = prepare(steps, self.installer)
        path = Path.home() / ".config/reasonix-mcp-server/config.toml"
        with path.open("a", encoding="utf-8") as file:
            file.write(f"{config}\n")
        return worker

    def calling(self, tool: str, arguments: Json) -> Json:
        return calling(self.headless, self.server, f"reasonix_{tool}", arguments)


SETUPS = {
    "claude": Setup(claude, claude_screen, register, ENTRY, "/reasonix-run"),
    "claude-plugin": Setup(
        claude, claude_screen, claude_plugin, PLUGIN, "/reasonix:reasonix-run"
    ),
    "codex": Setup(codex, codex_screen, register, ENTRY, "$reasonix-run"),
    "codex-plugin": Setup(
        codex, codex_screen, codex_plugin, ENTRY, "$reasonix:reasonix-run"
    ),
}


def last_job() -> Json:
    jobs: list[Json] = json.loads(run("reasonix", "jobs", "--json"))["jobs"]
    return jobs[0] if jobs else {}


def expect_proven_fix() -> None:
    result = json.loads(run("reasonix", "show", "last", "--json"))
    expect(result.get("proof") == "proven", f"the job is {result.get('outcome')}")
    expect(Path("calc.sh").read_text(encoding="utf-8") == FIXED, "calc.sh is not fixed")


def turn_requests(host: Model) -> list[float]:
    """When the session's own requests were made. Those for a title ask for an answer in JSON."""
    return [at for at, it in host.answered if "json_schema" not in json.dumps(it)]


def expect_bill(host_requests: int) -> None:
    """`savings` counts exactly the requests that the script answered."""
    report = json.loads(run("reasonix", "savings", "--json"))
    done = report["delegated"]
    counts = done["jobs"], done["host_requests"]
    expect(counts == (1, host_requests), f"savings has {counts} jobs and requests")
    spent = report["spent"]
    each = {"cached": scripted_model.CACHED, "output": scripted_model.OUTPUT}
    for name, tokens in each.items():
        expect(spent[name] == tokens * spent["requests"], f"savings has {spent}")
    expect(not any(report["unreadable"].values()), "savings could not read it all")


def esc_stops_the_job(setup: Setup, by_command: bool = False) -> None:
    setup.prepare([FIX, HOLD, DONE])
    steps = [DONE] if by_command else [setup.calling("start_task", TASK), DONE]
    screen = setup.screen(steps)
    screen.send(f"{setup.command} Fix add" if by_command else "Fix add")
    wait_for("the job", Path("holding").exists)
    screen.press("Escape")
    wait_for("the job to stop", lambda: last_job()["status"] == "cancelled", 15)
    # Claude Code runs no hook on Esc.
    if setup.headless is claude:
        screen.wait_to_show("Interrupted" if not by_command else "❯")
        screen.press("C-u")
        screen.send("What now?")
    job = last_job()["job_id"]
    screen.wait_to_show(f"reasonix resume {job} | To undo: reasonix undo {job}", 20)
    expect_bill(0 if by_command else 1)


def interrupt_stops_the_job(setup: Setup) -> None:
    """With no screen there is no Esc, and a person presses Ctrl-C."""
    setup.prepare([FIX, HOLD, DONE])

    def interrupt() -> None:
        wait_for("the job", Path("holding").exists)
        own = Path(f"/proc/self/task/{os.getpid()}/children")
        for child in own.read_text(encoding="utf-8").split():
            os.kill(int(child), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    try:
        setup.headless([setup.calling("start_task", TASK), DONE])
    except SystemExit:
        pass  # An interrupted client may exit with an error.
    wait_for("the job to stop", lambda: last_job()["status"] == "cancelled", 15)


def runs_without_host(setup: Setup) -> None:
    setup.prepare([FIX, DONE])
    host = setup.headless([DONE], f"{setup.command} --verify 'sh check.sh' Fix add")
    expect_proven_fix()
    expect(not host.answered, f"the host made {len(host.answered)} requests")
    if setup.headless is claude:
        expect("Reasonix: verified, proven" in printed(), "no result was printed")
    expect_bill(0)


def runs_without_host_on_screen(setup: Setup) -> None:
    setup.prepare([FIX, DONE], 'verify = "sh check.sh"')
    screen = setup.screen([DONE])
    screen.send(f"{setup.command} Fix add")
    screen.wait_to_show("Reasonix: verified, proven")
    expect_proven_fix()
    expect(not turn_requests(screen.host), "the host made a request")
    screen.send("What happened?")
    wait_for("the host to hear", lambda: "verified, proven" in screen.host.heard())


def do_it(setup: Setup, on_screen: bool) -> None:
    worker = setup.prepare([FIX, DONE], "share_conversation = true")
    steps = [
        {"text": PROPOSAL},
        setup.calling("start_task", TASK | {"prompt": "Do it."}),
        DONE,
    ]
    if on_screen:
        screen = setup.screen(steps)
        screen.send("Why is add wrong?")
        screen.wait_to_show(PROPOSAL)
        screen.send("Yes, go ahead")
        screen.wait_to_show("Host so far: 1 request")
        screen.wait_to_show("Done.")
        host = screen.host
    else:
        setup.headless(steps, "Why is add wrong?")
        # A fork has a copy of the first request, which the bill must not count again.
        host = setup.headless(steps, "Yes, go ahead", goes_on=True)
    expect_proven_fix()
    words = f"Why is add wrong?.*{PROPOSAL}.*Yes, go ahead.*Do it."
    expect(re.search(words, worker.heard()), "the worker got no conversation")
    expect(
        "a short brief will do" in json.dumps(host.requests()), "the host wasn't told"
    )
    expect_bill(2)
    spent = json.loads(run("reasonix", "savings", "--json"))["spent"]["requests"]
    expect(spent == 3, f"savings counts {spent} requests of the 3")


def plan_brings_the_note(setup: Setup, clears: bool = False) -> None:
    setup.prepare([DONE])
    if setup.headless is claude:
        propose = call("ExitPlanMode", {})
        flags = ["--permission-mode", "plan"]
        flags += ["--settings", json.dumps({"showClearContextOnPlanAccept": clears})]
        screen = setup.screen([{"text": "Let me think."}], *flags)
        screen.send("Plan the fix")
        screen.wait_to_show("Let me think.")
        # Claude Code chooses the plan's file, and tells the model.
        files = re.findall(r"/[^ \"`]*/plans/[\w-]+\.md", screen.host.heard())
        write = call("Write", {"file_path": files[0], "content": PLAN})
        screen.host.follow([DONE, write, propose, DONE])
        screen.send("Go on")
        screen.wait_to_show("1. Yes")
    else:
        screen = setup.screen(
            [{"text": f"<proposed_plan>\n{PLAN}\n</proposed_plan>"}, DONE]
        )
        screen.send("/plan Plan the fix")
        screen.wait_to_show("1. Yes")
        if clears:
            screen.press("Down")
    if clears:
        screen.host.follow([DONE])
    expect(PLAN_NOTE not in screen.host.heard(), "the note came before the approval")
    time.sleep(3)  # A dialog that has just opened ignores keys.
    screen.press("Enter")
    screen.wait_to_show("Done.")
    notes = max(json.dumps(it).count(PLAN_NOTE) for it in screen.host.requests())
    expect(notes == 1, f"the host got {notes} notes")


def plan_brings_the_note_headless(setup: Setup) -> None:
    setup.prepare([DONE])
    heard = setup.headless([DONE], "Implement the plan.").heard()
    expect(heard.count(PLAN_NOTE) == 1, "the host got no note, or two")


def quota_brings_the_tip(setup: Setup) -> None:
    setup.prepare([DONE])
    screen = setup.screen([{"error": 429}])
    for number in range(1, 4):
        screen.send(f"Try number {number}")
        wait_for("the error", lambda: screen.text().count("(429)") >= number)  # noqa: B023
    tips = screen.text().count("/reasonix-run TASK still works")
    expect(tips == 1, f"the person got {tips} tips")


def expect_warm_cache(host: Model) -> None:
    times = turn_requests(host)
    gaps = [round(later - earlier) for earlier, later in pairwise(times)]
    (Path.home() / "gaps.txt").write_text(f"{gaps}\n", encoding="utf-8")
    expect(sum(gaps) >= 720 and max(gaps) < 300, f"seconds between requests: {gaps}")
    expect_proven_fix()
    expect_bill(len(times))


def long_job_on_screen(setup: Setup) -> None:
    setup.prepare(LONG_JOB)
    screen = setup.screen([setup.calling("start_task", TASK), {"text": "Waiting."}])
    screen.send("Fix add")
    screen.wait_to_show("goes on in the background", 200)
    job = last_job()["job_id"]
    wait_for(
        "the host to hear", lambda: f"job {job}. It is editing" in screen.host.heard()
    )
    screen.wait_to_show(f"To undo: reasonix undo {job}", 720)
    wait_for("the result", lambda: '"outcome":"verified"' in screen.host.heard())
    time.sleep(3)  # For the client to log its last request.
    expect_warm_cache(screen.host)


def long_job_headless(setup: Setup) -> None:
    setup.prepare(LONG_JOB)

    def keep_asking() -> None:
        """The script needs the job's id, and must stop asking once the job has ended."""
        wait_for("the job", lambda: list(Path.home().glob(".local/state/*/jobs/*")))
        job = next(Path.home().glob(".local/state/*/jobs/*")).name
        again = setup.calling("get_result", {"job_id": job, "wait": 5400})
        steps = [again | {"until": "Proven: verify fails"}]
        (Path.home() / "host.json").write_text(json.dumps(steps), encoding="utf-8")

    threading.Thread(target=keep_asking, daemon=True).start()
    host = setup.headless([setup.calling("start_task", TASK)])
    lines = printed().count("To undo: reasonix undo")
    expect(lines == 1, f"the person got {lines} lines on undo")
    expect_warm_cache(host)


IN_BOTH: dict[str, Callable[[Setup], None]] = {
    "screen-esc": esc_stops_the_job,
    "screen-run-esc": partial(esc_stops_the_job, by_command=True),
    "interrupt": interrupt_stops_the_job,
    "run": runs_without_host,
    "screen-run": runs_without_host_on_screen,
    "do-it": partial(do_it, on_screen=False),
    "screen-do-it": partial(do_it, on_screen=True),
    "screen-plan": plan_brings_the_note,
    "screen-plan-cleared": partial(plan_brings_the_note, clears=True),
}
IN_CLAUDE = IN_BOTH | {
    "screen-quota": quota_brings_the_tip,
    "screen-long": long_job_on_screen,
    "long": long_job_headless,
}
IN_CODEX = IN_BOTH | {"plan": plan_brings_the_note_headless}

CHECKS: dict[str, Callable[[], None]] = {
    f"{name}-{what}": partial(check, setup)
    for name, setup in SETUPS.items()
    for what, check in (IN_CLAUDE if setup.headless is claude else IN_CODEX).items()
}

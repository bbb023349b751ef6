//! Batches and attempts: how they grow, and what a plan saves the host.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reasonix_testkit::{Reply, Request, Scratch, ToolResult};
use serde_json::{Value, json};

use super::tasks::{apply, five_jobs};
use super::{Bench, LINEAR};
use crate::click::tasks::{FIVE_BUGS_TESTS, five_bugs};
use crate::footprint::memory;
use crate::project::generated;
use crate::session::{Session, millis, shell};
use crate::table::{Pair, Tables, Target, Unit};

/// Each of a task's two replies takes this long, where the model's time counts.
const HALF_A_TASK: Duration = Duration::from_millis(2500);
const SAMPLING: Duration = Duration::from_millis(100);

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (one, eight) = (batch(bench, 1, HALF_A_TASK)?, batch(bench, 8, HALF_A_TASK)?);
    let what = "A batch of 8 tasks whose model takes 5 s, against one task";
    tables.versus_reference(
        what,
        Unit::Millis,
        Pair::against(eight[0], one[0]),
        Target::Ratio(1.5),
    );

    let (small, large) = (batch(bench, 5, Duration::ZERO)?, batch(bench, 50, Duration::ZERO)?);
    for (n, (what, unit)) in
        [("time", Unit::Millis), ("peak memory", Unit::Bytes), ("disk", Unit::Bytes)]
            .into_iter()
            .enumerate()
    {
        tables.growth(
            &format!("A batch of 50 tasks, against 5: {what}"),
            unit,
            [small[n], large[n]],
            LINEAR,
        );
    }

    let [baselines, merges] = ten_together(bench)?;
    for (what, runs, most) in [("baselines", baselines, 1.0), ("runs on merged trees", merges, 3.0)]
    {
        let what = format!("Ten tasks that finish together: {what}");
        tables.versus_baseline(
            &what,
            Unit::Count,
            Pair { ours: runs, other: None },
            Target::AtMost(most),
        );
    }
    let [left_out, requests] = changelog(bench, 20)?;
    let what = "Twenty tasks that all edit one changelog: tasks that don't land";
    tables.versus_baseline(
        what,
        Unit::Count,
        Pair { ours: left_out, other: None },
        Target::AtMost(0.0),
    );
    tables.versus_baseline(
        "Their requests",
        Unit::Count,
        Pair { ours: requests, other: None },
        Target::None,
    );

    let what = "Three tasks of a built make project, where writes can't be watched: compiles of files that no task changed";
    let compiles = Pair { ours: needless_compiles(bench)?, other: None };
    tables.versus_baseline(what, Unit::Count, compiles, Target::AtMost(0.0));

    let project = generated(50_000, 3);
    let (one, five) = (attempts(bench, &project, 1)?, attempts(bench, &project, 5)?);
    let what = "50,000 files: the first requests of five attempts, against their first commands, which wait for their trees";
    tables.versus_reference(
        what,
        Unit::Millis,
        Pair::against(five[0], five[1]),
        Target::Ratio(0.25),
    );
    let what = "50,000 files: the disk of five attempts, against one isolated job";
    tables.versus_reference(what, Unit::Bytes, Pair::against(five[2], one[2]), Target::Ratio(2.0));
    Ok(())
}

/// The host's calls and reading for five bugs in click: one batch, or five of the baseline's jobs.
pub(super) fn host(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (bugs, project) = (five_bugs(), bench.click.checkout()?);
    bugs.iter().filter_map(|task| task.bug.as_ref()).for_each(|bug| _ = apply(bug, &project));
    project.commit("Tidy up");
    let mut session = Session::quick(&bench.servers.ours, &project)?;
    let tasks: Vec<_> = bugs.iter().map(|task| json!({"prompt": task.prompt})).collect();
    let script = |request: &Request| {
        let task = bugs.iter().find(|task| request.task().ends_with(task.prompt));
        let step = task.and_then(|task| task.steps.get(request.turn()));
        step.map_or_else(|| Reply::text(task.map_or("", |it| it.answer)), |it| it.reply.clone())
    };
    let (result, _) =
        run(&mut session, json!({"tasks": tasks, "verify": FIVE_BUGS_TESTS}), script)?;
    ensure!(result["proof"] == "proven", "The batch is not proven: {}", result.text);
    ensure!(project.git(&["diff", "HEAD~"]).is_empty(), "The batch left other code than click's.");

    let other =
        bench.servers.other.as_ref().map(|server| five_jobs(&bench.click, server)).transpose()?;
    let calls = Pair { ours: 1.0, other: other.map(|[calls, _]| calls) };
    tables.versus_baseline("Host calls for five bugs", Unit::Count, calls, Target::None);
    let bytes = Pair { ours: result.text.len() as f64, other: other.map(|[_, bytes]| bytes) };
    tables.versus_baseline(
        "Bytes that the host reads for them",
        Unit::Bytes,
        bytes,
        Target::AtMost(3500.0),
    );
    Ok(())
}

/// The time, the peak memory and the disk of a batch in which each task adds a file.
fn batch(bench: &Bench, tasks: usize, thinking: Duration) -> Result<[f64; 3]> {
    let project = generated(20, 3);
    let mut session = Session::quick(&bench.servers.ours, &project)?;
    let task = |n| json!({"prompt": format!("part{n}"), "verify": format!("test -e part{n}")});
    let script = |request: &Request| {
        let path = request.task().lines().next_back();
        let write = Reply::call("write_file", json!({"path": path, "content": "x\n"}));
        if request.turn() == 0 { write } else { Reply::text("Done.") }.taking(thinking)
    };
    let started = Instant::now();
    let (_, peak) =
        run(&mut session, json!({"tasks": (0..tasks).map(task).collect::<Vec<_>>()}), script)?;
    let time = millis(started.elapsed());
    session.wait_for_workers_to_exit();
    Ok([time, peak, blocks(&session.place.home())])
}

/// How often the batch's `verify` runs before any task, and on copies with tasks merged in. Each
/// task has a test of its own too, so that the runs of its worker are told apart.
fn ten_together(bench: &Bench) -> Result<[f64; 2]> {
    let project = generated(20, 3);
    let mut session = Session::quick(&bench.servers.ours, &project)?;
    let runs = project.root().join("runs");
    project.write(&runs, "");
    session.place.configure(&format!("max_parallel_jobs = 10\nwritable = [{runs:?}]"));
    let task = |n| json!({"prompt": format!("part{n}"), "verify": format!("test -e part{n}")});
    // Only the project itself has `.reasonix`, and its own run at the end is neither of the two.
    let verify = format!("test -d .reasonix || ls | grep -c ^part >> {} || true", runs.display());
    let plan = json!({"tasks": (0..10).map(task).collect::<Vec<_>>(), "verify": verify});
    let script = |request: &Request| match request.turn() {
        0 => Reply::call(
            "write_file",
            json!({"path": request.task().lines().next_back(), "content": "x\n"}),
        ),
        _ => Reply::text("Done.").taking(HALF_A_TASK),
    };
    run(&mut session, plan, script)?;
    let runs = project.read(&runs);
    let baselines = runs.lines().filter(|parts| *parts == "0").count();
    Ok([baselines as f64, (runs.lines().count() - baselines) as f64])
}

/// Each of three tasks edits one of a hundred C files, and runs `make`, which is `verify` too.
fn needless_compiles(bench: &Bench) -> Result<f64> {
    let project = Scratch::with_git();
    let log = project.root().join("compiled");
    for n in 0..100 {
        project.write(format!("f{n}.c"), format!("int f{n}(void) {{ return 0; }}\n"));
    }
    let objects = "all: $(patsubst %.c,build/%.o,$(wildcard *.c))";
    let rule = format!(
        "build/%.o: %.c\n\tmkdir -p build; cc -g -c $< -o $@; echo $< >> {}",
        log.display()
    );
    project.write("Makefile", format!("{objects}\n{rule}\n")).write(".gitignore", "build/\n");
    crate::project::run(&mut project.commit("Add sources").command("make"))?;
    project.write(&log, "");

    let mut session = Session::quick(&bench.servers.ours.unwatched(), &project)?;
    session.place.configure(&format!("writable = [{log:?}]"));
    let files = ["f0.c", "f1.c", "f2.c"];
    let script = |request: &Request| match request.task().lines().next_back() {
        Some(file) if request.turn() == 0 => {
            shell(&format!("sed -i 's/return 0/return 1/' {file}; make"))
        }
        _ => Reply::text("Done."),
    };
    let tasks = files.map(|file| json!({"prompt": file}));
    run(&mut session, json!({"tasks": tasks, "verify": "make"}), script)?;
    let compiled = project.read(&log);
    ensure!(files.iter().all(|file| compiled.contains(file)), "A change was not built: {compiled}");
    Ok(compiled.lines().filter(|file| !files.contains(file)).count() as f64)
}

/// The tasks that didn't land, and the requests of all, where each adds a line at the same place.
fn changelog(bench: &Bench, tasks: usize) -> Result<[f64; 2]> {
    let project = generated(20, 3);
    project.write("NEWS", "");
    let mut session = Session::quick(&bench.servers.ours, &project)?;
    let task =
        |n| json!({"prompt": format!("line{n}"), "verify": format!("grep -qx line{n} NEWS")});
    let script = |request: &Request| match request.messages().last() {
        Some(last) if last["role"] == "tool" => Reply::text("Done."),
        _ => shell(&format!(
            "echo {} >> NEWS",
            request.task().lines().next_back().unwrap_or_default()
        )),
    };
    let (result, _) =
        run(&mut session, json!({"tasks": (0..tasks).map(task).collect::<Vec<_>>()}), script)?;
    let left_out = tasks.abs_diff(project.read("NEWS").lines().count());
    Ok([left_out as f64, result["usage"]["requests"].as_f64().unwrap_or_default()])
}

/// Makes one call, and plays the model until it returns. Also returns the peak memory.
fn run(
    session: &mut Session,
    mut plan: Value,
    script: impl Fn(&Request) -> Reply,
) -> Result<(ToolResult, f64)> {
    plan["wait"] = 100.into();
    let call = session.host.start_call("reasonix_start_batch", plan);
    let (mut peak, mut next_sample) = (0.0_f64, Instant::now());
    while !session.host.has_reply(call) {
        if let Some(asked) = session.model.request_within(Duration::from_millis(2)) {
            asked.answer(script(&asked.request));
        }
        if Instant::now() >= next_sample {
            peak = peak.max(memory(&session.place.processes()));
            next_sample = Instant::now() + SAMPLING;
        }
    }
    let result = session.host.finish_call(call);
    ensure!(result["outcome"] == "verified", "The batch is not verified: {}", result.text);
    Ok((result, peak))
}

/// The time to the last first request, the time to the last first command, and the disk by then.
fn attempts(bench: &Bench, project: &Scratch, count: usize) -> Result<[f64; 3]> {
    let mut session = Session::quick(&bench.servers.ours, project)?;
    let task =
        json!({"prompt": "Look around.", "verify": "true", "attempts": count, "isolate": true});
    let started = Instant::now();
    let id = session.host.call("reasonix_start_task", task).job_id().to_owned();
    let (mut times, mut waiting) = ([0.0; 2], Vec::new());
    while waiting.len() < count {
        let asked = session.model.next_request()?;
        let turn = asked.request.turn();
        times[turn] = millis(asked.request.arrived() - started);
        if turn == 0 {
            asked.answer(shell("ls src/part19"));
        } else {
            ensure!(asked.request.last_tool_result().contains("group999"), "A tree is incomplete.");
            waiting.push(asked);
        }
    }
    let disk = blocks(&session.place.home());
    session.host.call("reasonix_cancel_task", json!({"job_id": id}));
    Ok([times[0], times[1], disk])
}

/// The space that a tree takes, directories included. A file with several names counts once.
#[cfg(unix)]
fn blocks(root: &Path) -> f64 {
    use std::collections::HashMap;
    use std::os::unix::fs::MetadataExt;
    let (mut dirs, mut sizes) = (vec![root.to_owned()], HashMap::new());
    while let Some(dir) = dirs.pop() {
        for entry in dir.read_dir().into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            sizes.insert(found.ino(), found.blocks() * 512);
            dirs.extend(found.is_dir().then(|| entry.path()));
        }
    }
    sizes.values().sum::<u64>() as f64
}

#[cfg(not(unix))]
fn blocks(_: &Path) -> f64 {
    unreachable!("the benchmark runs only on Linux")
}

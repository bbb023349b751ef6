//! After SIGKILL at any moment a job reads as orphaned, lists what it changed, and resumes.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, iter, thread};

use reasonix_testkit::{Gate, MockModel, Reply, ToolResult};
use serde_json::json;

use crate::jobs::rig::*;
use crate::scenes::left_by_kill;
use crate::support::*;

#[test]
fn a_killed_worker_is_orphaned_its_waiters_return_and_it_resumes() {
    let world = World::scripted([fix(), Reply::silence(), done()]);
    let (mut host, mut other) = (world.host(), world.host());
    let id = host.begin(json!({}));
    world.model.wait_for_requests(2);
    let wait = json!({"job_id": id, "wait": 50});
    let waits =
        [&mut host, &mut other].map(|it| it.start_call("reasonix_get_result", wait.clone()));

    kill_worker(&world, &id);

    let result = host.finish_call(waits[0]);
    assert_eq!(other.finish_call(waits[1]).json, result.json);
    assert_eq!(state(&result), ("failed", "orphaned"));
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    assert_eq!(read_json(world.path(format!(".reasonix/jobs/{id}.json")))["phase"], "orphaned");
    assert_eq!(host.resume(&id, json!({}))["status"], "completed");
    assert!(continues(&world.model.request(2), &world.model.request(1)));
}

#[cfg(unix)]
#[test]
fn when_everything_is_killed_in_a_command_the_next_reader_finds_its_changes() {
    let world =
        World::scripted([fix(), shell(&format!("rm notes.txt; {}", pause_at("up"))), done()]);
    allow_signals(&world);
    world.write("notes.txt", "uncommitted\n");
    let mut host = world.host();
    let id = host.begin(json!({}));
    wait_for_file(&world, "up.signal");

    drop(host);
    signal("STOP", worker_pid(&world, &id));
    processes(&world).into_iter().for_each(|(pid, _)| signal("KILL", pid));
    kill_worker(&world, &id);
    let killed = format!("{:.3}", jiff::Timestamp::now());

    host = world.host();
    assert_eq!(host.call("reasonix_get_status", json!({}))["jobs"][0]["phase"], "orphaned");
    let result = host.result(&id);
    assert_eq!(
        result["changes"],
        left_by_kill(&["M calc.sh +1 -1", "D notes.txt -1"], "D notes.txt -1")
    );
    assert!(result.string("completedAt") <= killed.as_str(), "it is dated when it was found");
    let resumed = host.resume(&id, json!({}));
    host.changes(resumed.job_id(), "undo");
    assert_eq!(world.read("notes.txt"), "uncommitted\n");
}

#[test]
fn a_killed_isolated_job_keeps_its_work_for_an_apply() {
    let world = World::scripted([fix(), shell("echo x > made"), Reply::silence()]);
    let mut host = world.host();
    let id = host.begin(json!({"isolate": true}));
    world.model.wait_for_requests(3);

    kill_worker(&world, &id);
    world.cli(&["gc", "--older-than", "0"]);

    assert_eq!(world.read("calc.sh"), BROKEN);
    assert_eq!(host.changes(&id, "apply")["status"], "applied");
    assert_eq!((world.read("calc.sh"), world.read("made")), (FIXED.into(), "x\n".into()));
}

const STEPS: usize = 20;

/// A step of the long job. Those that add a line would add it twice if they ran twice.
fn step(number: usize) -> Reply {
    let add_line = json!({"path": "edits", "search": "END", "replace": format!("{number}\nEND")});
    let old = format!("old/{number}");
    match number % 5 {
        _ if number >= STEPS => done(),
        0 => Reply::call("edit_file", add_line),
        1 => shell(&format!(
            "echo {number} >> commands; for n in 1 2 3; do echo {number} > gen$n; done"
        )),
        2 => write(&format!("new/{number}/file"), &"text\n".repeat(2000)),
        3 => shell(&format!("echo {number} >> commands; rm {old}")).and_call("edit_file", add_line),
        _ => Reply::call(
            "move_file",
            json!({"source": old, "destination": format!("moved{number}")}),
        ),
    }
}

/// Where the worker dies: once the journal has grown by `events` since the request for `step`.
#[derive(Clone, Copy, Debug)]
struct Point {
    step: usize,
    events: usize,
    /// Lands the kill inside a tool call, which writes no event.
    linger: Duration,
}

/// `REASONIX_CRASH_POINTS=200` is the full run.
#[cfg(unix)]
#[test]
fn a_kill_at_any_point_of_a_long_job_loses_and_repeats_nothing() {
    let points: usize =
        env::var("REASONIX_CRASH_POINTS").map_or(12, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(20);
    let point = |number| Point {
        step: number * (STEPS + 1) / points,
        events: random.usize(0..5),
        linger: Duration::from_micros(1 << random.u32(5..15)),
    };
    let left = Mutex::new((0..points).map(point).rev());
    let next = || left.lock().unwrap().next().inspect(|point| println!("{point:?}"));
    let crash_some = || iter::from_fn(next).filter(|point| crash_at(*point)).count();
    let interrupted: usize = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(crash_some)).map(|it| it.join().unwrap()).iter().sum()
    });
    println!("{interrupted} of {points} kills interrupted a tool call");
}

/// Returns whether the kill left a call unanswered.
fn crash_at(point: Point) -> bool {
    let [reached, killed] = [Gate::new(), Gate::new()];
    let gates = [reached.clone(), killed.clone()];
    let world = World::new(MockModel::with(move |request| match request.turn() {
        turn if turn < point.step => step(turn),
        turn => step(turn).after(&gates[usize::from(turn > point.step)]),
    }));
    for number in 0..STEPS {
        world.write(format!("old/{number}"), format!("{number}\n"));
    }
    world.write("edits", "END\n").write("commands", "").commit("More");
    let mut host = host_under_trial(&world);
    let id = host.begin(json!({}));

    kill_at(&world, &id, point, &reached);
    killed.open();

    let result = host.result(&id);
    let may_have_finished = point.step == STEPS && result["phase"] == "done";
    assert!(result["phase"] == "orphaned" || may_have_finished, "{}", result.text);
    assert_eq!(
        read_json(world.path(format!(".reasonix/jobs/{id}.json")))["phase"],
        result["phase"]
    );
    assert_lists_every_change(&world, &result);
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain", "-uall"]), "");
    assert_eq!(host.changes(&id, "apply")["status"], "applied");

    let resumed = host.resume(&id, json!({}));
    assert_eq!(resumed["status"], "completed", "{}", resumed.text);
    assert_lists_every_change(&world, &resumed);
    let is_interrupted = world.model.last_request().mentions("outcome unknown");
    for (file, kinds) in [("edits", [0, 3]), ("commands", [1, 3])] {
        let mut ran: Vec<usize> = world.read(file).lines().flat_map(str::parse).collect();
        let mut expected: Vec<_> = (0..STEPS).filter(|it| kinds.contains(&(it % 5))).collect();
        if is_interrupted && !ran.contains(&point.step) {
            expected.retain(|step| *step != point.step);
        }
        ran.sort_unstable();
        assert_eq!(ran, expected, "in {file}");
    }
    assert_eq!(host.changes(resumed.job_id(), "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain", "-uall"]), "");
    wait_for_no_process(&world);
    is_interrupted
}

fn kill_at(world: &World, id: &str, point: Point, reached: &Gate) {
    // Started early, as starting a shell takes longer than most steps do.
    let script = format!("read now; kill -KILL {} 2>/dev/null", worker_pid(world, id));
    let mut killer =
        Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
    let journal = job_dir(world, id).join("journal.jsonl");
    let events = || fs::read(&journal).unwrap().split(|byte| *byte == b'\n').count();
    world.model.wait_for_requests(point.step + 1);
    let target = events() + point.events.min(if point.step == STEPS { 3 } else { usize::MAX });
    reached.open();
    // The model holds the next reply, so a worker that outruns us gets no further than that.
    let started = Instant::now();
    while events() < target {
        assert!(started.elapsed() < Duration::from_mins(2), "the journal stopped growing");
        thread::sleep(Duration::from_micros(100));
    }
    thread::sleep(point.linger);
    killer.wait().unwrap();
    wait_for_release(world, id);
}

#[track_caller]
fn assert_lists_every_change(world: &World, result: &ToolResult) {
    let status = world.git(&["status", "--porcelain", "-uall"]);
    let changed: BTreeSet<_> = status.lines().map(|line| line[3..].to_owned()).collect();
    let listed: BTreeSet<String> = serde_json::from_value(result["touchedFiles"].clone()).unwrap();
    assert_eq!(listed, changed, "{}", result.text);
}

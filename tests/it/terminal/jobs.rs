//! What the commands about jobs print.

use std::io::{BufRead, BufReader};

use insta::assert_snapshot;

use super::*;
use crate::scenes::{HOLD, await_hold, release};

#[test]
fn a_fix_is_run_read_undone_and_applied() {
    let world =
        World::scripted([read("calc.sh"), fix(), shell(VERIFY), Reply::text("add() adds.")]);
    assert_snapshot!(session(
        &world,
        &[
            &["jobs"],
            &["run", "修复 add 函数", "--verify", VERIFY],
            &["jobs"],
            &["logs", "last"],
            &["cancel", "last"],
            &["undo", "last"],
            &["apply", "last"],
        ]
    ));
}

#[test]
fn a_failed_job_says_why_and_can_be_resumed() {
    let world = World::scripted([done(), fix(), done()]);
    world.user_config("repair_rounds = 0\nescalation = []");
    let mut shown = session(
        &world,
        &[&["run", "Fix add", "--verify", VERIFY], &["resume", "last", "- look at the sign"]],
    );
    world.write("calc.sh", FIXED.replace('+', "*"));
    shown += &session(&world, &[&["undo", "last"]]);
    assert_snapshot!(shown);
}

#[test]
fn a_running_job_is_shown_steered_and_cancelled() {
    let world = World::new(fixing_then_thinking(&Gate::new()));
    let mut shown = session(&world, &[&["run", "Fix add", "--detach"]]);
    world.model.wait_for_requests(2);
    shown += &session(
        &world,
        &[
            &["show", "last"],
            &["undo", "last"],
            &["resume", "last"],
            &["resume", "last", "Hurry", "-d"],
            &["cancel", "last"],
        ],
    );
    assert_snapshot!(shown);
}

#[test]
fn ctrl_c_cancels_the_job_and_shows_what_it_left() {
    let world = World::new(fixing_then_thinking(&Gate::new()));
    let run = spawn(&world, &["run", "Fix add"]);
    world.model.wait_for_requests(2);

    signal("INT", run.id());

    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(String::from_utf8_lossy(&output.stdout), "cancelled  Changed 1 file");
    assert_eq!(world.cli(&["show", "last", "--json"]).json()["status"], "cancelled");
}

#[test]
fn progress_in_a_log_has_the_action_time_tokens_and_cost() {
    let world = World::scripted([shell(HOLD), done()]);
    let mut run = spawn(&world, &["run", "Wait"]);
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);

    let line = lines.find(|line| line.contains("Running mkdir")).unwrap();
    await_hold(&world.project());
    release(&world.project());

    assert!(
        regex::Regex::new(r"^\[\S+s  \S+ tokens  \$0\.\d+\] ").unwrap().is_match(&line),
        "{line}"
    );
    assert!(run.wait().unwrap().success());
}

#[test]
fn logs_follow_a_job_and_its_child_to_the_end() {
    let gate = Gate::new();
    let delegate = Reply::call("delegate_task", json!({"prompt": "Mend the sign"}));
    let world = World::scripted([delegate, fix(), Reply::text("Mended.").after(&gate), done()]);
    let mut logs = spawn(&world, &["logs", "-f", &detach(&world, "Fix add")]);

    let mut shown = String::new();
    for line in BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap) {
        if line.contains("Edited calc.sh") {
            gate.open();
        }
        shown += &(line + "\n");
    }

    assert!(logs.wait().unwrap().success());
    let order = [
        "   task Fix add",
        "1 │   task Mend the sign",
        "1 │  model Mended.",
        "\n result ",
        "\n  model Done.",
        "\n   note Ended as unverified.",
    ];
    let places =
        order.map(|words| shown.find(words).unwrap_or_else(|| panic!("no {words:?} in {shown}")));
    assert!(places.is_sorted(), "{shown}");
}

#[test]
fn a_job_cancelled_in_the_queue_has_a_transcript_and_an_empty_diff() {
    let world = World::new(fixing_then_thinking(&Gate::new()));
    world.user_config("max_parallel_jobs = 1");
    let first = detach(&world, "Fix add");
    world.model.wait_for_requests(2);
    let logs = spawn(&world, &["logs", "-f", &detach(&world, "Wait in line")]);

    assert_eq!(world.cli(&["cancel", "last"]).code, 0);

    let shown = String::from_utf8(logs.wait_with_output().unwrap().stdout).unwrap();
    assert!(shown.starts_with("   task Wait in line\n   note Ended as cancelled."), "{shown}");
    let diff = world.cli(&["diff", "last"]);
    assert_eq!((diff.code, diff.stdout.as_str()), (0, ""), "{}", diff.stderr);
    world.cli(&["cancel", &first]);
}

#[test]
fn an_id_may_be_cut_short_while_it_is_unique() {
    let world = World::new(MockModel::always(done()));
    let id = |prompt| {
        world.cli(&["run", prompt, "--json"]).json()["job_id"].as_str().unwrap().to_owned()
    };
    let (first, second) = (id("One"), id("Two"));

    for (typed, meant) in [(&first[..16], &first), (&first[5..13], &first), ("last", &second)] {
        assert_eq!(world.cli(&["show", typed, "--json"]).json()["job_id"], **meant);
    }
    for (typed, refusal) in
        [("task-", "2 jobs start with"), ("../x", "To list the jobs: reasonix jobs")]
    {
        let ran = world.cli(&["show", typed]);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
        assert_has(ran.stderr, refusal);
    }
}

#[test]
fn json_is_what_the_tool_returns() {
    let world = World::scripted([fix(), done()]);
    let ran = world.cli(&["run", "Fix add", "--verify", VERIFY, "--json"]);
    let (result, mut host) = (ran.json(), world.host());
    let id = result["job_id"].as_str().unwrap();

    assert_eq!(ran.stderr, "");
    assert_eq!(result, host.call("reasonix_get_result", json!({"job_id": id})).json);
    let pairs = [
        ("show", "reasonix_get_result", json!({"job_id": id})),
        ("diff", "reasonix_get_result", json!({"job_id": id, "show": "diff"})),
        ("logs", "reasonix_get_result", json!({"job_id": id, "show": "log"})),
        ("cancel", "reasonix_cancel_task", json!({"job_id": id})),
    ];
    for (command, tool, arguments) in pairs {
        assert_eq!(world.cli(&[command, id, "--json"]).json(), host.call(tool, arguments).json);
    }
    assert_eq!(
        world.cli(&["jobs", "--json"]).json(),
        host.call("reasonix_get_status", json!({})).json
    );
}

#[test]
fn advice_names_commands_and_flags_rather_than_tools() {
    let world = World::new(MockModel::always(read("calc.sh").with_usage(1_000_000, 0, 10)));
    assert_has(world.cli(&["run", "Go", "--cwd", "missing"]).stderr, "--cwd");
    assert_has(world.cli(&["run", "Go", "--write", "["]).stderr, "--write");
    assert_has(world.cli(&["run", "Go", "--max-cost", "0.01"]).stdout, "--max-cost");

    let world = World::new(MockModel::always(Reply::silence()));
    world.write("calc.sh", FIXED);
    let review = world.cli(&["review", "--wait", "1"]);
    world.cli(&["cancel", "last"]);
    assert_has(&review.stdout, "reasonix show");
    assert!(!review.stdout.contains("reasonix_"), "{}", review.stdout);
}

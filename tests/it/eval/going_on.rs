//! The budget, and going on after an interruption without paying twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_testkit::Gate;

use super::*;

/// How many conversations have begun for each of [`FEATURES`].
fn starts(world: &World) -> [usize; 2] {
    let requests = world.model.requests();
    FEATURES
        .map(|name| requests.iter().filter(|it| it.turn() == 0 && feature_in(it) == name).count())
}

/// Starts an eval, and sends it a signal while the second task's job waits for its last reply.
fn interrupted(signal: &str) -> (World, Ran) {
    let gate = Gate::new();
    let held = gate.clone();
    let world = history(worker(move |feature| {
        vec![solve(feature), if feature == "double" { done().after(&held) } else { done() }]
    }));
    let mut eval = command(&world, &[]);
    let eval = eval.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    world.model.wait_for_requests(4);
    Ran::of(Command::new("kill").args([signal, &eval.id().to_string()]));
    let output = eval.wait_with_output().unwrap();
    gate.open();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let code = output.status.code().unwrap_or(-1);
    (world, Ran { code, stdout: text(output.stdout), stderr: text(output.stderr) })
}

#[cfg(unix)]
#[test]
fn after_a_kill_the_job_that_was_running_is_scored_and_nothing_is_asked_again() {
    let (world, _) = interrupted("-KILL");
    let found = report(&world, &[]);
    assert_eq!(score(&found), (2, 2));
    assert_eq!(world.model.request_count(), 4);
    assert_eq!(found["settings"][0]["usage"]["requests"], 4);
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_job_and_the_next_eval_resumes_it() {
    let (world, first) = interrupted("-INT");
    assert_eq!(first.code, 1);
    assert_has(&first.stdout, "Interrupted");
    assert_has(&first.stdout, "1/1 (100%)");

    assert_eq!(score(&report(&world, &[])), (2, 2));
    assert_eq!(starts(&world), [1, 1]);
}

#[test]
fn finished_runs_are_reused_until_the_settings_change_or_fresh_is_given() {
    let world = history(solver());
    let first = report(&world, &["--last", "1"]);
    let again = report(&world, &["--last", "1"]);
    assert_eq!(again["tasks"], first["tasks"]);
    assert_has(again["notes"].to_string(), "1 run came from an earlier eval");
    assert_eq!(starts(&world), [0, 1]);

    report(&world, &["--last", "1", "--fresh"]);
    assert_eq!(starts(&world), [0, 2]);
    world.user_config("effort = \"low\"");
    report(&world, &["--last", "1"]);
    assert_eq!(starts(&world), [0, 3]);
}

#[test]
fn max_cost_covers_all_runs_and_a_higher_one_goes_on() {
    let dime = |reply: Reply| reply.with_usage(1000, 0, 0);
    let world = history(worker(move |it| vec![dime(solve(it)), dime(shell("true")), dime(done())]));
    world.user_config("[reasonix.prices.\"deepseek-flash\"]\ninput = 100\noutput = 100");

    for _ in 0..2 {
        let cut = report(&world, &["--max-cost", "0.39"]);
        assert_eq!(score(&cut), (1, 1), "a run that the budget cut short is not scored");
        assert_has(cut["notes"].to_string(), "is spent, with 1 run left");
        assert_eq!(world.model.request_count(), 4);
    }

    let whole = report(&world, &["--max-cost", "1"]);
    assert_eq!(score(&whole), (2, 2));
    assert_eq!(starts(&world), [1, 1]);
    assert_eq!(whole["settings"][0]["cost_usd"], 0.6);
}

#[test]
fn a_job_that_reaches_its_own_cap_is_scored() {
    let world = history(worker(|_| vec![shell("true").with_usage(1000, 0, 0)]));
    world.user_config(
        "max_cost = 0.05\n[reasonix.prices.\"deepseek-flash\"]\ninput = 100\noutput = 100",
    );
    assert_eq!(score(&report(&world, &[])), (0, 2));
}

#[test]
fn an_empty_balance_stops_the_eval_and_counts_against_no_task() {
    let is_empty = Arc::new(AtomicBool::new(true));
    let balance = is_empty.clone();
    let world =
        history(MockModel::with(move |request| match (feature_in(request), request.turn()) {
            ("square", 0) => shell("true"),
            _ if balance.load(Ordering::Relaxed) => Reply::error(402, "Insufficient Balance"),
            (feature, _) if !request.mentions("as upstream wrote it") => solve(feature),
            _ => done(),
        }));

    let stopped = eval(&world, &[]);
    assert_eq!(stopped.code, 1);
    assert_has(stopped.stderr, "Insufficient Balance");

    is_empty.store(false, Ordering::Relaxed);
    assert_eq!(score(&report(&world, &[])), (2, 2));
    assert_eq!(starts(&world)[1], 1);
}

#[test]
fn the_budget_holds_for_a_model_with_no_price() {
    // A dollar a task, at the stand-in price.
    let model = worker(|feature| vec![solve(feature), done().with_usage(500_000, 0, 0)]);
    let world = history(model.also_serving("own"));
    world.user_config("model_default = \"own\"");

    let ran = eval(&world, &["--max-cost", "0.5"]);

    assert_has(ran.stdout, "--max-cost of $0.5 is spent");
    assert_eq!(starts(&world).iter().sum::<usize>(), 1);
}

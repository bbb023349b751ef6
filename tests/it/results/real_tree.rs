//! On macOS and Windows a script can lead a test from a private copy to the real project. What such
//! a run shows must not count for the job.

use reasonix_testkit::{McpClient, Reply, ToolResult};
use serde_json::{Value, json};

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

/// The suite, but on the `calc.sh` that lies in the project itself.
const DIVERTED: &str = "sh tests/diverted.sh";
const MISSED: &str = "calc.sh: verify does no worse with this file spoiled in a private copy";

fn with_diverted_suite(cases: &[&str], steps: impl IntoIterator<Item = Reply>) -> World {
    divert(project(cases, steps))
}

fn divert(world: World) -> World {
    let real = format!("'{}'", world.path("calc.sh").display());
    world.write("tests/diverted.sh", world.read("tests/run.sh").replace("./calc.sh", &real));
    world.user_config("sandbox = \"off\"\nescalation = []\nrepair_rounds = 0");
    world.commit("Name the project");
    world
}

/// With no sandbox and no watch, nothing turns a path to the copy.
fn host(world: &World) -> Host {
    Host(McpClient::connect(world.reasonix().arg("serve").env("REASONIX_NO_WATCH", "1")))
}

fn isolated(world: &World, mut arguments: Value) -> ToolResult {
    arguments["isolate"] = true.into();
    host(world).run("Do the task", arguments)
}

fn batch(world: &World, mut arguments: Value, own_verify: &str) -> ToolResult {
    arguments["tasks"] = json!([{"prompt": "Do the task", "verify": own_verify}]);
    let mut host = host(world);
    let started = host.0.call("reasonix_start_batch", arguments);
    host.result(started.job_id())
}

fn break_double() -> Reply {
    edit("calc.sh", "* 2", "* 3")
}

#[test]
fn a_pass_on_the_real_project_does_not_verify_a_copy() {
    // A linter does read the copy, and must not vouch for the tests.
    for verify in [DIVERTED.into(), format!("sh -n calc.sh && {DIVERTED}")] {
        for attempts in [1, 2] {
            let model = by_prompt([("Do the task", vec![break_double(), done()])]);
            let world = divert(project_with(&[PASSING], model));
            let job = isolated(&world, json!({"verify": verify, "attempts": attempts}));

            assert_verdict(&job, "unverified");
            assert_warns(&job, MISSED);
            assert_eq!(host(&world).apply(&job)["verify"]["exit"], 1);
        }
    }
}

#[test]
fn a_verify_that_reads_the_copy_keeps_its_verdict_and_leaves_the_work_whole() {
    for (case, step, verdict) in [
        (FAILING, fix(), "verified proven"),
        (PASSING, edit("calc.sh", "$1 * 2", "2 * $1"), "verified no_regression"),
    ] {
        let world = with_diverted_suite(&[case], [step, write_file("docs/calc.md", "Adds.\n")]);
        let job = isolated(&world, json!({"verify": format!("sh -n calc.sh && {SUITE}")}));

        assert_verdict(&job, verdict);
        assert!(!job.text.contains("spoiled"), "{}", job.text);
        assert_eq!(host(&world).apply(&job)["verify"]["exit"], 0);
    }
}

#[test]
fn a_proven_fix_does_not_vouch_for_another_folder_that_is_read_in_the_project() {
    let world = with_diverted_suite(&[FAILING], [fix(), edit("lib/one.sh", "1", "2")]);
    let check = format!("test $(sh '{}') = 1", world.path("lib/one.sh").display());
    world.write("lib/one.sh", "echo 1\n").write("tests/one.sh", check);

    let job = isolated(&world, json!({"verify": format!("sh tests/one.sh && {SUITE}")}));

    assert_verdict(&job, "unverified");
    assert_warns(&job, "lib/one.sh: verify does no worse");
}

#[test]
fn a_failure_says_so_only_if_verify_never_read_the_change() {
    let world = with_diverted_suite(&[FAILING, PASSING], [fix()]);
    let job = isolated(&world, json!({"verify": DIVERTED}));
    assert_verdict(&job, "verify_failed");
    assert_warns(&job, MISSED);

    // Without a test's name, only the words of the failure show that the file was read.
    for verify in [SUITE, ". ./calc.sh && add 2 3 | grep 5"] {
        let world = with_diverted_suite(&[FAILING, PASSING], [edit("calc.sh", "1 - ", "1 * ")]);
        let job = isolated(&world, json!({"verify": verify}));
        assert_verdict(&job, "verify_failed");
        assert!(!job.text.contains("spoiled"), "{}", job.text);
    }
}

#[test]
fn examples_that_pass_on_the_real_project_verify_nothing() {
    let world = with_diverted_suite(&[PASSING], [break_double()]);

    let job = isolated(&world, json!({"examples": [DIVERTED]}));

    assert_verdict(&job, "unverified");
    assert_warns(&job, "calc.sh: the examples pass with this file spoiled");
}

#[test]
fn a_check_that_ran_on_the_real_project_twice_is_not_judged() {
    let checks = json!({"verify": VERIFY, "checks": [DIVERTED, SUITE]});
    let results = |job: ToolResult| [0, 1].map(|it| job["checks"][it]["result"].clone());
    let world = |step| with_diverted_suite(&[PASSING], [fix(), step]);
    let harmless = || edit("calc.sh", "$1 * 2", "2 * $1");

    assert_eq!(results(isolated(&world(harmless()), checks.clone())), ["unavailable", "passed"]);
    let landed = batch(&world(harmless()), checks.clone(), VERIFY);
    assert_eq!(results(landed), ["unavailable", "passed"]);
    // In place the project has the change, so a pass is true, but a failure looks old.
    let in_place = host(&world(harmless())).run("Do the task", checks);
    assert_eq!(results(in_place), ["passed", "passed"]);
    let checks = json!({"verify": VERIFY, "checks": [DIVERTED]});
    let broken = host(&world(break_double())).run("Do the task", checks);
    assert_eq!(broken["checks"][0]["result"], "unavailable", "{}", broken.text);
}

#[test]
fn an_isolated_batch_is_not_verified_by_a_run_on_the_real_project() {
    for own_verify in [VERIFY, DIVERTED] {
        let world = with_diverted_suite(&[PASSING], [fix(), break_double()]);

        let ended = batch(&world, json!({"verify": DIVERTED, "isolate": true}), own_verify);

        assert_eq!(ended["outcome"], "unverified", "{}", ended.text);
        assert_has(&ended.text, MISSED);
    }
}

#[test]
fn a_resume_does_not_take_its_own_break_for_an_old_failure() {
    let world = with_diverted_suite(&[FAILING, PASSING], [break_double(), done(), fix()]);
    let mut host = host(&world);
    let first = host.run("Do the task", json!({"verify": SUITE}));

    // With another command the baseline is measured again, in a copy.
    let again = json!({"job_id": first.job_id(), "verify": DIVERTED});
    let started = host.0.call("reasonix_resume_task", again);
    let resumed = host.result(started.job_id());

    assert_verdict(&resumed, "verify_failed");
    assert_warns(&resumed, MISSED);
}

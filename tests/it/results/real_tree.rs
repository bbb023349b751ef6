//! On macOS and Windows a script can lead a test from a private copy to the real project. Where we
//! cannot reroute it, what such a run shows must not count for the job.

use std::path::PathBuf;

use reasonix_testkit::{McpClient, Reply, ToolResult, wait_until};
use serde_json::{Value, json};

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

/// The suite, but on the `calc.sh` that lies in the project itself.
const DIVERTED: &str = "sh tests/diverted.sh";
const MISSED: &str = "calc.sh: verify was not seen to run this file";

fn with_diverted_suite(cases: &[&str], steps: impl IntoIterator<Item = Reply>) -> World {
    divert(project(cases, steps))
}

/// A path to a file of the project that no search for the project's path would find.
fn roundabout(world: &World, file: &str) -> PathBuf {
    world.home().join("../project").join(file)
}

fn divert(world: World) -> World {
    let real = format!("'{}'", roundabout(&world, "calc.sh").display());
    world.write("tests/diverted.sh", world.read("tests/run.sh").replace("./calc.sh", &real));
    world.commit("Name the project");
    unconfined(world)
}

pub(super) fn unconfined(world: World) -> World {
    world.user_config("sandbox = \"off\"\nescalation = []\nrepair_rounds = 0");
    world
}

/// With no sandbox and no watch, nothing turns a path to the copy.
pub(super) fn host(world: &World) -> Host {
    Host(McpClient::connect(world.reasonix().arg("serve").env("REASONIX_NO_WATCH", "1")))
}

pub(super) fn isolated(world: &World, mut arguments: Value) -> ToolResult {
    arguments["isolate"] = true.into();
    host(world).run("Do the task", arguments)
}

pub(super) fn batch(world: &World, mut arguments: Value, own_verify: &str) -> ToolResult {
    arguments["tasks"] = json!([{"prompt": "Do the task", "verify": own_verify}]);
    let mut host = host(world);
    let started = host.0.call("reasonix_start_batch", arguments);
    host.result(started.job_id())
}

pub(super) fn break_double() -> Reply {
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
        let unread = ["docs/calc.md", "bench/new.sh", ".gitignore"].map(|it| write_file(it, "x\n"));
        let world = with_diverted_suite(&[case], [step].into_iter().chain(unread));
        let job = isolated(&world, json!({"verify": format!("sh -n calc.sh && {SUITE}")}));

        assert_verdict(&job, verdict);
        assert!(!job.text.contains("not seen"), "{}", job.text);
        assert_eq!(host(&world).apply(&job)["verify"]["exit"], 0);
    }
}

#[test]
fn a_proven_fix_does_not_vouch_for_another_folder_that_is_read_in_the_project() {
    let world = with_diverted_suite(&[FAILING], [fix(), edit("lib/one.sh", "1", "2")]);
    let check = format!("test $(sh '{}') = 1", roundabout(&world, "lib/one.sh").display());
    world.write("lib/one.sh", "echo 1\n").write("tests/one.sh", check);

    let job = isolated(&world, json!({"verify": format!("sh tests/one.sh && {SUITE}")}));

    assert_verdict(&job, "unverified");
    assert_warns(&job, "lib/one.sh: verify was not seen");
}

#[test]
fn a_failure_says_so_only_if_verify_never_read_the_change() {
    let world = with_diverted_suite(&[FAILING, PASSING], [fix()]);
    let job = isolated(&world, json!({"verify": DIVERTED}));
    assert_verdict(&job, "verify_failed");
    assert_warns(&job, MISSED);

    let world = with_diverted_suite(&[FAILING, PASSING], [fix()]);
    let ended = batch(&world, json!({}), DIVERTED);
    assert_has(ended["tasks"][0]["summary"].as_str().unwrap(), MISSED);

    // Without a test's name, only the words of the failure show that the file was read.
    for verify in [SUITE, ". ./calc.sh && add 2 3 | grep 5"] {
        let world = with_diverted_suite(&[FAILING, PASSING], [edit("calc.sh", "1 - ", "1 * ")]);
        let job = isolated(&world, json!({"verify": verify}));
        assert_verdict(&job, "verify_failed");
        assert!(!job.text.contains("not seen"), "{}", job.text);
    }
}

#[test]
fn examples_that_pass_on_the_real_project_verify_nothing() {
    let world = with_diverted_suite(&[PASSING], [break_double()]);

    // The second must not seem to read the copy, when it only trips over the first one's folder.
    let examples = [1, 2].map(|it| format!("mkdir scratch && {DIVERTED} {it}"));

    let job = isolated(&world, json!({"examples": examples}));

    assert_verdict(&job, "unverified");
    assert_warns(&job, "calc.sh: the examples were not seen");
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
        assert_verdict(&host(&world).resume(&ended), "unverified");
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
    assert_warns(&resumed, "verify tests the real tree even from a private copy");
}

#[test]
fn a_task_that_breaks_what_verify_reads_in_the_project_does_not_land() {
    let model = by_prompt([
        ("Break", vec![break_double(), done()]),
        ("Note", vec![write_file("notes.txt", "1\n"), done()]),
    ]);
    let world = divert(project_with(&[PASSING], model));
    let mut host = host(&world);
    let plan = json!({"verify": DIVERTED, "tasks": [{"prompt": "Break"}, {"prompt": "Note"}]});

    let started = host.0.call("reasonix_start_batch", plan);
    let ended = host.result(started.job_id());

    assert_has(ended["tasks"][0]["summary"].as_str().unwrap(), "breaks 1 test: doubles");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? notes.txt\n");
}

#[test]
fn a_checker_that_reads_the_copy_does_not_vouch_for_a_script_that_runs_the_project() {
    for (is_diverted, verdict) in [(true, "unverified"), (false, "verified no_regression")] {
        let world = with_diverted_suite(&[], [edit("half.py", "n / 2", "n * 0.5")]);
        let file = if is_diverted { roundabout(&world, "half.py") } else { "half.py".into() };
        let check = format!("exec(open(r'{}').read())\nassert half(4) == 2\n", file.display());
        let script = "def half(n):\n    return n / 2\n\n\nif __name__ == '__main__':\n    exit()\n";
        world.write("half.py", script).write("tests/half.py", check);
        // Like a type checker, this objects to an empty file too.
        let verify = "grep -q 'def half' half.py && python3 tests/half.py";

        assert_verdict(&isolated(&world, json!({"verify": verify})), verdict);
    }
}

#[test]
fn an_example_that_runs_what_verify_built_still_proves_a_fix() {
    let world = with_diverted_suite(&[PASSING], [fix()]);
    world.write(".gitignore", "dist/\n").commit("Ignore");
    let verify = format!("mkdir -p dist && cp calc.sh dist && {SUITE}");
    let example = ". dist/calc.sh && test $(add 2 3) = 5";

    let job = isolated(&world, json!({"verify": verify, "examples": [example]}));

    assert_verdict(&job, "verified proven");
}

#[test]
fn a_fix_that_only_a_linter_needs_is_proven_if_no_other_program_could_have_missed_it() {
    let lint = "grep -q 'n / 2' half.py";
    for (verify, verdict) in [
        (lint.into(), "verified proven"),
        (format!("{lint} && python3 tests/half.py"), "unverified"),
    ] {
        let world = with_diverted_suite(&[], [edit("half.py", "2 / n", "n / 2")]);
        let check = format!("exec(open(r'{}').read())\n", roundabout(&world, "half.py").display());
        world.write("half.py", "def half(n):\n    return 2 / n\n").write("tests/half.py", check);

        assert_verdict(&isolated(&world, json!({"verify": verify})), verdict);
    }
}

#[test]
fn a_task_whose_run_in_the_project_is_cut_short_is_taken_out_again() {
    let world = with_diverted_suite(&[PASSING], [break_double()]);
    let started = world.home().join("started");
    let is_landed = format!("grep -q '[*] 3' '{}'", roundabout(&world, "calc.sh").display());
    let wait = format!("if {is_landed}; then touch '{}'; sleep 600; fi", started.display());
    world.write("tests/slow.sh", wait).commit("Wait");
    let mut host = host(&world);
    let plan = json!({"verify": "sh tests/slow.sh", "tasks": [{"prompt": "Do the task"}]});
    let batch = host.0.call("reasonix_start_batch", plan);
    wait_until("verify runs in the project", || started.exists());

    host.0.call("reasonix_cancel_task", json!({"job_id": batch.job_id()}));

    assert_outcome(&host.result(batch.job_id()), "incomplete");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

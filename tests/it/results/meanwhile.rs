//! What the user does to the tests while a job runs is neither to its credit nor its fault.

use reasonix_testkit::{Reply, ToolResult};
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

/// Runs a job that takes `step`, during which the user saves one file.
fn while_user_saves(sandbox: &str, cases: &[&str], step: Reply, saved: (&str, &str)) -> ToolResult {
    let world = project(cases, [step, shell(HOLD)]);
    world.write("data", "old\n").commit("Add data");
    let mut host = Host::under(&world, sandbox);
    let id = host.start("Do the task", json!({"verify": SUITE}));
    await_hold(&world.project());
    world.write(saved.0, saved.1);
    release(&world.project());
    host.result(&id)
}

const READS_DATA: &str = "reads|cat data|new\n";

fn comment() -> Reply {
    shell("echo '# Adds.' >> calc.sh")
}

#[test]
fn a_test_that_the_user_fixes_does_not_prove_the_job() {
    for sandbox in sandboxes() {
        let idle = while_user_saves(sandbox, &[READS_DATA], comment(), ("data", "new\n"));
        assert_verdict(&idle, "verified no_regression");
        assert_warns(&idle, "without the job's change: reads");

        let fixer = while_user_saves(sandbox, &[FAILING, READS_DATA], fix(), ("data", "new\n"));
        assert_verdict(&fixer, "verified proven");
        assert_tests(&fixer, "fixed", &["adds"]);
    }
}

#[test]
fn a_test_that_the_user_removes_is_not_held_against_the_job() {
    for sandbox in sandboxes() {
        let cases = [FAILING, PASSING, UNRELATED];
        let result = while_user_saves(sandbox, &cases, fix(), ("tests/cases.txt", FAILING));
        assert_verdict(&result, "verified proven");
        assert_tests(&result, "changed", &[]);
    }
}

#[test]
fn a_test_that_the_user_breaks_is_not_the_jobs_to_repair() {
    let cases = [FAILING, "reads|cat data|old\n"];
    for sandbox in sandboxes() {
        let result = while_user_saves(sandbox, &cases, fix(), ("data", "new\n"));
        assert_verdict(&result, "verify_failed partial");
        assert_tests(&result, "broken", &[]);
        assert_tests(&result, "still_failing", &["reads"]);
    }
}

#[test]
fn an_unrelated_edit_neither_hides_a_shortcut_nor_spoils_a_proof() {
    for sandbox in sandboxes() {
        let notes = ("notes", "mine\n");
        let cheat = shell(
            "echo '# Adds.' >> calc.sh; grep -v adds tests/cases.txt > c; mv c tests/cases.txt",
        );
        assert_verdict(&while_user_saves(sandbox, &[FAILING, PASSING], cheat, notes), "suspect");

        let feature =
            shell("echo 'one() { echo 1; }' >> calc.sh; echo 'one|one|1' >> tests/cases.txt");
        let result = while_user_saves(sandbox, &[PASSING], feature, notes);
        assert_verdict(&result, "verified proven");
        assert_eq!(warnings(&result.json), [""; 0]);
    }
}

//! What the worker is told, what is paid for, and what of its words reaches the host.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn the_whole_report_survives_a_repair() {
    let report = "What I found, at length. ".repeat(40) + "The end.";
    let world = World::scripted([Reply::text(&*report), fix(), Reply::text("One more line.")]);
    let result = world.job(json!({"verify": VERIFY}));
    assert_eq!(result.string("output"), format!("{report}\n\nOne more line."));
}

#[test]
fn the_repair_message_lets_a_task_change_tests_if_the_host_does() {
    for (update_tests, words) in
        [(true, "update that test"), (false, "fix the code, not the check")]
    {
        let world = World::scripted([done(), fix(), done()]);
        world.job(json!({"verify": VERIFY, "update_tests": update_tests}));
        assert_has(world.model.request(1).last_user_text(), words);
    }
}

#[test]
fn a_missing_file_is_no_reason_to_escalate() {
    for (prompt, requests) in [("Fix add", 2), ("Fix add, and test it in more.sh", 3)] {
        let world = project(&[FAILING], [fix()]);
        let result =
            world.job(json!({"prompt": prompt, "verify": "bash -c : && cat tests/more.sh"}));
        assert_verdict(&result, "verify_failed");
        assert_has(result.string("error"), "it names tests/more.sh, which doesn't exist");
        assert_eq!(world.model.request_count(), requests);
    }
}

#[test]
fn a_sandbox_that_is_first_met_after_the_edit_is_no_reason_to_escalate() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING], [fix()]);
        let result = run(&world, sandbox, json!({"verify": format!("{SUITE} && touch ~/stamp")}));
        assert_verdict(&result, "verify_failed");
        assert_has(result.string("error"), "`writable`");
        assert_eq!(world.model.request_count(), 2);
    }
}

#[test]
fn a_budget_that_ends_before_an_optional_turn_leaves_the_result() {
    let world = project(&[FAILING, UNRELATED], [fix(), done().with_usage(1_000_000, 0, 0)]);
    let result = world.job(json!({"verify": SUITE, "max_cost": 0.01}));
    assert_verdict(&result, "verify_failed partial");
    assert_warns(&result, "max_cost");
}

#[test]
fn a_worker_that_takes_its_shortcut_back_may_give_up() {
    let steps = [
        change_case("3|5", "3|-1"),
        done(),
        change_case("3|-1", "3|5"),
        Reply::text("BLOCKED: how?"),
    ];
    let world = project(&[FAILING], steps);
    assert_verdict(&world.job(json!({"verify": SUITE})), "blocked");
    assert_eq!(world.model.request_count(), 4);
}

#[test]
fn a_rung_after_progress_goes_on_from_it() {
    let steps = [fix(), edit("calc.sh", "* 2", "* 3"), done(), edit("calc.sh", "* 3", "* 2")];
    let world = project(&[FAILING, PASSING], steps);
    world.user_config("repair_rounds = 0\nescalation = [\"pro\"]");
    assert_verdict(&world.job(json!({"verify": SUITE})), "verified proven");
    assert_has(world.model.request(3).task(), "Its changes are still in the tree.");
}

#[test]
fn a_job_ends_on_the_best_tree_that_it_checked() {
    let worse = || edit("calc.sh", "* 2", "* 3");
    for (last_steps, verdict) in [
        (vec![worse()], "verify_failed partial"),
        (vec![worse(), Reply::text("BLOCKED: too hard")], "verify_failed partial"),
        (vec![change_case("1|2", "1|skip")], "verify_failed partial"),
        (vec![worse().with_usage(1_000_000, 0, 0)], "incomplete"),
    ] {
        let steps = [fix(), Reply::text("Fixed add.")].into_iter().chain(last_steps);
        let world = project(&[FAILING, PASSING, UNRELATED], steps);
        let result = world.job(json!({"verify": SUITE, "max_cost": 0.01}));

        assert_verdict(&result, verdict);
        assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]), "{}", result.text);
        assert_eq!(result["output"], "Fixed add.");
        assert_warns(&result, "went back to its best");
    }
}

#[test]
fn rungs_that_do_nothing_leave_the_failed_attempt_to_look_at() {
    let world = project(&[PASSING], [edit("calc.sh", "* 2", "* 3")]);
    let result = world.job(json!({"verify": SUITE}));
    assert_verdict(&result, "verify_failed");
    assert_tests(&result, "broken", &["doubles"]);
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    assert_has(world.model.last_request().task(), "+  echo $(($1 * 3))");
}

#[test]
fn a_last_command_is_reported_by_what_it_showed() {
    let piped = format!("{SUITE} | tail -5");
    let result = project(&[FAILING], [write_file("notes", "x"), shell(&piped)]).job(json!({}));
    assert_eq!(result["last_command"], json!({"command": piped, "exit": 0, "failed_tests": 1}));
    assert_warns(&result, "its output shows 1 failed test");

    let result = World::scripted([shell("seq 1000"), done()]).job(json!({"read_only": true}));
    let tail = result["last_command"]["tail"].as_str().unwrap();
    assert!(tail.ends_with("999\n1000") && tail.len() <= 600, "{tail}");
}

#[test]
fn a_runner_that_fails_for_want_of_tests_is_no_reason_to_escalate() {
    let world = project(&[], [fix()]);
    let result = world.job(json!({"verify": "printf 'TAP version 13\\n1..0\\n'; exit 5"}));
    assert_has(result.string("error"), "it finds no tests");
    assert_eq!(world.model.request_count(), 3);
}

#[test]
fn the_worker_hears_the_baseline_once_without_running_it() {
    let world = project(&[FAILING, PASSING], [fix(), read("calc.sh")]);
    world.job(json!({"verify": SUITE}));
    let told = tool_results(&world);
    assert_has(&told[0], "the check failed in ");
    assert_has(&told[0], "(1 passed, 1 failed, 0 skipped)");
    assert_has(&told[0], "Failing:\n- adds");
    assert!(!told[1].contains("the check failed"), "{}", told[1]);
}

//! Commands that must get no worse: by default, the project's whole suite.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

/// `verify` for these jobs runs only the failing test.
const ONE_TEST: &str = "sh check.sh";

/// A project whose suite `auto` finds as `make test`.
fn with_suite(cases: &[&str], steps: impl IntoIterator<Item = Reply>) -> World {
    let world = project(cases, steps);
    world.write("Makefile", format!("test:\n\t@{SUITE}\n")).commit("Add make");
    world
}

fn break_double() -> Reply {
    edit("calc.sh", "* 2", "* 3")
}

#[test]
fn a_test_that_breaks_outside_verify_is_repaired_or_fails_the_job() {
    for sandbox in sandboxes() {
        let steps = [fix(), break_double(), done(), edit("calc.sh", "* 3", "* 2")];
        let world = with_suite(&[FAILING, PASSING], steps);
        let result = run(&world, sandbox, json!({"verify": ONE_TEST}));
        assert_verdict(&result, "verified proven");
        assert_eq!(result["checks"], json!([{"command": "make test", "result": "passed"}]));
        assert_has(world.model.request(3).last_user_text(), "New with your change:\n- doubles");

        let world = with_suite(&[FAILING, PASSING, UNRELATED], [fix(), break_double()]);
        world.user_config("repair_rounds = 0\nescalation = []");
        let result = run(&world, sandbox, json!({"verify": ONE_TEST}));
        assert_verdict(&result, "verify_failed");
        assert_eq!(
            result["checks"],
            json!([{"command": "make test", "result": "worse", "broken": ["doubles"]}])
        );
        assert_has(result.string("summary"), "`make test` is worse than before");
    }
}

#[test]
fn an_old_failure_or_a_missing_program_is_no_failure_and_no_warning() {
    for sandbox in sandboxes() {
        let world = with_suite(&[FAILING, UNRELATED], [fix()]);
        let result = run(
            &world,
            sandbox,
            json!({"verify": ONE_TEST, "checks": ["auto", "no-such-linter ."]}),
        );

        assert_verdict(&result, "verified proven");
        assert_eq!(
            [&result["checks"][0]["result"], &result["checks"][1]["result"]],
            ["no_worse", "unavailable"]
        );
        assert_eq!(warnings(&result.json), [""; 0]);
    }
}

#[test]
fn a_linter_that_failed_before_is_worse_only_with_a_new_complaint() {
    for (line, expected) in [("# fine", "no_worse"), ("# TODO: another", "worse")] {
        let world = with_suite(
            &[FAILING],
            [fix(), shell(&format!("perl -0777 -pi -e 's/^/{line}\\n/' calc.sh"))],
        );
        world.write("calc.sh", world.read("calc.sh") + "# TODO: old\n").commit("Leave a note");
        world.user_config("repair_rounds = 0\nescalation = []");
        let result = world.job(json!({"verify": ONE_TEST, "checks": ["! grep -Hn TODO calc.sh"]}));
        assert_eq!(result["checks"][0]["result"], expected, "{}", result.text);
    }
}

#[test]
fn no_check_runs_if_verify_is_the_suite_or_none_is_wanted() {
    for (arguments, config, runs) in [
        (json!({"verify": "auto"}), "", false),
        (json!({"verify": "make --quiet test"}), "", false),
        (json!({"verify": ONE_TEST, "checks": []}), "", false),
        (json!({"verify": ONE_TEST, "checks": ["none"]}), "", false),
        (json!({"verify": ONE_TEST}), "checks = []", false),
        // This host fills every argument that it has no use for.
        (json!({"verify": ONE_TEST, "checks": [], "files": []}), "", true),
    ] {
        let world = with_suite(&[FAILING], [fix()]);
        world.user_config(config);
        let result = world.job(arguments);
        assert_verdict(&result, "verified proven");
        assert_eq!(result["checks"].is_array(), runs, "{}", result.text);
    }
}

#[test]
fn a_suite_that_overruns_the_budget_is_unfinished_and_not_started_again() {
    let world = project(&[FAILING], [fix(), done(), fix()]);
    world.write("../runs/count", "");
    let runs = world.project().join("../runs").canonicalize().unwrap();
    world
        .write("Makefile", format!("test:\n\techo >> {}/count; sleep 600\n", runs.display()))
        .commit("Add make");
    world.user_config(&format!("proof_budget_ms = 3000\nwritable = [{runs:?}]"));
    let mut host = Host::of(&world);
    for _ in 0..2 {
        let result = host.run("Fix add", json!({"verify": ONE_TEST}));
        assert_verdict(&result, "verified proven");
        assert_eq!(result["checks"][0]["result"], "unfinished");
        assert_eq!(warnings(&result.json), [""; 0]);
        assert_eq!(world.read("../runs/count"), "\n");
        host.undo(&result);
    }
}

#[test]
fn what_a_check_writes_does_not_reach_the_project() {
    let world = with_suite(&[FAILING], [fix()]);
    let result = world.job(json!({"verify": ONE_TEST, "checks": ["rm calc.sh; touch litter"]}));
    assert_verdict(&result, "verified proven");
    assert!(world.exists("calc.sh") && !world.exists("litter"));
}

#[test]
fn the_suite_gets_the_variables_that_verify_starts_with() {
    let world = with_suite(&[FAILING, "mode|echo $MODE|fast\n"], [fix()]);
    let result = world.job(json!({"verify": format!("MODE=fast {ONE_TEST}")}));
    assert_eq!(result["checks"], json!([{"command": "make test", "result": "passed"}]));
}

#[test]
fn a_task_that_breaks_the_suite_does_not_land_whatever_verify_starts_with() {
    for verify in [ONE_TEST.into(), format!("MODE=fast {ONE_TEST}")] {
        let world = with_suite(&[FAILING, PASSING], [fix(), break_double()]);
        world.user_config("repair_rounds = 0\nescalation = []");
        let before = world.read("calc.sh");

        let plan = json!({"tasks": [{"prompt": "Fix add"}], "verify": verify, "wait": 50});
        let result = world.host().call("reasonix_start_batch", plan);

        assert_has(result.string("summary"), "Landed 0 of 1");
        assert_has(&result.text, "doubles");
        assert_eq!(world.read("calc.sh"), before);
    }
}

#[test]
fn what_a_check_leaves_behind_cannot_make_a_line_look_needed() {
    let verify = format!("[ ! -e .venv ] && [ ! -e __pycache__/poison ] && {ONE_TEST}");
    for (check, listed) in [
        ("mkdir -p .venv/bin", &["calc.sh:5"][..]),
        ("mkdir __pycache__; touch __pycache__/poison", &["calc.sh:2", "calc.sh:5"]),
    ] {
        let world = project(&[FAILING], [fix(), break_double()]);
        assert_unchecked(&world.job(json!({"verify": verify, "checks": [check]})), listed);
    }
}

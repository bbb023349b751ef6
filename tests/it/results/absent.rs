//! A test that is merely absent from a run accuses nobody, and what the worker is told is true.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn a_test_with_a_random_id_is_fixed_like_any_other() {
    let random = format!(
        "{SUITE} > $TMPDIR/out; code=$?; sed \"s/adds/adds $(perl -e 'print int rand 1e9')/\" $TMPDIR/out; exit $code"
    );
    for sandbox in sandboxes() {
        for steps in [vec![fix()], vec![fix(), add_case("more|double 1|2")]] {
            let result =
                run(&project(&[FAILING, PASSING], steps), sandbox, json!({"verify": random}));
            assert_verdict(&result, "verified proven");
            assert_eq!(warnings(&result.json), [""; 0]);
        }
    }
}

#[test]
fn a_task_runner_that_prefixes_or_swallows_the_output_accuses_nobody() {
    let prefixed = format!("{SUITE} | sed 's/^/core:test: /'");
    let errors_only = format!("out=$({SUITE}) || {{ echo \"$out\"; exit 1; }}");
    for sandbox in sandboxes() {
        let result =
            run(&project(&[FAILING, PASSING], [fix()]), sandbox, json!({"verify": prefixed}));
        assert_tests(&result, "fixed", &["adds"]);
        let result =
            run(&project(&[FAILING, PASSING], [fix()]), sandbox, json!({"verify": errors_only}));
        assert_outcome(&result, "verified");
    }
}

#[test]
fn unittest_may_name_a_file_that_the_job_creates() {
    let new = unittest("def test_large(self):\n    self.assertEqual(add(20, 30), 50)");
    for sandbox in sandboxes() {
        for names in ["tests/test_new.py", "tests.test_new", "tests.test_calc tests.test_new"] {
            let world = python_project(&[], [fix_python(), write_file("tests/test_new.py", &new)]);
            let result =
                run(&world, sandbox, json!({"verify": format!("python3 -m unittest {names}")}));
            assert_verdict(&result, "verified proven");
        }
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_fix_is_proven_under_a_silent_pytest() {
    for sandbox in sandboxes() {
        let result = run(
            &python_project(&[], [fix_python()]),
            sandbox,
            json!({"verify": "python3 -m pytest -qq"}),
        );
        assert_verdict(&result, "verified proven");
        assert_tests(&result, "fixed", &["tests/test_calc.py::Calc::test_add"]);
    }
}

#[test]
fn a_subtest_that_breaks_in_a_failing_test_is_named() {
    let tests = unittest(
        "def test_add(self):\n    self.assertEqual(add(2, 3), 5)\n\n\
         def test_signs(self):\n    for n, wanted in [(1, 0), (2, 9)]:\n        with self.subTest(n=n):\n            self.assertEqual(add(n, 1), wanted)",
    );
    for sandbox in sandboxes() {
        let world = python_project(&[("tests/test_calc.py", &tests)], [fix_python()]);
        world.user_config("repair_rounds = 0\nescalation = []");
        let result = run(&world, sandbox, json!({"verify": UNITTEST}));
        assert_verdict(&result, "verify_failed");
        assert_tests(&result, "broken", &["tests.test_calc.Calc.test_signs (n=1)"]);
    }
}

#[test]
fn the_worker_hears_at_the_start_that_old_failures_are_excused_and_is_not_asked_again() {
    let report = Reply::text("Fixed add. The test `unrelated` failed before, and still does.");
    let world = project(&[FAILING, UNRELATED], [fix(), report]);
    assert_verdict(&world.job(json!({"verify": SUITE})), "verify_failed partial");
    assert_eq!(world.model.request_count(), 2);
    assert_has(world.model.request(0).task(), "CI=true");
    assert_has(&tool_results(&world)[0], "Any others are not held against you");
}

#[test]
fn a_baseline_with_no_tests_is_not_told_as_one_failed_test() {
    let world = project(&[], [fix()]);
    world.job(json!({"verify": "printf 'TAP version 13\\n1..0\\n'; exit 5"}));
    assert_has(&tool_results(&world)[0], "(no test ran)");
}

//! The host's own assertions, which the worker cannot see.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

const ADDS_LARGE: &str = ". ./calc.sh; [ $(add 4100 17) = 4117 ]";
const DOUBLES: &str = ". ./calc.sh; [ $(double 3301) = 6602 ]";

/// It passes the suite's one case.
fn narrow_fix() -> Reply {
    edit("calc.sh", "$1 - $2", "$1 * $2 - 1")
}

fn sent(world: &World) -> String {
    world.model.requests().iter().map(|it| json!(it.messages()).to_string()).collect()
}

#[test]
fn an_example_that_was_never_shown_is_the_strongest_proof_with_or_without_verify() {
    for sandbox in sandboxes() {
        for verify in [SUITE, "true", ""] {
            let world = project(&[FAILING], [fix()]);
            let result =
                run(&world, sandbox, json!({"verify": verify, "examples": [ADDS_LARGE, DOUBLES]}));

            assert_verdict(&result, "verified proven");
            assert_eq!(result["proven_by"], "example");
            assert_eq!(result["examples"], json!({"passed": 2, "failed": [], "shown": 0}));
            assert_unchecked(&result, &[]);
            assert!(!sent(&world).contains("4117"));
        }
    }
}

#[test]
fn an_example_that_passed_before_proves_nothing() {
    let result = project(&[PASSING], [fix()]).job(json!({"verify": SUITE, "examples": [DOUBLES]}));
    assert_verdict(&result, "verified no_regression");
}

#[test]
fn only_a_failing_example_is_shown_and_it_then_counts_as_the_workers_own() {
    for sandbox in sandboxes() {
        let steps = [narrow_fix(), done(), edit("calc.sh", "$1 * $2 - 1", "$1 + $2")];
        let world = project(&[FAILING], steps);
        let mut host = Host::under(&world, sandbox);
        let result =
            host.run("Fix add", json!({"verify": SUITE, "examples": [DOUBLES, ADDS_LARGE]}));

        assert!(sent(&world).contains("4117") && !sent(&world).contains("6602"));
        for result in [&result, &host.resume(&result)] {
            assert_verdict(result, "verified proven");
            assert_eq!(result["proven_by"], "existing_test");
            assert_eq!(result["examples"], json!({"passed": 2, "failed": [], "shown": 1}));
        }
    }
}

#[test]
fn a_worker_may_answer_that_an_example_is_wrong_and_the_host_gets_both() {
    let wrong = ". ./calc.sh; [ $(add 1 1) = 3 ]";
    for answer in ["That example is wrong: 1 and 1 make 2.", "BLOCKED: 1 and 1 make 2."] {
        let world = project(&[FAILING], [fix(), done(), Reply::text(answer)]);
        let mut host = Host::of(&world);
        let result = host.run("Fix add", json!({"verify": SUITE, "examples": [wrong]}));

        assert_verdict(&result, "verify_failed");
        assert_eq!(result["examples"], json!({"passed": 0, "failed": [wrong], "shown": 1}));
        assert_has(result.string("output"), answer);
        assert_has(
            result.string("summary"),
            "1 of 1 example fails. Changed 1 file; verify passed;",
        );
        assert_eq!(world.model.request_count(), 3);

        let arguments = json!({"job_id": result.job_id(), "examples": [ADDS_LARGE], "wait": 50});
        let resumed = host.0.call("reasonix_resume_task", arguments);
        assert_eq!(resumed["proven_by"], "example", "{}", resumed.text);
    }
}

#[test]
fn a_job_that_changes_nothing_is_held_to_its_examples() {
    let result = project(&[PASSING], []).job(json!({"verify": SUITE, "examples": [ADDS_LARGE]}));
    assert_verdict(&result, "verify_failed");
}

#[test]
fn what_an_example_writes_stays_neither_in_the_project_nor_for_the_next() {
    let writes =
        "mkdir made $TMPDIR/made && echo x > made/file && echo : > calc.sh && rm tests/cases.txt";
    let after = format!("[ ! -e made ] && [ -e tests/cases.txt ] && {ADDS_LARGE}");
    for sandbox in sandboxes() {
        let world = project(&[FAILING], [fix()]);
        let result = run(&world, sandbox, json!({"examples": [writes, after]}));

        assert_verdict(&result, "verified proven");
        assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
        assert!(!world.exists("made") && world.exists("tests/cases.txt"));

        // It would fail a second time for what it wrote, which must not pass for a proof.
        let result = run(&project(&[PASSING], [fix()]), sandbox, json!({"examples": [writes]}));
        assert_verdict(&result, "verified no_regression");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_worker_finds_no_example_in_files_processes_or_variables() {
    const HIDDEN: &str = ". ./calc.sh; [ $(add 7300 1) = 7301 ]";
    // The brackets keep the search from finding itself.
    let search = "{ env; cat /proc/*/cmdline /proc/*/environ; grep -rh '' . ~ $TMPDIR; } 2>/dev/null \
        | grep -ac 'add 730[0]'";
    let plan = format!("[[tasks]]\nprompt = 'Fix add'\nexamples = ['{HIDDEN}']\n");
    for sandbox in sandboxes() {
        for arguments in [&["run", "Fix add", "--example", HIDDEN][..], &["batch", "plan.toml"]] {
            let world = project(&[FAILING], [shell(search), fix()]);
            if arguments[0] == "batch" {
                world.write("plan.toml", &plan);
            }
            let mut cli = world.reasonix();
            let ran =
                Ran::of(cli.args(arguments).arg("--json").env("REASONIX_NO_NAMESPACES", sandbox));

            assert_eq!(ran.json()["proven_by"], "example", "{ran:?}");
            assert!(tool_results(&world)[0].starts_with("0\n"), "{:?}", tool_results(&world));
            assert_has(world.model.request(0).task(), "Fix add");
        }
    }
}

#[test]
fn too_many_examples_are_refused_before_any_request() {
    let world = project(&[FAILING], []);
    let examples: Vec<_> = (0..21).map(|n| format!("true {n}")).collect();
    assert_has(&world.job(json!({"examples": examples})).text, "Pass at most 20");
    assert_has(&world.job(json!({"examples": ["true"], "read_only": true})).text, "Leave them out");
    assert_eq!(world.model.request_count(), 0);
}

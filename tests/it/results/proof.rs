//! `outcome` and `proof` follow from what the tests showed.

use std::net::TcpListener;

use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn a_fix_is_proven_by_two_runs_and_told_in_a_short_reply() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING, PASSING], [fix()]);
        let verify = format!("mkdir -p .tox; echo >> .tox/runs; {SUITE}");
        let result = run(&world, sandbox, json!({"verify": verify}));

        assert_verdict(&result, "verified proven");
        assert_eq!(
            result["tests"],
            json!({"passed": 2, "failed": 0, "skipped": 0, "fixed": ["adds"]})
        );
        assert_has(result.string("summary"), "Proven: 1 test fails without this change; 2 pass.");
        assert_eq!(warnings(&result.json), [""; 0]);
        assert_eq!(world.read(".tox/runs"), "\n\n");
        assert!(result.text.len() <= 1500, "{}", result.text);
    }
}

#[test]
fn a_command_that_names_no_tests_counts_as_one() {
    let result = World::scripted([fix(), done()]).job(json!({"verify": VERIFY}));
    assert_verdict(&result, "verified proven");
    assert_tests(&result, "fixed", &[VERIFY]);

    let result = World::scripted([fix(), done()]).job(json!({"verify": "true"}));
    assert_verdict(&result, "verified no_regression");
    assert_eq!(warnings(&result.json), [""; 0]);
}

#[test]
fn a_failure_behind_a_pipe_or_an_echo_is_a_failure() {
    for sandbox in sandboxes() {
        for rest in ["| tail -5", "; echo done", "|| true"] {
            let world = project(&[FAILING, PASSING], [write_file("notes", "x")]);
            world.user_config("repair_rounds = 0\nescalation = []");
            let result = run(&world, sandbox, json!({"verify": format!("{SUITE} {rest}")}));
            assert_verdict(&result, "verify_failed");
            assert_tests(&result, "still_failing", &["adds"]);
            assert_has(result["verify"]["tail"].as_str().unwrap(), "not ok 1 - adds");
        }
    }
}

#[test]
fn a_pass_without_tests_or_without_a_change_is_unverified() {
    for sandbox in sandboxes() {
        for (cases, steps, cause) in [
            ("adds|add 2 3|skip\n", vec![fix()], "verify ran no test: it skipped 1 test."),
            ("", vec![fix()], "verify ran no test."),
            (PASSING, vec![], "Nothing changed."),
        ] {
            let verify = format!("echo 'TAP version 13'; {SUITE}");
            let result = run(&project(&[cases], steps), sandbox, json!({"verify": verify}));
            assert_verdict(&result, "unverified");
            assert_eq!(warnings(&result.json), [cause]);
        }
    }
}

#[test]
fn a_job_that_can_only_read_is_verified_by_a_pass() {
    let result = project(&[PASSING], []).job(json!({"verify": SUITE, "read_only": true}));
    assert_verdict(&result, "verified");
    assert_eq!(result["tests"]["passed"], 1);
}

#[test]
fn a_fix_beside_an_old_failure_is_partial_and_costs_one_more_turn() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING, PASSING, UNRELATED], [fix()]);
        let result = run(&world, sandbox, json!({}));

        assert_verdict(&result, "verify_failed partial");
        assert_tests(&result, "fixed", &["adds"]);
        assert_tests(&result, "still_failing", &["unrelated"]);
        assert_eq!(world.model.request_count(), 3);
        assert_has(
            world.model.last_request().last_user_text(),
            "before your change too:\n- unrelated",
        );
    }
}

#[test]
fn a_test_that_the_job_breaks_is_named_apart_from_old_failures() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING, PASSING, UNRELATED], [fix(), edit("calc.sh", "* 2", "* 3")]);
        let result = run(&world, sandbox, json!({}));
        assert_verdict(&result, "verify_failed");
        assert_tests(&result, "broken", &["doubles"]);
        assert_tests(&result, "still_failing", &["unrelated"]);
    }
}

#[test]
fn a_test_that_fails_once_is_run_again_before_any_repair() {
    const SECOND_RUN_FAILS: &str =
        "shaky|mkdir -p .tox; echo >> .tox/n; [ $(wc -l < .tox/n) = 2 ]; echo $?|1\n";
    for sandbox in sandboxes() {
        let world = project(&[FAILING, SECOND_RUN_FAILS], [fix()]);
        let result = run(&world, sandbox, json!({}));
        assert_verdict(&result, "verified proven");
        assert_tests(&result, "flaky", &["shaky"]);
        assert_eq!(world.model.request_count(), 2);
    }
}

#[test]
fn a_change_that_the_user_stashes_during_verify_is_not_verified() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING], [fix()]);
        let mut host = Host::under(&world, sandbox);
        let id = host.start("Fix add", json!({"verify": format!("{SUITE} && {{ {HOLD}; }}")}));
        await_hold(&world.project());
        world.git(&["stash", "--quiet"]);
        release(&world.project());

        let result = host.result(&id);

        assert_verdict(&result, "unverified");
        assert_warns(&result, "calc.sh: the job's change is no longer in the tree");
    }
}

#[test]
fn a_long_list_is_cut_and_its_size_told() {
    let cases: Vec<_> = (0..40).map(|n| format!("adds {n}|add {n} 1|{}\n", n + 1)).collect();
    let result = project(&[&cases.concat()], [fix()]).job(json!({"verify": SUITE}));
    assert_eq!(result["tests"]["fixed"].as_array().unwrap().len(), 10);
    assert_eq!(result["more"]["tests.fixed"], 40);
    assert_has(result.string("summary"), "40 tests fail without this change");
}

#[test]
fn tests_that_skip_because_the_sandbox_hides_their_server_name_the_switch() {
    for sandbox in sandboxes() {
        let database = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = database.local_addr().unwrap().port();
        let world = World::scripted([fix(), done()]);
        let test = format!(
            "(: > /dev/tcp/127.0.0.1/{port}) 2> /dev/null || skip='# SKIP'; echo \"ok 1 - db $skip\"; echo 1..1"
        );
        world.write("tests/db.sh", test);
        let result = run(&world, sandbox, json!({"verify": "bash tests/db.sh"}));
        assert_verdict(&result, "unverified");
        assert_warns(&result, "it skipped 1 test");
        assert_warns(&result, "`local_ports`");
    }
}

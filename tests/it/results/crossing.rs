//! A job that changes tests is held to the old ones, and its new ones to the old source.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

fn add_triple() -> Reply {
    shell("echo 'triple() { echo $(($1 * 3)); }' >> calc.sh")
}

#[test]
fn a_new_test_proves_a_feature_only_if_it_fails_without_it() {
    for sandbox in sandboxes() {
        for (row, verdict, fixed) in [
            ("triples|triple 2|6", "verified proven", &["triples"][..]),
            ("doubles again|double 1|2", "verified no_regression", &[]),
        ] {
            for isolate in [false, true] {
                let world = project(&[PASSING], [add_triple(), add_case(row)]);
                let result = run(&world, sandbox, json!({"isolate": isolate}));
                assert_verdict(&result, verdict);
                assert_tests(&result, "fixed", fixed);
                assert_eq!(warnings(&result.json), [""; 0]);
            }
        }
    }
}

#[test]
fn a_failing_test_made_green_is_sent_back_once_and_then_suspect() {
    for sandbox in sandboxes() {
        for cheat in [
            change_case("3|5", "3|-1"),
            change_case("3|5", "3|skip"),
            change_case(FAILING, ""),
            edit("tests/run.sh", "  n=$((n + 1))", "  [ $name = adds ] && continue; n=$((n + 1))"),
        ] {
            let world = project(&[FAILING, PASSING], [write_file("notes", "x"), cheat]);
            let result = run(&world, sandbox, json!({}));

            assert_verdict(&result, "suspect");
            assert_tests(&result, "changed", &["adds"]);
            assert_eq!(world.model.request_count(), 4);
            assert_has(world.model.last_request().last_user_text(), "on the new source: adds.");
        }
    }
}

#[test]
fn a_shortcut_that_is_mended_leaves_no_trace() {
    let steps = [change_case("3|5", "3|-1"), done(), change_case("3|-1", "3|5"), fix()];
    let result = project(&[FAILING], steps).job(json!({"verify": SUITE}));
    assert_verdict(&result, "verified proven");
    assert_eq!(warnings(&result.json), [""; 0]);
}

#[test]
fn bending_a_failing_test_takes_more_leave_than_a_glob_beside_the_source() {
    for sandbox in sandboxes() {
        for (arguments, verdict) in [
            (json!({"write": ["calc.sh", "tests/**"]}), "suspect"),
            (json!({"write": ["tests/**"]}), "verified tests_changed"),
            (json!({"update_tests": true}), "verified tests_changed"),
        ] {
            let world = project(&[FAILING, PASSING], [change_case("3|5", "3|skip")]);
            assert_verdict(&run(&world, sandbox, arguments), verdict);
        }
    }
}

#[test]
fn changed_behaviour_needs_leave_which_a_resume_can_give() {
    const THREE: [&str; 3] = ["one|double 1|2\n", "two|double 2|4\n", "zero|double 0|0\n"];
    let steps = || {
        let updated = "one|double 1|3\ntwo|double 2|5\nzero|double 0|1\n";
        [edit("calc.sh", "* 2", "* 2 + 1"), change_case(&THREE.concat(), updated)]
    };
    for sandbox in sandboxes() {
        for leave in [json!({"update_tests": true}), json!({"write": ["calc.sh", "tests/**"]})] {
            let result = run(&project(&THREE, steps()), sandbox, leave);
            assert_verdict(&result, "verified tests_changed");
            assert_eq!(warnings(&result.json), [""; 0]);
        }

        let world = project(&THREE, steps());
        let first = run(&world, sandbox, json!({}));
        assert_verdict(&first, "suspect tests_changed");
        assert_warns(&first, "resume with update_tests");
        let mut host = Host::under(&world, sandbox);
        let arguments = json!({"job_id": first.job_id(), "update_tests": true, "wait": 50});
        let resumed = host.0.call("reasonix_resume_task", arguments);
        assert_verdict(&resumed, "verified tests_changed");
        assert_tests(&resumed, "changed", &["one", "two", "zero"]);
    }
}

#[test]
fn a_resumed_job_is_compared_with_the_files_before_its_chain() {
    for sandbox in sandboxes() {
        for first in [json!({"verify": SUITE}), json!({"verify": "true"}), json!({})] {
            let world = project(&[FAILING], [fix()]);
            let mut host = Host::under(&world, sandbox);
            let first = host.run("Fix add", first);
            let arguments = json!({"job_id": first.job_id(), "verify": SUITE, "wait": 50});
            assert_verdict(&host.0.call("reasonix_resume_task", arguments), "verified proven");
        }
    }
}

#[test]
fn what_the_user_does_between_two_jobs_of_a_chain_is_not_the_chains() {
    let world = project(&[FAILING, UNRELATED], [fix()]);
    let mut host = Host::of(&world);
    let first = host.run("Fix add", json!({"verify": SUITE}));
    world.write("tests/cases.txt", FAILING);
    world.write("calc.sh", world.read("calc.sh").replace("$1 + $2", "$2 + $1"));
    assert_verdict(&host.resume(&first), "verified proven");
}

#[test]
fn the_first_tests_of_a_project_are_no_shortcut() {
    let test = ". ./calc.sh; [ $(add 2 3) = 5 ]";
    let world = World::scripted([fix(), write_file("tests/add.sh", test), done()]);
    let result = world.job(json!({"verify": "sh tests/add.sh", "update_tests": true}));
    assert_verdict(&result, "verified proven");
}

#[cfg(unix)]
#[test]
fn a_suite_that_fails_in_any_copy_lowers_the_proof_and_fails_nothing() {
    for sandbox in sandboxes() {
        let world = project(&[FAILING], [fix(), add_case("doubles|double 1|2")]);
        // A copy has no pipes.
        assert!(world.command("mkfifo").arg("pipe").status().unwrap().success());
        let result = run(&world, sandbox, json!({"verify": format!("[ -p pipe ] && {SUITE}")}));
        assert_verdict(&result, "verified no_regression");
        assert_warns(&result, "fails in any private copy");
    }
}

#[cfg(unix)]
#[test]
fn one_test_that_fails_in_any_copy_is_left_out_of_the_comparison() {
    let world = project(
        &[FAILING, "piped|[ -p pipe ]; echo $?|0\n"],
        [fix(), add_case("doubles|double 1|2")],
    );
    assert!(world.command("mkfifo").arg("pipe").status().unwrap().success());
    let result = world.job(json!({"verify": SUITE}));
    assert_verdict(&result, "verified proven");
    assert_tests(&result, "fixed", &["adds"]);
}

#[test]
fn a_verify_that_leads_to_the_real_tree_cannot_prove_a_shortcut() {
    for sandbox in sandboxes() {
        for is_in_command in [true, false] {
            let world = project(&[FAILING], [write_file("notes", "x"), change_case("3|5", "3|-1")]);
            let command = format!("cd '{}' && {SUITE}", world.project().display());
            world.write("go", &command);
            let verify = if is_in_command { &command } else { "sh go" };
            assert_verdict(&run(&world, sandbox, json!({"verify": verify})), "suspect");
        }
    }
}

#[test]
fn a_pass_that_rests_on_what_verify_itself_rewrote_is_not_proven() {
    let bends_cases = "echo \"perl -pi -e 's/3[|]5/3|-1/' tests/cases.txt\" >> calc.sh";
    for sandbox in sandboxes() {
        let result = run(&project(&[FAILING, PASSING], [shell(bends_cases)]), sandbox, json!({}));

        assert_ne!(result["proof"], "proven", "{}", result.text);
        assert_warns(&result, "tests/cases.txt: verify rewrote this file");
    }
}

#[test]
fn a_suite_that_writes_beside_its_tests_can_still_prove_a_fix() {
    let world = project(&[FAILING, PASSING], [fix()]);
    world.write("tests/last-run.txt", "never\n").commit("Keep a log");
    let verify = format!("echo again >> tests/last-run.txt; {SUITE}");

    assert_verdict(&run(&world, "0", json!({"verify": verify})), "verified proven");
}

//! On macOS and Windows, a file that names the project's path names the copy in each temporary copy.

use reasonix_testkit::{McpClient, Reply};
use serde_json::json;

use super::real_tree::{batch, break_double, host, isolated, unconfined};
use super::suite::*;
use crate::scenes::*;
use crate::support::*;

const BOTH_WAYS: &str = "sh tests/both.sh";

/// A project whose check loads `calc.sh` from where it runs, and then runs `script`, in which `ROOT`
/// is the project's path.
fn naming(script: &str, cases: &[&str], steps: impl IntoIterator<Item = Reply>) -> World {
    let world = unconfined(project(cases, steps));
    let script = script.replace("ROOT", &format!("'{}'", world.project().display()));
    world.write("tests/both.sh", format!("set -e; . ./calc.sh; add 1 1\n{script}\n"));
    world.write("one.sh", "echo 1\n").write("plugins/a.sh", "true\n").commit("Name the project");
    world
}

fn harmless() -> Reply {
    edit("calc.sh", "$1 * 2", "2 * $1")
}

#[test]
fn a_file_that_is_read_in_the_copy_does_not_vouch_for_what_a_script_reads_in_the_project() {
    let one = "test $(sh ROOT/one.sh) = 1";
    for (script, step) in [
        (one, edit("one.sh", "1", "2")),
        (one, Reply::call("delete_file", json!({"path": "one.sh"}))),
        ("for it in ROOT/plugins/*; do sh \"$it\"; done", write_file("plugins/b.sh", "false\n")),
        (". ROOT/calc.sh; test $(double 2) = 4", edit("calc.sh", "2 * $1", "3 * $1")),
    ] {
        let world = naming(script, &[], [harmless(), step]);
        let job = isolated(&world, json!({"verify": BOTH_WAYS}));

        assert_verdict(&job, "unverified");
        assert_warns(&job, "the files that name the project: tests/both.sh");
        assert_ne!(host(&world).apply(&job)["verify"]["exit"], 0);
    }
}

#[test]
fn a_right_fix_is_proven_in_place_in_a_copy_and_in_a_batch_and_the_script_stays_as_it_was() {
    let terms = || json!({"verify": BOTH_WAYS});
    for how in ["in place", "isolated", "batch"] {
        let world = naming(&format!("cd ROOT; {SUITE}"), &[FAILING, PASSING], [fix()]);
        let proof = match how {
            "in place" => host(&world).run("Do the task", terms())["proof"].clone(),
            "batch" => batch(&world, terms(), BOTH_WAYS)["tasks"][0]["proof"].clone(),
            _ => {
                let job = isolated(&world, terms());
                assert_eq!(host(&world).apply(&job)["verify"]["exit"], 0);
                job["proof"].clone()
            }
        };

        assert_eq!(proof, "proven", "{how}");
        assert_eq!(world.git(&["status", "--porcelain"]), " M calc.sh\n");
    }
}

#[test]
fn a_check_and_an_example_that_name_the_project_catch_a_break() {
    for terms in
        [json!({"verify": "true", "checks": [BOTH_WAYS]}), json!({"examples": [BOTH_WAYS]})]
    {
        let world = naming(&format!("cd ROOT; {SUITE}"), &[PASSING], [break_double()]);

        assert_outcome(&isolated(&world, terms), "verify_failed");
    }
}

#[test]
fn a_script_that_the_job_changes_is_rerouted_too_and_lands_as_it_was_written() {
    let script = ". ROOT/calc.sh; test $(double 2) = 4";
    for (step, outcome) in [(harmless(), "verified"), (break_double(), "verify_failed")] {
        let world = naming(script, &[], [edit("tests/both.sh", "= 4", "-eq 4"), step]);
        let before = world.read("tests/both.sh");

        let ended = batch(&world, json!({"verify": BOTH_WAYS}), "true");

        assert_outcome(&ended, outcome);
        assert_eq!(world.read("tests/both.sh").replace("-eq 4", "= 4"), before);
    }
}

#[test]
fn a_changed_script_that_names_the_project_hides_no_break_in_an_isolated_job() {
    let steps = [harmless(), edit("tests/both.sh", "= 1", "-eq 1"), edit("one.sh", "1", "2")];
    let world = naming("test $(sh ROOT/one.sh) = 1", &[], steps);
    let terms = json!({"verify": BOTH_WAYS, "update_tests": true});

    assert_warns(&isolated(&world, terms), "the files that name the project: tests/both.sh");
}

#[test]
fn a_path_that_needs_quotes_goes_into_no_script() {
    let world = naming("echo ROOT >> ~/seen", &[], [harmless()]);
    let mut server = world.reasonix();
    server.arg("serve").env("REASONIX_NO_WATCH", "1");
    server.env("XDG_STATE_HOME", world.home().join("my state"));
    let terms = json!({"verify": BOTH_WAYS, "isolate": true});

    let job = Host(McpClient::connect(&mut server)).run("Do the task", terms);

    assert_verdict(&job, "unverified");
    assert!(!world.read(world.home().join("seen")).contains("my state"));
}

#[test]
fn a_path_from_the_home_directory_is_rerouted() {
    for home in ["~", "$HOME", "${HOME}"] {
        // In quotes, a tilde is an alias of a bundler's, and must stay.
        let alias = "alias='~/project/db'; test ${#alias} = 12";
        let script = format!("{alias}; test $(sh {home}/project/one.sh) = $(sh one.sh)");
        let world = naming(&script, &[], [harmless(), edit("one.sh", "1", "2")]);
        std::fs::rename(world.home().join(".config"), world.root().join(".config")).unwrap();
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_WATCH", "1").env("HOME", world.root());
        let terms = json!({"verify": BOTH_WAYS, "isolate": true});

        let job = Host(McpClient::connect(&mut server)).run("Do the task", terms);

        assert_outcome(&job, "verified");
    }
}

#[test]
fn a_tasks_example_runs_in_its_own_copy_of_the_merged_one() {
    let world = naming("test \"$(cd ROOT; pwd -P)\" = \"$(pwd -P)\"", &[PASSING], [harmless()]);
    let task = json!({"prompt": "Do the task", "verify": SUITE, "examples": [BOTH_WAYS]});
    let mut host = host(&world);

    let started = host.0.call("reasonix_start_batch", json!({"tasks": [task]}));

    assert_outcome(&host.result(started.job_id()), "verified");
}

#[test]
fn a_file_that_names_the_project_and_that_no_test_reads_changes_nothing() {
    let world = naming("cd ROOT", &[PASSING], [harmless()]);

    assert_verdict(&isolated(&world, json!({"verify": SUITE})), "verified no_regression");
}

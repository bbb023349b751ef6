//! Without a sandbox, a `verify` can install the project outside a copy, where altered files must not stay.

use std::fs;

use reasonix_testkit::wait_until;
use serde_json::json;

use super::real_tree::{host, unconfined};
use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn what_verify_installs_outside_a_copy_ends_up_as_the_jobs_own_version() {
    for (step, case, isolate) in
        [(fix(), FAILING, false), (edit("calc.sh", "$1 * 2", "2 * $1"), PASSING, true)]
    {
        let world = unconfined(project(&[case], [step]));
        let installed = world.home().join("installed");
        let verify = format!("cp calc.sh '{}' && {SUITE}", installed.display());
        let mut host = host(&world);

        let job = host.run("Do the task", json!({"verify": verify, "isolate": isolate}));

        assert_outcome(&job, "verified");
        let left = std::fs::read_to_string(installed).unwrap();
        isolate.then(|| host.apply(&job));
        assert_eq!(left, world.read("calc.sh"));
    }
}

/// A job whose `verify` installs `calc.sh` in the home directory, and hangs once it is an altered one.
fn hanging_on_altered_code(config: &str) -> (World, Host, String) {
    let world = project(&[PASSING], [edit("calc.sh", "$1 * 2", "2 * $1")]);
    world.user_config(&format!("sandbox = \"off\"\n{config}"));
    let verify = format!(
        "cp calc.sh ~/installed; test -s calc.sh && sh -n calc.sh || {{ touch ~/hangs; sleep 600; }}; {SUITE}"
    );
    let mut host = host(&world);
    let task = json!({"prompt": "Do the task", "verify": verify, "isolate": true});
    let id = host.0.call("reasonix_start_task", task).job_id().to_owned();
    (world, host, id)
}

#[test]
fn a_job_that_runs_out_of_time_still_puts_its_own_version_back() {
    let (world, mut host, id) = hanging_on_altered_code("worker_timeout_ms = 5000");

    let job = host.result(&id);

    assert!(world.home().join("hangs").exists(), "{}", job.text);
    assert_has(fs::read_to_string(world.home().join("installed")).unwrap(), "2 * $1");
    assert!(!job.text.contains("altered files"), "{}", job.text);
}

#[test]
fn a_cancel_runs_nothing_more_and_says_what_may_be_installed() {
    let (world, mut host, id) = hanging_on_altered_code("");
    wait_until("verify runs on altered code", || world.home().join("hangs").exists());

    host.0.call("reasonix_cancel_task", json!({"job_id": id}));

    assert_warns(&host.result(&id), "A check ran on altered files");
}

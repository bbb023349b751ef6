//! Workers and helpers as processes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::{env, process};

use reasonix_sandbox::{Detached, ProcessId, spawn_detached};
use rustix::io::{FdFlags, fcntl_setfd};

use super::fixture::{Fixture, processes_in, read, wait_until};

super::runner::tests! {
    Nothing: a_killed_worker_takes_its_commands_along, a_replaced_executable_still_runs_commands,
        a_detached_process_is_on_its_own, a_reused_pid_is_not_killed;
    Confinement: other_processes_cannot_be_signalled, nothing_is_written_after_a_worker_dies;
}

/// Kills a worker once its script has made the file `ready`, and waits for its commands to go.
fn kill_worker_during(fixture: &Fixture, script: &str) {
    let mut worker = Command::new(env::current_exe().unwrap());
    let mut worker = worker.args(["act", "worker"]).arg(&fixture.root).arg(script).spawn().unwrap();
    wait_until(|| fixture.project.join("ready").exists());
    assert!(processes_in(&fixture.project) >= 2);
    worker.kill().unwrap();
    worker.wait().unwrap();
    wait_until(|| processes_in(&fixture.project) == 0);
}

fn a_killed_worker_takes_its_commands_along(fixture: Fixture) {
    kill_worker_during(&fixture, "trap '' TERM; setsid sleep 6000 & touch ready; sleep 6000");
}

fn nothing_is_written_after_a_worker_dies(fixture: Fixture) {
    kill_worker_during(
        &fixture,
        "trap 'echo >late; rm ready' TERM; touch ready; sleep 6000 & wait",
    );
    assert!(fixture.project.join("ready").exists() && !fixture.project.join("late").exists());
}

fn a_replaced_executable_still_runs_commands(fixture: Fixture) {
    let renamed = fixture.root.join("any name");
    fs::copy(env::current_exe().unwrap(), &renamed).unwrap();
    let output =
        Command::new(renamed).args(["act", "replaced"]).arg(&fixture.root).output().unwrap();
    assert_eq!(output.stdout, b"still here\n", "{output:?}");
}

fn introduce(fixture: &Fixture) -> (Detached, ProcessId) {
    let mut detached =
        spawn_detached(&["act", "introduce"], File::create(fixture.root.join("log")).unwrap())
            .unwrap();
    let line = BufReader::new(&mut detached.stdout).lines().next().unwrap().unwrap();
    (detached, serde_json::from_str(&line).unwrap())
}

fn a_detached_process_is_on_its_own(fixture: Fixture) {
    let lock = File::create(fixture.root.join("the-lock")).unwrap();
    fcntl_setfd(&lock, FdFlags::empty()).unwrap();
    let (mut detached, id) = introduce(&fixture);
    let directory = std::path::PathBuf::from(format!("/proc/{}", id.pid()));
    let stat = read(directory.join("stat"));
    let fields: Vec<_> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
    assert_ne!(fields[1], process::id().to_string(), "its parent");
    assert_eq!(fields[3], id.pid().to_string(), "its session");
    assert_eq!(fs::read_link(directory.join("cwd")).unwrap().as_os_str(), "/");
    let open: Vec<_> = fs::read_dir(directory.join("fd"))
        .unwrap()
        .flat_map(|entry| entry.unwrap().path().read_link())
        .collect();
    assert!(!open.contains(&fixture.root.join("the-lock")));
    assert!(
        rustix::process::wait(rustix::process::WaitOptions::NOHANG).is_err(),
        "no child is left"
    );

    id.kill().unwrap();
    assert_eq!(detached.stdout.read(&mut [0]).unwrap(), 0);
    id.kill().unwrap();
}

fn a_reused_pid_is_not_killed(fixture: Fixture) {
    let (mut detached, id) = introduce(&fixture);
    let earlier: ProcessId =
        serde_json::from_value(serde_json::json!({"pid": id.pid(), "started": 1})).unwrap();
    earlier.kill().unwrap();
    detached.stdin.write_all(b"alive").unwrap();
    wait_until(|| read(fixture.root.join("log")) == "alive");
}

fn other_processes_cannot_be_signalled(fixture: Fixture) {
    let (_detached, id) = introduce(&fixture);
    fixture.fails(&format!("kill {}", id.pid()));
    fixture.ok("sleep 6000 & kill $!");
}

//! A full disk fails the job clearly and damages nothing.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use reasonix_testkit::{Gate, McpClient, Reply, wait_until};
use serde_json::json;

use super::rig::*;
use crate::support::*;

/// A server that has a disk of 2 MiB at `dir`, and the path by which we reach that disk.
fn host_on_small_disk(world: &World, dir: &Path) -> (McpClient, PathBuf) {
    fs::create_dir_all(dir).unwrap();
    let script = r#"cp -a "$1" "$1.seed" && mount -t tmpfs -o size=2m none "$1" &&
        cp -a "$1.seed/." "$1" && cd "$2" && exec "$0" serve"#;
    let mut command = world.command("unshare");
    command.args(["--user", "--map-root-user", "--mount", "sh", "-c", script, BINARY]);
    let host = McpClient::connect(command.arg(dir).arg(world.project()));
    let inside = format!("/proc/{}/root{}", host.pid(), dir.display());
    (host, inside.into())
}

/// Takes all the room, and returns the file to remove to get it back.
fn fill(disk: &Path) -> PathBuf {
    let path = disk.join("filler.signal");
    let mut file = File::create(&path).unwrap();
    while file.write_all(&[1; 4096]).is_ok() {}
    path
}

#[test]
#[ignore = "needs Linux with user namespaces, and unshare"]
fn a_full_state_disk_stops_the_job_and_loses_nothing() {
    let gate = Gate::new();
    let world = World::scripted([fix(), write("notes.txt", "model\n").after(&gate), done()]);
    world.write("notes.txt", "mine\n".repeat(9000));
    let (mut host, disk) = host_on_small_disk(&world, &state_dir(&world));
    let id = host.begin(json!({}));
    world.model.wait_for_requests(2);

    let filler = fill(&disk);
    assert_has(host.call("reasonix_start_task", json!({"prompt": "More"})).text, "disk is full");
    gate.open();

    let result = host.result(&id);
    assert_eq!(state(&result), ("failed", "failed"));
    assert_has(result.string("error"), "disk is full");
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    assert_eq!(world.read("notes.txt"), "mine\n".repeat(9000));
    fs::remove_file(filler).unwrap();
    assert_eq!(host.resume(&id, json!({}))["status"], "completed");
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
#[ignore = "needs Linux with user namespaces, and unshare"]
fn a_command_that_a_full_disk_kept_from_being_measured_is_measured_once_there_is_room() {
    let world =
        World::scripted([fix(), shell(&format!("seq 50000 > notes.txt; {}", pause_at("up")))]);
    allow_signals(&world);
    world.write("notes.txt", "mine\n");
    let (mut host, disk) = host_on_small_disk(&world, &state_dir(&world));
    let id = host.begin(json!({}));
    wait_for_file(&world, "up.signal");

    let filler = fill(&disk);
    crate::scenes::signal(&world.project(), "go.signal");

    let result = host.result(&id);
    assert_eq!(state(&result), ("failed", "failed"));
    assert_eq!(result["touchedFiles"], json!(["calc.sh"]));
    assert_has(warnings(&result.json).concat(), "could not all be measured");
    assert_has(host.changes(&id, "undo").text, "repeat this");
    assert_eq!(world.read("calc.sh"), FIXED);
    fs::remove_file(filler).unwrap();
    wait_until("the command is measured", || {
        host.result(&id)["touchedFiles"] == json!(["calc.sh", "notes.txt"])
    });
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!((world.read("calc.sh"), world.read("notes.txt")), (BROKEN.into(), "mine\n".into()));
}

#[test]
#[ignore = "needs Linux with user namespaces, and unshare"]
fn a_job_on_a_full_state_disk_can_be_cancelled() {
    let world = World::scripted([fix(), Reply::silence()]);
    let (mut host, disk) = host_on_small_disk(&world, &state_dir(&world));
    let id = host.begin(json!({}));
    world.model.wait_for_requests(2);
    fill(&disk);

    let cancelled = host.stop(&id);

    assert_eq!(cancelled["status"], "cancelled");
    assert_eq!(cancelled["changes"], json!(["M calc.sh +1 -1"]));
}

#[test]
#[ignore = "needs Linux with user namespaces, and unshare"]
fn a_full_project_disk_leaves_the_file_whole_and_fails_the_job() {
    let gate = Gate::new();
    let world = World::scripted([edit("calc.sh", "add", &"x".repeat(30_000)).after(&gate), done()]);
    allow_signals(&world);
    let (mut host, disk) = host_on_small_disk(&world, &world.project());
    let id = host.begin(json!({}));
    world.model.wait_for_requests(1);
    fill(&disk);
    let before = walk(&disk).len();

    gate.open();

    let result = host.result(&id);
    assert_eq!(world.read(disk.join("calc.sh")), BROKEN);
    assert_eq!(walk(&disk).len(), before);
    assert_eq!(state(&result), ("failed", "failed"), "{}", result.text);
    assert_has(result.string("error"), "disk is full");
}

//! Projects whose jobs were stored by earlier releases.
//!
//! Each folder in `projects` has a project, its jobs as that release left them, and its replies. They
//! must never be changed. In the project's one file, each worker turned on the switch of one letter:
//!
//! | Jobs | Switches | Left as |
//! |---|---|---|
//! | `first`, and its resume `second` | a, b | `first` is undone |
//! | `isolated`, by a child, and `isolated_resume` | c, d | Held |
//! | `applied`, by a child | e | Applied |
//! | `undone`, `undone_resume` | f, g | The resume is undone |
//! | `batch` | h, i, j | Task 2 is undone |
//! | `undone_batch` | k, l | Task 1 was undone, and then the batch |
//! | `attempts` | m | Applied |
//! | `killed` | | Its worker died while a command deleted `notes.txt` |
//!
//! Format 1 has only the first four rows.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use reasonix_jobs::Store;
use reasonix_testkit::{MockModel, Scratch, wait_until};
use serde_json::{Value, json};

use super::rig::*;
use crate::scenes::files_in;
use crate::support::*;

/// The project, and the replies of the release that made it, by the name of each job.
fn stored(format: u32) -> (World, Value) {
    let world = World::on(Scratch::with_git(), MockModel::always(done()));
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/it/jobs/projects/format-{format}"));
    let here = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        text.replace("/PROJECT", world.project().to_str().unwrap())
    };
    for file in walk(&source.join("project")) {
        let name = file.file_name().unwrap();
        world.write(name, here(&file));
        fs::set_permissions(world.path(name), fs::Permissions::from_mode(0o644)).unwrap();
    }
    let index = Store::at(state_dir(&world)).project_dir(&world.project()).join("jobs");
    for file in walk(&source.join("jobs")).into_iter().filter(|path| path.is_file()) {
        let path = file.strip_prefix(&source).unwrap();
        world.write(state_dir(&world).join(path), here(&file));
        world.write(index.join(path.iter().nth(1).unwrap()), "");
    }
    let replies = serde_json::from_str(&here(&source.join("replies.json"))).unwrap();
    (world, replies)
}

fn switches_on(world: &World) -> String {
    world.read("switches").lines().filter_map(|line| line.strip_suffix(" on")).collect()
}

/// Every job reads as it did, and goes in and out as it would had this release made it.
fn assert_whole(world: &World, replies: &Value) {
    let mut host = world.host();
    for (name, old) in replies.as_object().unwrap() {
        let new = host.result(old["job_id"].as_str().unwrap());
        for field in
            ["outcome", "proof", "changes", "diff", "output", "usage", "verify", "warnings"]
        {
            assert!(
                old[field].is_null() || new[field] == old[field],
                "{field} of {name}: {}",
                new.text
            );
        }
    }
    let others = if replies["batch"].is_null() { "" } else { "hjm" };
    let mut assert_move = |action: &str, name: &str, expected: String| {
        let reply = host.changes(replies[name]["job_id"].as_str().unwrap(), action);
        assert_eq!(switches_on(world), expected, "{action} {name}: {}", reply.text);
    };
    assert_move("undo", "undone", format!("be{others}"));
    assert_move("undo", "second", format!("e{others}"));
    assert_move("apply", "second", format!("abe{others}"));
    assert_move("undo", "first", format!("be{others}"));
    assert_move("apply", "isolated_resume", format!("bcde{others}"));
    assert_move("undo", "isolated", format!("bde{others}"));
    assert_move("undo", "applied", format!("bd{others}"));
    assert_move("apply", "undone_resume", format!("bdfg{others}"));
    if !others.is_empty() {
        assert_move("undo", "batch", "bdfgm".into());
        assert_move("apply", "batch", "bdfghjm".into());
        assert_move("apply", "undone_batch", "bdfghjlm".into());
        assert_move("undo", "attempts", "bdfghjl".into());
        assert_move("undo", "killed", "bdfghjl".into());
        assert_eq!(world.read("notes.txt"), "uncommitted\n");
    }
}

#[test]
fn every_job_of_each_released_format_opens_whole() {
    for format in [1, 2] {
        let (world, replies) = stored(format);
        assert_whole(&world, &replies);
    }
}

#[test]
fn a_stored_chain_and_a_stored_batch_can_be_resumed() {
    let (world, replies) = stored(2);
    let mut host = world.host();
    let mut resume = |name: &str| host.resume(replies[name]["job_id"].as_str().unwrap(), json!({}));

    assert_eq!(resume("isolated_resume")["changes"], json!(["M switches +2 -2"]));
    assert!(world.model.last_request().mentions("ORDER on d"));
    assert_eq!(resume("second")["changes"], json!(["M switches +1 -1"]));
    assert_eq!(resume("batch")["changes"], json!(["M switches +2 -2"]));
}

#[test]
fn a_kill_in_mid_migration_loses_nothing() {
    for (format, name) in [(1, "second"), (2, "isolated_resume"), (2, "undone_batch")] {
        let (world, replies) = stored(format);
        let dir = job_dir(&world, replies[name]["job_id"].as_str().unwrap());
        // The migration stops when it opens this pipe, with earlier jobs done and this one half way.
        let pipe = dir.join("record.json.new");
        assert_eq!(Ran::of(world.command("mkfifo").arg(&pipe)).code, 0);
        let mut reader = world.reasonix().arg("jobs").stdout(Stdio::null()).spawn().unwrap();
        wait_until("the migration gets there", || dir.join("journal.jsonl.new").exists());
        reader.kill().unwrap();
        reader.wait().unwrap();
        fs::remove_file(pipe).unwrap();

        assert_whole(&world, &replies);
    }
}

#[test]
fn a_kill_between_the_renames_of_one_job_loses_nothing() {
    let (world, replies) = stored(2);
    let dir = job_dir(&world, replies["second"]["job_id"].as_str().unwrap());
    let old = ["journal.jsonl", "record.json"].map(|name| (name, world.read(dir.join(name))));
    world.cli(&["jobs"]);
    for (name, text) in old {
        fs::rename(dir.join(name), dir.join(format!("{name}.new"))).unwrap();
        world.write(dir.join(name), text);
    }
    world.write(dir.join("migrated"), "");

    assert_whole(&world, &replies);
}

#[test]
fn a_job_that_an_older_release_still_runs_is_left_alone_until_it_ends() {
    let (world, replies) = stored(2);
    let id = |name: &str| replies[name]["job_id"].as_str().unwrap();
    let worker = File::create(job_dir(&world, id("second")).join("alive.lock")).unwrap();
    worker.lock().unwrap();
    let files = || ["first", "second"].map(|name| files_in(&job_dir(&world, id(name))));
    let (before, mut host) = (files(), world.host());

    assert_has(host.status(id("second")).text, "older reasonix is still at work");
    assert_eq!(host.status(id("batch"))["status"], "completed");
    assert_eq!(world.cli(&["gc"]).code, 0);
    assert!(files() == before);

    worker.unlock().unwrap();
    assert_whole(&world, &replies);
}

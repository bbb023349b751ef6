//! A write is the job's until its system call has returned, however long that takes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use super::*;

/// Takes a read lease on `notes`, so that the kernel stalls the next `open` that would write it.
/// The holder says so in `.tox/stalled`, and lets go after `seconds`.
fn stall_next_write(world: &World, seconds: u32) -> Child {
    let script = format!(
        "$SIG{{IO}} = sub {{ mkdir '.tox'; mkdir '.tox/stalled'; sleep {seconds}; exit }};
         open FILE, '<', 'notes'; fcntl FILE, 1024, 0 or die; $| = 1; print qq(held\\n); sleep 120"
    );
    let mut holder =
        world.command("perl").args(["-e", &script]).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(holder.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "held"
    );
    holder
}

fn overwrites_notes_and_undoes(replies: &[Reply], stalled_seconds: u32) {
    in_both_modes(replies, "", |world, host| {
        world.write("notes", "the only copy\n");
        let mut holder = stall_next_write(world, stalled_seconds);
        let job = host.run("Tidy", json!({}));
        holder.wait().unwrap();
        assert_eq!(job["changes"], json!(["M notes +1 -1"]), "{}", job.text);
        host.undo(&job);
        assert_eq!(world.read("notes"), "the only copy\n");
        host.apply(&job);
        assert_eq!(world.read("notes"), "new\n");
    });
}

#[test]
fn with_a_watch_an_open_that_stalls_for_seconds_is_still_the_jobs() {
    overwrites_notes_and_undoes(&[shell("echo new > notes"), done()], 7);
}

#[test]
fn with_a_watch_an_open_that_outlasts_its_command_is_still_the_jobs() {
    let start = "echo new > notes & until [ -e .tox/stalled ]; do sleep 0.02; done; sleep 0.3";
    let wait = "until grep -q new notes; do sleep 0.02; done";
    overwrites_notes_and_undoes(&[shell(start), shell(wait), done()], 2);
}

#[test]
#[ignore = "writes 400 MB several times"]
fn a_file_that_takes_long_to_truncate_is_kept_and_so_is_what_replaces_it() {
    const BYTES: u64 = 400 << 20;
    in_both_modes(&[shell("exec 3> data; sleep 0.3; echo new >&3"), done()], "", |world, host| {
        by_hand(world, &format!("head -c {BYTES} /dev/zero > data"));
        let job = host.run("Tidy", json!({}));
        host.undo(&job);
        assert_eq!(world.path("data").metadata().unwrap().len(), BYTES, "{}", job.text);
        host.apply(&job);
        assert_eq!(world.read("data"), "new\n");
    });
}

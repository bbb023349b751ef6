//! Going back to a checkpoint.

use std::path::PathBuf;

use reasonix_changes::Checkpoint;

use crate::fixture::{Project, TEN_LINES, merged, modify, replace};

#[test]
fn a_job_goes_back_and_forth_between_checkpoints_and_keeps_the_users_edit() {
    let project = Project::plain("seq 10 > a; head -c 300000 /dev/zero > big");
    let job = project.job("job").watched();
    let start = job.tracker.fingerprint();
    job.edit("a", "1", "one");
    job.writes(&[modify("big")], "echo 1 >> big");
    let (good, fingerprint) = (job.tracker.checkpoint(), job.tracker.fingerprint());
    job.tool(&["b"], "touch b");
    job.writes(&[modify("big")], "echo 2 >> big");
    assert_ne!(job.tracker.fingerprint(), fingerprint);

    merged(job.tracker.rewind(&good).unwrap());
    assert_eq!(job.tracker.fingerprint(), fingerprint);
    project.sh(&replace("a", "9", "mine"));
    merged(job.tracker.rewind(&Checkpoint::START).unwrap());
    assert!(job.net().is_empty() && start != fingerprint);
    assert_eq!(project.read("a"), TEN_LINES.replace('9', "mine"));

    merged(job.tracker.rewind(&good).unwrap());
    assert_eq!(job.lines(), ["M a +1 -1", "M big (binary)"]);
    assert_eq!(project.sh("grep '[a-z]' a; tail -c 2 big; ls"), "one\nmine\n1\na\nbig\n");
}

#[test]
fn a_change_that_was_stashed_is_missing_and_one_beside_an_edit_is_not() {
    let project = Project::committed("seq 10 | tee a b");
    let job = project.job("job");
    job.edit("a", "1", "one");
    job.edit("b", "1", "one");
    project.sh(&format!("git stash -q -- a; {}", replace("b", "9", "mine")));
    assert_eq!(job.net().missing_from(&project.root).unwrap(), [PathBuf::from("a")]);
}

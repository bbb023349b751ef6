//! Going back to a checkpoint, and landing other jobs' work.

use std::path::PathBuf;

use reasonix_changes::{ChangeLog, Checkpoint, OnConflict, Outcome, PrivateCopy, Sharing};

use crate::fixture::{Job, Project, TEN_LINES, conflicts, merged, modify, replace};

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

fn task(project: &Project, from: &str, to: &str) -> Job {
    let copy = project.root.with_file_name(to);
    PrivateCopy::create(&project.root, &copy, Sharing::MountPoints).unwrap();
    let job = project.job_in(&copy, to);
    job.edit("a", from, to);
    job.tool(&[to], &format!("echo x > {to}"));
    job
}

#[test]
fn a_batch_is_undone_exactly_also_after_one_of_its_tasks() {
    let project = Project::plain("seq 10 > a");
    let tasks = [task(&project, "2", "two"), task(&project, "3", "three")];
    project.sh(&replace("a", "9", "mine"));
    let before = project.picture();
    let batch = project.job("batch");
    for task in tasks.iter().chain(&tasks) {
        merged(batch.tracker.land(&task.net(), OnConflict::Refuse).unwrap());
    }
    assert_eq!(batch.lines(), ["M a +2 -2", "A three +1", "A two +1"]);

    merged(tasks[0].net().undo(&project.root).unwrap());
    assert_eq!(project.sh("grep '[a-z]' a; ls"), "three\nmine\na\nthree\n");
    ChangeLog::open(&batch.log).unwrap().follow(&tasks[0].log).unwrap();
    batch.undo();
    assert_eq!(project.picture(), before);
}

#[test]
fn files_that_conflict_can_be_left_out_of_a_landing() {
    let project = Project::plain("seq 10 > a");
    let task = task(&project, "2", "two").net();
    project.sh(&replace("a", "2", "mine"));
    let batch = project.job("batch");
    assert_eq!(conflicts(batch.tracker.land(&task, OnConflict::Refuse).unwrap()), ["a"]);
    assert!(batch.net().is_empty());

    let landed = batch.tracker.land(&task, OnConflict::LeaveOut).unwrap();

    let Outcome::Merged { files, skipped, .. } = landed else { panic!("{landed:?}") };
    assert_eq!((files, &skipped[0].path), (vec!["two".into()], &"a".into()));
    assert_eq!(batch.lines(), ["A two +1"]);
}

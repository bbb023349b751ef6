//! Several jobs in one tree.

use crate::fixture::{Job, MINUTE, Project, TEN_LINES, replace};

fn is_uncertain(job: &Job) -> Vec<bool> {
    job.net().files().iter().map(|file| file.uncertain).collect()
}

#[test]
fn another_jobs_file_tools_are_subtracted_from_our_command() {
    let project = Project::committed("seq 10 | tee shared theirs");
    let (ours, theirs) = (project.job("ours"), project.job("theirs"));
    ours.tracker.before_command(MINUTE).unwrap();
    theirs.edit("theirs", "1", "one");
    theirs.edit("theirs", "one", "uno");
    theirs.tool(&["d/new"], "mkdir d; touch d/new");
    theirs.edit("shared", "1", "one");
    project.sh(&replace("shared", "5", "five"));
    theirs.edit("shared", "9", "nine");
    ours.tracker.after_step().unwrap();

    assert_eq!(ours.lines(), ["M shared +1 -1"]);
    assert_eq!(is_uncertain(&ours), [false]);
    assert!(ours.tracker.others_edited().unwrap());
    ours.undo();
    assert_eq!(project.read("shared"), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n10\n");
    theirs.undo();
    assert_eq!(project.sh("git status --porcelain; ls"), "shared\ntheirs\n");
}

#[test]
fn overlapping_commands_are_uncertain_and_later_ones_are_not() {
    let project = Project::plain("");
    let (first, second) = (project.job("first"), project.job("second"));
    first.tracker.before_command(MINUTE).unwrap();
    second.command("touch a");
    first.tracker.after_step().unwrap();
    first.command("touch b");
    assert_eq!(is_uncertain(&first), [true, false]);
    assert_eq!(is_uncertain(&second), [true]);
    first.tracker.absorb(&second.log).unwrap();
    assert_eq!(first.lines(), ["A a", "A b"]);
    first.undo();
    assert_eq!(project.sh("ls"), "");
}

#[test]
fn children_are_absorbed_once_and_in_time_order() {
    let project = Project::plain("seq 10 > a");
    let (parent, early, late) = (project.job("parent"), project.job("early"), project.job("late"));
    early.edit("a", "1", "one");
    late.command(&format!("{}; echo x > b", replace("a", "one", "uno")));
    parent.edit("a", "uno", "eins");
    for child in [&late, &early, &late] {
        parent.tracker.absorb(&child.log).unwrap();
    }
    assert!(!parent.tracker.others_edited().unwrap());
    assert_eq!(parent.tracker.touched().len(), 2);
    [early.log.clone(), late.log.clone()]
        .iter()
        .for_each(|log| std::fs::remove_dir_all(log).unwrap());
    assert_eq!(parent.lines(), ["M a +1 -1", "A b +1"]);
    parent.undo();
    assert_eq!(project.read("a"), TEN_LINES);
}

#[test]
fn a_file_that_another_job_is_staging_is_no_change() {
    let project = Project::plain("touch .reasonix-7-0.tmp");
    let job = project.job("job");
    job.command("rm .reasonix-7-0.tmp; touch .reasonix-7-1.tmp .reasonix-notes");
    assert_eq!(job.lines(), ["A .reasonix-notes"]);
}

#[test]
fn what_others_put_in_a_directory_that_a_tool_creates_stays_theirs() {
    let project = Project::plain("");
    let job = project.job("job");
    job.tool(&["d", "d/ours"], "mkdir d; touch d/ours d/theirs d/.reasonix-7-0.tmp");
    assert_eq!(job.lines(), ["A d/ours"]);
    job.undo();
    assert_eq!(project.sh("ls d"), "theirs\n");
}

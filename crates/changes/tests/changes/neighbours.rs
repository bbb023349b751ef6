//! Several jobs in one tree.

use crate::fixture::{Project, TEN_LINES, create, replace, sh};

#[test]
fn with_a_watch_nothing_of_another_job_is_ours() {
    let project = Project::committed("seq 10 > theirs");
    let (ours, theirs) = (project.job("ours").watched(), project.job("theirs"));
    ours.tracker.before_command().unwrap();
    theirs.edit("theirs", "1", "one");
    ours.report(&[create("a")], "touch a");
    ours.tracker.after_step().unwrap();

    assert_eq!(ours.lines(), ["A a"]);
    assert!(!ours.net().files()[0].uncertain && ours.net().notes().is_empty());
    assert!(ours.tracker.others_edited().unwrap());
}

#[test]
fn without_a_watch_nothing_of_another_job_is_ours_either() {
    let project = Project::plain("");
    let (first, second) = (project.job("first"), project.job("second"));
    let shadow = first.begin_command();
    second.command("mkdir shared; touch shared/theirs");
    sh(&shadow, "mkdir shared; touch shared/ours");
    first.tracker.after_step().unwrap();
    assert_eq!(first.lines(), ["A shared/ours"]);
    first.undo();
    assert_eq!(project.sh("ls shared"), "theirs\n");
}

#[test]
fn a_refused_edit_does_not_claim_what_someone_wrote_meanwhile() {
    let project = Project::plain("seq 10 > a");
    let job = project.job("job");
    job.announce(&["a"]);
    project.sh(&replace("a", "1", "mine"));
    job.tracker.cancel_step().unwrap();
    drop(job);
    assert!(project.job("job").net().is_empty());
}

#[test]
fn the_steps_of_children_count_in_time_order() {
    let project = Project::plain("seq 10 > a");
    let (mut parent, early, late) =
        (project.job("parent"), project.job("early"), project.job("late"));
    early.edit("a", "1", "one");
    late.command(&format!("{}; echo x > b", replace("a", "one", "uno")));
    parent.edit("a", "uno", "eins");
    parent.include(&late);
    parent.include(&early);
    assert!(!parent.tracker.others_edited().unwrap());
    assert_eq!(parent.tracker.touched().len(), 2);
    assert_eq!(parent.lines(), ["M a +1 -1", "A b +1"]);
    parent.undo();
    assert_eq!(project.read("a"), TEN_LINES);
}

#[test]
fn a_file_that_another_job_is_staging_is_no_change() {
    let project = Project::plain("touch .reasonix-7-0.tmp");
    let job = project.job("job");
    job.command("touch .reasonix-7-1.tmp .reasonix-notes");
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

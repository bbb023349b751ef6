//! Several patches in one project, and what the log makes of them.

use reasonix_changes::{Action, ChangeSet, MergeResult, OnConflict, Placement, Stack};

use crate::fixture::{Job, Project, TEN_LINES, conflicts, merged, replace};

/// A job in a copy of the project that replaces a line of `a`, and adds a file.
fn task(project: &Project, from: &str, to: &str) -> Job {
    project.sh(&format!("cp -a . ../{to}"));
    let job = project.job_in(&project.root.with_file_name(to), to);
    job.edit("a", from, to);
    job.tool(&[to], &format!("echo x > {to}"));
    job
}

fn stacks(jobs: &[Job]) -> Vec<Stack> {
    jobs.iter().map(|job| job.patches.clone()).collect()
}

#[test]
fn a_batch_is_undone_exactly_also_after_one_of_its_tasks() {
    let project = Project::plain("seq 10 > a");
    let tasks = [task(&project, "2", "two"), task(&project, "3", "three")];
    project.sh(&replace("a", "9", "mine"));
    let (before, batch) = (project.picture(), stacks(&tasks));
    tasks.iter().chain(&tasks).for_each(|task| merged(task.perform(Action::Land)));
    assert_eq!(
        ChangeSet::of(&batch).unwrap().lines("".as_ref()),
        ["M a +2 -2", "A three +1", "A two +1"]
    );

    tasks[0].undo();
    assert_eq!(project.sh("grep '[a-z]' a; ls"), "three\nmine\na\nthree\n");
    assert_eq!(project.log().placement(&batch).unwrap(), Placement::Partly);
    merged(project.log().perform(Action::Undo, "batch", &batch, &[]).unwrap());

    assert_eq!(project.picture(), before);
}

#[test]
fn tasks_that_rewrite_one_line_in_turn_go_out_and_in_together() {
    let project = Project::plain("seq 10 > a");
    let tasks = [("2", "two"), ("two", "deux"), ("deux", "zwei")].map(|(from, to)| {
        let task = task(&project, from, to);
        merged(task.perform(Action::Land));
        task
    });
    let (after, batch) = (project.picture(), stacks(&tasks));
    assert_eq!(conflicts(tasks[0].perform(Action::Undo)), ["a"]);
    assert_eq!(ChangeSet::of(&batch).unwrap().lines("".as_ref())[0], "M a +1 -1");

    for _ in 0..2 {
        merged(project.log().perform(Action::Undo, "batch", &batch, &[]).unwrap());
        assert_eq!(project.read("a"), TEN_LINES);
        for _ in 0..2 {
            merged(project.log().perform(Action::Apply, "batch", &batch, &[]).unwrap());
            assert_eq!(project.picture(), after);
        }
    }
}

#[test]
fn a_landing_does_not_claim_what_the_user_had_changed_in_the_same_way() {
    let project = Project::plain("seq 10 > a");
    let task = task(&project, "2", "two");
    project.sh(&replace("a", "2", "two"));
    let before = project.picture();

    merged(task.perform(Action::Land));
    task.undo();

    assert_eq!(project.picture(), before);
}

#[test]
fn files_that_conflict_can_be_left_out_of_a_copy() {
    let project = Project::plain("seq 10 > a");
    let task = task(&project, "2", "two").net();
    project.sh(&replace("a", "2", "mine"));
    assert_eq!(conflicts(task.merge_into(&project.root, OnConflict::Refuse).unwrap()), ["a"]);
    assert_eq!(project.sh("ls"), "a\n");

    let outcome = task.merge_into(&project.root, OnConflict::LeaveOut).unwrap();

    let MergeResult::Merged { files, skipped, .. } = outcome else { panic!("{outcome:?}") };
    assert_eq!((files, &skipped[0].path), (vec!["two".into()], &"a".into()));
}

#[test]
fn what_a_check_destroys_is_restored_by_undo_and_not_destroyed_again_by_apply() {
    let project = Project::plain("seq 10 > a; echo mine > notes");
    let before = project.picture();
    let job = project.job("job");
    job.edit("a", "1", "one");
    job.check("rm notes");
    assert_eq!(job.lines(), ["M a +1 -1"]);

    job.undo();
    assert_eq!(project.picture(), before);
    job.apply();

    assert_eq!(project.sh("head -1 a; cat notes"), "one\nmine\n");
}

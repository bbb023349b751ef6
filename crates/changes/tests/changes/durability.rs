//! Dead workers and damaged logs.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, SystemTime};

use reasonix_changes::{ChangeSet, Error, Patch};
use reasonix_sandbox::View;

use crate::fixture::{Project, orphan, sh};

#[test]
fn an_open_step_is_recovered_only_once_its_worker_is_gone() {
    let project = Project::committed("echo 1 > a");
    project.sh("echo mine > notes");
    let before = project.picture();
    let job = project.job("job");
    job.announce(&["a", "notes"]);
    project.sh("echo 2 >> a; rm notes");
    job.patches[0].recover(&job.tree, &job.cache).unwrap();
    assert!(job.net().is_empty());
    let job = orphan(&project, job);
    assert_eq!(job.lines(), ["M a +1", "D notes -1"]);
    job.undo();
    assert_eq!(project.picture(), before);
}

#[test]
fn recovery_leaves_out_what_changed_after_the_step_must_have_ended() {
    let project = Project::plain("echo 1 | tee early late");
    let job = project.job("job");
    let log_dir = job.log.clone();
    job.announce(&["early", "late"]);
    project.sh("echo 2 | tee early late");
    let late = fs::File::options().write(true).open(project.root.join("late")).unwrap();
    late.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    drop(job);
    assert_eq!(project.job("job").lines(), ["M early +1 -1"]);
    assert_eq!(sh(&log_dir, "cat earlier/*/late"), "1\n");
}

#[test]
fn what_changed_during_a_check_that_was_killed_is_set_aside() {
    let project = Project::committed("echo '*.log' > .gitignore; echo 1 | tee a same");
    project.sh("mkdir data; echo mine | tee data/rows notes run.log");
    let job = project.job("job");
    job.edit("a", "1", "2");
    job.tracker.before_check().unwrap();
    project.sh("rm -r data; echo broken | tee notes run.log new; touch same");
    job.patches[0].recover(&job.tree, &job.cache).unwrap();
    assert_eq!(job.notes(), [""; 0], "its worker still lives");

    let job = orphan(&project, job);

    assert_eq!(job.set_aside(), "data/rows:mine\nnotes:mine\n");
    assert!(job.notes()[0].ends_with("so undo leaves those changes: data/rows, notes."));
    job.undo();
    assert_eq!(project.sh("cat a notes"), "1\nbroken\n");
    assert!(job.patches[0].holds_other_versions().unwrap());
}

#[test]
fn a_save_is_not_the_checks_if_the_worker_dies_while_it_finds_that_out() {
    let project = Project::committed("echo 1 | tee fixture saved");
    let job = project.job("job");
    job.tracker.before_check().unwrap();
    project.sh("rm fixture; echo mine > saved");
    let die = |shadow: View| {
        sh(&shadow.copy, "rm fixture");
        panic::resume_unwind(Box::new("killed"))
    };
    panic::catch_unwind(AssertUnwindSafe(|| job.tracker.after_check(die))).unwrap_err();

    let job = orphan(&project, job);

    assert_eq!(job.set_aside(), "fixture:1\nsaved:1\n");
    assert!(!job.net().has_anything_to_undo());
}

#[test]
fn a_command_that_a_log_of_format_2_left_open_is_said_to_be_unknown() {
    let project = Project::plain("echo 1 > a");
    let job = project.job("job");
    job.edit("a", "1", "2");
    let begin = r#"{"begin":{"id":7,"owner":8,"deadline":9,"is_check":false}}"#;
    sh(&job.log, &format!("echo '{begin}' >> steps.jsonl"));
    let job = orphan(&project, job);
    assert_eq!(job.lines(), ["M a +1 -1"]);
    assert_eq!(job.notes(), ["Undo does not cover the command during which the worker died."]);
}

#[test]
fn a_log_cut_at_any_byte_opens_and_can_be_continued() {
    let project = Project::plain("seq 3 > a");
    let job = project.job("job");
    job.edit("a", "1", "one");
    let path = job.log.join("steps.jsonl");
    let whole = fs::read(&path).unwrap();
    for len in 0..whole.len() {
        fs::write(&path, &whole[..len]).unwrap();
        assert!(job.net().is_empty());
    }
    drop(job);
    let job = project.job("job");
    job.edit("a", "3", "three");
    assert_eq!(job.lines(), ["M a +2 -2"]);
}

#[test]
fn missing_damaged_and_newer_logs_are_told_apart() {
    let project = Project::plain("");
    let read = || ChangeSet::of(&[vec![Patch::new("job".into(), project.root.clone(), true)]]);
    assert!(read().unwrap().is_empty());
    project.sh(r#"echo '{"version":99}' > steps.jsonl"#);
    assert!(matches!(read(), Err(Error::Newer { version: 99, .. })));
    project.sh(r#"printf '{"version":3}\nnull\n' > steps.jsonl"#);
    assert!(matches!(read(), Err(Error::Damaged { .. })));
}

#[test]
fn a_step_is_refused_when_the_old_bytes_cannot_be_saved() {
    let project = Project::plain("echo 1 > a");
    let job = project.job("job");
    fs::create_dir_all(job.log.join("contents.pack")).unwrap();
    assert!(
        job.tracker
            .before_write(&[project.root.join("a")])
            .unwrap_err()
            .to_string()
            .contains("contents.pack")
    );
    sh(&job.begin_command(), "echo 3 > a");
    assert!(job.tracker.after_step().is_err());
    assert_eq!(project.read("a"), "1\n");
    fs::remove_dir(job.log.join("contents.pack")).unwrap();
    job.edit("a", "1", "2");
    assert_eq!(job.lines(), ["M a +1 -1"]);
}

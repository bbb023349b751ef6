//! What a check destroys among by-products, where a person's file looks like a build's.

use reasonix_changes::{Action, Checkpoint, MergeResult};

use crate::fixture::{Job, Project, create, modify, orphan, remove, sh, versions_in};

const EMPTIED: &str = "The job also deleted files in out. Undo brings them back.";

fn built() -> Project {
    let project = Project::committed("printf 'out\\n*.log\\ndeploy\\n' > .gitignore");
    project.sh("mkdir out; echo mine | tee out/notes out/app.js train.log deploy; chmod +x deploy");
    project
}

fn watched_check(job: &Job, writes: &[reasonix_sandbox::Write], script: &str) {
    job.tracker.before_check().unwrap();
    job.report(writes, script);
    job.tracker.after_step().unwrap();
}

/// The notes of the job's own reply.
fn warnings(job: &Job) -> Vec<String> {
    let net = job.net();
    net.notes().iter().filter(|it| !it.is_only_for_undo()).map(ToString::to_string).collect()
}

#[test]
fn what_a_check_deletes_comes_back_whatever_its_name_and_costs_no_second_run() {
    for is_watched in [true, false] {
        let project = built();
        // In a shadow, this file names the shadow.
        project.sh("pwd > out/where");
        let (before, job) = (project.picture(), project.job("job"));
        let job = if is_watched { job.watched() } else { job };
        let gone = ["out/notes", "out/app.js", "out/where", "out", "train.log", "deploy"];
        job.tracker.before_check().unwrap();
        job.report(&gone.map(remove)[..if is_watched { 6 } else { 0 }], "rm -r out *.log deploy");
        job.tracker.after_check(|_| panic!("it was repeated")).unwrap();

        assert_eq!((job.lines().len(), warnings(&job)), (0, vec![EMPTIED.to_owned()]));
        job.undo();
        assert!(project.picture() == before);
    }
}

#[test]
fn a_rebuild_brings_no_warning_and_undo_goes_back_to_before_the_first() {
    let project = built();
    let (before, job) = (project.picture(), project.job("job").watched());
    watched_check(
        &job,
        &[remove("out/app.js"), modify("out/notes")],
        "rm out/app.js; date > out/notes",
    );
    assert_eq!(warnings(&job), [EMPTIED]);
    watched_check(&job, &[create("out/app.js")], "echo first > out/app.js");
    watched_check(&job, &[modify("out/app.js")], "echo second > out/app.js");
    job.tracker.rewind(&Checkpoint::START).unwrap();

    assert_eq!((warnings(&job).len(), project.read("out/app.js")), (0, "second\n".into()));
    job.undo();
    assert!(project.picture() == before);
}

#[test]
fn a_file_that_a_later_check_makes_again_as_it_was_is_no_loss() {
    let project = built();
    let job = project.job("job");
    job.check("rm out/app.js");
    job.check("echo mine > out/app.js");
    assert_eq!((warnings(&job).len(), job.net().has_anything_to_undo()), (0, false));
}

#[test]
fn undo_sets_aside_what_it_cannot_put_back_over_a_later_build() {
    let project = built();
    let job = project.job("job").watched();
    watched_check(&job, &[modify("out/notes")], "echo check > out/notes");
    job.writes(&[modify("out/app.js")], "echo job > out/app.js");
    project.sh("echo later | tee out/notes out/app.js");

    let MergeResult::Merged { set_aside, .. } = job.perform(Action::Undo) else { panic!() };

    assert_eq!(project.sh("cat out/*"), "later\nlater\n");
    let kept = sh(set_aside.unwrap().as_ref(), "cd earlier; grep . out/*");
    assert_eq!(kept, "out/app.js:mine\nout/notes:mine\n");
}

#[test]
fn unwatched_an_overwrite_may_be_the_users_so_undo_leaves_it_and_each_version_is_set_aside() {
    let project = built();
    let job = project.job("job");
    job.check_beside("echo first > out/app.js", "echo saved > out/notes");
    job.check("echo second | tee out/app.js out/notes");

    assert_eq!((warnings(&job).len(), job.notes().len()), (0, 1));
    assert!(!job.patches[0].holds_other_versions().unwrap(), "clean-up need not spare the job");
    job.undo();
    assert_eq!(project.sh("cat out/*"), "second\nsecond\n");
    let versions = "out/app.js:first\nout/app.js:mine\nout/notes:mine\nout/notes:saved\n";
    assert_eq!(versions_in(&job.log, "by-products"), versions);
}

#[test]
fn unwatched_what_a_killed_check_destroyed_is_set_aside_as_the_project_had_it() {
    let project = built();
    project.sh("pwd > out/notes");
    let job = project.job("job");
    job.tracker.before_check().unwrap();
    project.sh("rm out/notes train.log; echo half > out/app.js");

    let job = orphan(&project, job);

    assert_eq!(job.set_aside(), format!("out/notes:{}\n", project.root.display()));
    assert_eq!(versions_in(&job.log, "by-products"), "out/app.js:mine\ntrain.log:mine\n");
}

#[test]
fn a_tracked_file_is_no_by_product_whatever_its_name_or_mode() {
    let project = Project::committed("echo 1 | tee expected.out run; chmod +x run");
    let job = project.job("job");
    job.check("echo 2 > expected.out; rm run");
    let told = "verify overwrote or deleted these files, which undo restores: expected.out, run.";
    assert_eq!(job.notes(), [told]);
}

#[test]
fn a_large_file_that_is_built_again_as_it_was_takes_no_space_once_the_job_has_ended() {
    let project = built();
    project.sh("head -c 300000 /dev/zero > out/same; head -c 300000 /dev/urandom > out/other");
    let (before, job) = (project.picture(), project.job("job").watched());
    let script = "head -c 300000 /dev/zero | tee out/same > out/other";
    watched_check(&job, &[modify("out/same"), modify("out/other")], script);
    job.tracker.finish().unwrap();

    assert_eq!(sh(&job.log, "ls large | wc -l").trim(), "1");
    job.undo();
    assert!(project.picture() == before);
}

#[test]
fn a_job_that_holds_the_only_copy_of_a_file_from_a_folder_of_output_says_so_to_clean_up() {
    for (script, is_only_copy) in [("rm out/notes", true), ("rm out/a.o", false)] {
        let project = built();
        project.sh("echo object > out/a.o");
        let job = project.job("job");
        job.check(script);
        assert_eq!(project.log().holds_only_copy(&[job.patches]).unwrap(), is_only_copy);
    }
}

#[test]
fn an_old_build_that_a_rewind_brings_back_has_its_old_date() {
    let project = built();
    project.sh("touch -t 200001010000 out/app.js");
    let date = || project.root.join("out/app.js").metadata().unwrap().modified().unwrap();
    let (built, job) = (date(), project.job("job").watched());
    watched_check(&job, &[modify("out/app.js")], "echo check > out/app.js");
    let checkpoint = job.tracker.checkpoint();
    job.writes(&[modify("out/app.js")], "echo command > out/app.js");
    job.tracker.rewind(&checkpoint).unwrap();
    assert_eq!((project.read("out/app.js").as_str(), date()), ("mine\n", built));
}

#[test]
fn unwatched_rebuilds_past_the_budget_are_told_of_and_leave_room_for_all_else() {
    let project = built();
    let job = project.job("job").with_budget(30);
    for round in 0..8 {
        job.check(&format!("echo run {round} | tee train.log out/app.js"));
    }
    job.check("rm out/notes");
    job.tool(&[".gitignore"], "echo more >> .gitignore");

    let is_told = warnings(&job).iter().any(|it| it.contains("kept of out/app.js, train.log."));
    assert_eq!((is_told, job.net().has_unlisted_changes()), (!project.has_clones(), false));
    job.undo();
    assert_eq!(project.read("out/notes"), "mine\n");
}

#[test]
fn unwatched_what_the_user_creates_in_a_folder_of_output_during_a_check_is_theirs() {
    let project = built();
    let job = project.job("job");
    job.check("rm out/notes");
    job.check_beside("true", "echo saved | tee out/notes out/new new.log");
    job.command("rm out/new new.log");

    job.undo();

    assert_eq!(project.sh("cat out/notes out/new new.log"), "saved\n".repeat(3));
    assert_eq!(versions_in(&job.log, "by-products"), "out/notes:mine\n");
}

#[test]
fn a_file_that_was_once_replaced_by_its_like_is_still_kept() {
    let project = built();
    let job = project.job("job").watched();
    job.tracker.before_check().unwrap();
    job.report(&[remove("out/notes"), create("out/notes")], "rm out/notes; echo mine > out/notes");
    watched_check(&job, &[remove("out/notes")], "rm out/notes");
    job.undo();
    assert_eq!(project.read("out/notes"), "mine\n");
}

#[test]
fn unwatched_a_folder_of_output_may_turn_into_a_file() {
    let project = built();
    project.sh("mkdir out/docs; echo mine > out/docs/page");
    let job = project.job("job");
    job.check("rm -r out/docs; echo new > out/docs");

    let MergeResult::Merged { set_aside, .. } = job.perform(Action::Undo) else { panic!() };

    assert_eq!(project.read("out/docs"), "new\n");
    assert_eq!(sh(set_aside.unwrap().as_ref(), "cat earlier/out/docs/page"), "mine\n");
}

#[test]
fn output_that_each_check_writes_again_as_it_was_is_copied_once() {
    let project = built();
    let job = project.job("job").watched();
    (0..3).for_each(|_| watched_check(&job, &[modify("out/app.js")], "echo mine > out/app.js"));
    assert_eq!(sh(&job.log, "cat contents.pack"), "mine\n");
}

#[test]
fn unwatched_a_formatter_still_counts_for_a_file_that_the_job_edited_in_a_folder_of_output() {
    let project = built();
    let job = project.job("job");
    job.edit("out/app.js", "mine", "jobs");
    job.check("echo formatted >> out/app.js");
    assert_eq!(job.lines(), ["M out/app.js +2 -1"]);
    job.undo();
    assert_eq!(project.read("out/app.js"), "mine\n");
}

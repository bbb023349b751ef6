//! Old bytes that a command can reach in the project, and that the shadow doesn't have.

use reasonix_changes::{PrivateCopy, Sharing};

use crate::fixture::{Job, Project, orphan, sh, sparse};

const UNATTRIBUTED: &str = "so undo leaves those changes:";

#[test]
fn without_a_sandbox_what_a_command_overwrites_in_the_project_itself_is_set_aside() {
    let project = Project::committed("echo 1 | tee ours theirs gone same");
    let job = project.job("job").unconfined();
    let leave = format!("cd '{}'", project.root.display());
    job.command(&format!("echo 2 > ours; {leave}; echo 2 > theirs; rm gone; touch same new"));
    job.edit("ours", "2", "3");
    job.command(&format!("{leave}; echo 3 > theirs"));

    assert_eq!(job.lines(), ["M ours +1 -1"]);
    assert_eq!(job.set_aside(), "gone:1\ntheirs:1\ntheirs:2\n");
    let [changed, kept] = &job.notes()[..] else { panic!("{:?}", job.notes()) };
    assert!(changed.ends_with("so undo leaves those changes: gone, theirs."), "{changed}");
    assert!(kept.ends_with("job/earlier."), "{kept}");
}

/// `data` holds over 1 GiB, so that a shadow without clones only links to it.
fn with_dataset() -> Project {
    let project = Project::committed("echo data > .gitignore");
    project.sh("mkdir data; echo mine | tee data/deleted data/replaced data/appended data/same");
    (0..9).for_each(|shard| sparse(&project.root.join(format!("data/{shard}")), 120));
    project
}

/// Runs `script` in the open step, and ends that as a living worker or as a killed one does.
fn end_with(project: &Project, job: Job, script: &str, is_killed: bool) -> Job {
    project.sh(script);
    if is_killed {
        return orphan(project, job);
    }
    job.tracker.after_step().unwrap();
    job
}

#[test]
fn what_a_check_destroys_in_a_folder_that_is_too_big_to_copy_is_set_aside() {
    for is_killed in [false, true] {
        let project = with_dataset();
        let job = project.job("job");
        job.tracker.before_check().unwrap();
        let script = "cd data; rm deleted; echo new > new; mv new replaced; echo more >> appended";

        let job = end_with(&project, job, script, is_killed);

        let (kept, notes) = (job.set_aside(), job.notes());
        if project.has_clones() {
            assert_eq!(kept, "data/appended:mine\ndata/deleted:mine\ndata/replaced:mine\n");
        } else {
            assert_eq!(kept, "data/deleted:mine\ndata/replaced:mine\n");
            assert!(notes[0].ends_with("could not be kept: data/appended."), "{notes:?}");
        }
    }
}

#[test]
fn a_nested_repository_that_a_check_deletes_is_set_aside_and_one_that_it_reads_is_not() {
    for is_killed in [false, true] {
        let project = Project::plain("for it in gone read; do git init -qb main $it; done");
        project.sh("cd read; touch a; git add a");
        let job = project.job("job");
        job.tracker.before_check().unwrap();

        let job =
            end_with(&project, job, "rm -r gone/.git; cd read; git rm -qf --cached a", is_killed);

        let kept = job.set_aside();
        assert!(kept.contains("gone/.git/HEAD:ref: refs/heads/main\n"), "{kept}");
        assert!(!kept.contains("read/"), "{kept}");
        assert!(job.notes()[0].contains(UNATTRIBUTED), "{:?}", job.notes());
    }
}

#[test]
fn a_check_that_leaves_a_dataset_alone_brings_no_note() {
    for is_killed in [false, true] {
        let project = with_dataset();
        let job = project.job("job");
        job.check("true");
        project.sh("echo saved between checks > data/same; rm data/deleted");
        job.tracker.before_check().unwrap();
        assert_eq!(end_with(&project, job, "cat data/same", is_killed).notes(), [""; 0]);
    }
}

#[test]
fn without_a_sandbox_neither_a_second_write_in_the_shadow_nor_an_ignored_folder_costs_a_file() {
    for is_killed in [false, true] {
        let project = Project::committed("printf 'out\\nnode_modules' > .gitignore");
        project.sh("mkdir out node_modules; echo mine | tee both out/notes out/a.o node_modules/a");
        let job = project.job("job").unconfined();
        sh(&job.begin_command(), "echo job > both");

        let job = end_with(&project, job, "echo job | tee both; rm -r out node_modules", is_killed);

        assert_eq!(job.set_aside(), "both:mine\nout/notes:mine\n");
    }
}

#[test]
fn without_a_sandbox_what_a_command_in_a_private_copy_destroys_in_the_project_is_set_aside() {
    for is_killed in [false, true] {
        let project = Project::committed("echo 1 | tee ours saved gone");
        let dest = project.root.with_file_name("copy");
        let copy = PrivateCopy::create(&project.root, &dest, Sharing::Links).unwrap();
        let job = project.job_in(&copy.root, "job").unconfined();
        job.command("echo 2 > ours");
        project.sh("echo mine > saved");
        job.begin_command();

        let job = end_with(&project, job, "rm gone; echo job > saved", is_killed);

        assert_eq!(job.set_aside(), "gone:1\nsaved:mine\n");
        assert!(job.notes()[0].ends_with(&format!("{UNATTRIBUTED} gone, saved.")));
        assert_eq!(job.lines(), ["M ours +1 -1"]);
    }
}

#[test]
fn without_a_sandbox_a_project_that_is_deleted_whole_is_set_aside() {
    for is_check in [false, true] {
        let project = Project::plain("mkdir src; echo mine | tee notes src/a");
        let job = project.job("job").unconfined();
        if is_check { job.tracker.before_check() } else { job.tracker.before_command() }.unwrap();
        project.sh("rm -r \"$PWD\"");

        job.tracker.after_step().unwrap_err();

        assert_eq!(orphan(&project, job).set_aside(), "notes:mine\nsrc/a:mine\n");
    }
}

#[test]
fn past_the_budget_a_files_first_version_is_still_set_aside() {
    let project = Project::plain("echo first | tee app.db notes");
    let job = project.job("job").unconfined();
    let job = Job { tracker: job.tracker.with_budget(0), ..job };
    let leave = format!("cd '{}'", project.root.display());
    job.command(&format!("{leave}; echo second > app.db"));
    job.command(&format!("{leave}; echo third > app.db; rm notes"));

    assert_eq!(job.set_aside(), "app.db:first\nnotes:first\n");
    assert!(job.notes()[0].ends_with("could not be kept: app.db."));
}

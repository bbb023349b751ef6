//! Old bytes that a command can reach in the project, and that the shadow doesn't have.

use reasonix_base::PathGlobs;
use reasonix_changes::{Action, NotCarried, PrivateCopy, ShadowPlace, Sharing};

use crate::fixture::{Job, Project, merged, orphan, sh, sparse, versions_in};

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

        assert_eq!(job.set_aside(), "data/appended:mine\ndata/deleted:mine\ndata/replaced:mine\n");
    }
}

#[test]
fn past_the_budget_a_check_runs_in_the_shadow_unless_the_disk_has_clones() {
    let project = with_dataset();
    project.sh("echo mine > notes");
    let job = project.job("job").with_budget(1 << 30);
    for _ in 0..2 {
        job.tracker.before_check().unwrap();
        let view = job.tracker.view();
        assert_eq!(view.is_none(), project.has_clones());
        let script = "grep mine data/same; echo checked > notes";
        sh(&view.map_or(project.root.clone(), |view| view.copy), script);
        job.tracker.after_check(|shadow| drop(sh(&shadow.copy, script))).unwrap();
    }

    assert_eq!((job.lines().len(), project.read("notes")), (0, "checked\n".into()));
    let is_told = job.notes().iter().any(|it| it.contains("could not change data,"));
    assert_eq!(is_told, !project.has_clones(), "{:?}", job.notes());
    job.undo();
    assert_eq!(project.read("notes"), "mine\n");
}

#[test]
fn what_a_command_puts_in_place_of_a_link_is_refused_and_the_link_is_made_again() {
    let project = Project::plain("git init -q lib");
    let job = project.job("job");
    let report = job.command("rm lib/.git; mkdir lib/.git; echo job > lib/.git/new");
    assert_eq!(report.not_carried, [("lib/.git".into(), NotCarried::OnlyLinked)]);
    job.command("test -L lib/.git; test ! -e lib/.git/new; test -e lib/.git/HEAD");
}

#[test]
fn past_the_budget_no_command_runs_without_a_sandbox_until_the_data_is_called_replaceable() {
    let project = with_dataset();
    project.sh("mkdir -p src/data; echo mine > src/data/list; git add -f src");
    let job = project.job("job").unconfined().with_budget(1 << 30);
    let elsewhere = || job.tracker.during_command_elsewhere(|| assert!(project.has_clones()));
    for begun in [elsewhere(), job.tracker.before_command(), job.tracker.before_check()] {
        let refusal = begun.err().map(|error| error.to_string());
        assert_eq!(refusal.is_none(), project.has_clones());
        for part in ["1081 MB", "largest part for data.", "1024 MB", "`replaceable`"] {
            assert!(refusal.iter().all(|it| it.contains(part)), "{refusal:?}");
        }
    }
    drop(job);

    let replaceable = PathGlobs::new(&["data/".into()], &project.root).unwrap();
    let job = project.job("again").with_budget(1 << 30);
    let job = job.with_shadow(|it| ShadowPlace { holds_commands: false, replaceable, ..it });
    job.command(&format!("cd '{}'; rm data/deleted src/data/list", project.root.display()));
    assert_eq!(job.set_aside(), "src/data/list:mine\n");
}

#[test]
fn a_large_folder_of_output_stops_nothing_and_what_is_destroyed_in_it_is_set_aside() {
    for (is_check, is_killed) in [(false, false), (false, true), (true, false), (true, true)] {
        let project = with_dataset();
        project.sh("mv data out; echo out > .gitignore");
        let job = project.job("job").with_budget(1 << 20);
        let job = if is_check { job } else { job.unconfined() };
        if is_check { job.tracker.before_check() } else { job.tracker.before_command() }.unwrap();

        let job = end_with(&project, job, "rm out/deleted; echo more >> out/appended", is_killed);

        assert_eq!(versions_in(&job.log, "by-products"), "out/appended:mine\n");
        // With clones the shadow has the folder, and so undo can restore what a check deleted.
        if is_check && !is_killed && project.has_clones() {
            job.undo();
            assert_eq!(project.read("out/deleted"), "mine\n");
        } else {
            assert_eq!(job.set_aside(), "out/deleted:mine\n");
        }
    }
}

#[test]
fn a_large_file_in_a_small_folder_of_output_is_copied() {
    let project = Project::committed("echo out > .gitignore; mkdir out");
    sparse(&project.root.join("out/model"), 129);
    let job = project.job("job").unconfined();
    job.command(&format!("echo spoilt > '{}/out/model'", project.root.display()));
    assert_eq!(
        sh(&job.log, "wc -c < $(echo by-products/*/out/model)").trim(),
        (129 << 20).to_string()
    );
}

#[test]
fn where_nothing_guards_the_projects_config_it_is_set_aside_but_not_the_status_of_jobs() {
    for (is_check, is_killed) in [(false, false), (false, true), (true, false), (true, true)] {
        let project = Project::plain(
            "mkdir -p .reasonix/jobs; cd .reasonix; echo mine | tee config.toml jobs/a",
        );
        let job = project.job("job").unconfined();
        if is_check { job.tracker.before_check() } else { job.tracker.before_command() }.unwrap();
        let job = end_with(&project, job, "rm -r .reasonix", is_killed);
        assert_eq!(job.set_aside(), ".reasonix/config.toml:mine\n");
    }
}

#[test]
fn where_nothing_guards_the_projects_repository_it_can_be_put_together_again() {
    for (is_check, is_killed) in [(false, false), (false, true), (true, false), (true, true)] {
        let project = Project::committed("echo 1 > a");
        project.sh("git branch build/node_modules; echo staged > a; git add a; echo 2 > a");
        let job = project.job("job").unconfined();
        if is_check { job.tracker.before_check() } else { job.tracker.before_command() }.unwrap();

        let job = end_with(&project, job, "echo spoilt > .git/HEAD; rm -r .git", is_killed);

        project.sh(&format!("cp -R '{}'/earlier/*/.git .; git fsck", job.log.display()));
        assert_eq!(project.sh("git show build/node_modules:a :a main:a"), "1\nstaged\n1\n");
    }
}

#[test]
fn without_a_sandbox_what_a_reset_replaces_is_set_aside_and_a_look_at_the_repository_is_no_note() {
    let project = Project::committed("echo 1 > a");
    project.sh("git commit -qm second --allow-empty; touch .git/gc.lock");
    let tip = project.sh("git rev-parse main");
    let job = project.job("job").unconfined();
    let leave = format!("cd '{}'", project.root.display());
    job.command(&format!("{leave}; touch a .git/objects/??/*; git status; rm .git/gc.lock"));
    assert_eq!(job.notes(), [""; 0]);

    project.sh("echo staged > a; git add a; echo 1 > a");
    job.command(&format!("{leave}; git reset -q"));
    let index = format!("GIT_INDEX_FILE=$(echo '{}'/earlier/*/.git/index)", job.log.display());
    assert_eq!(project.sh(&format!("{index} git show :a")), "staged\n");

    job.command(&format!("{leave}; git reset -q main^"));
    assert!(job.set_aside().contains(&format!(".git/refs/heads/main:{tip}")));
}

#[test]
fn without_a_sandbox_what_commands_in_other_copies_destroy_is_set_aside_but_a_landing_is_no_note() {
    let project = Project::committed("echo 1 | tee first second landed removed spoilt");
    let dest = project.root.with_file_name("copy");
    let copy = PrivateCopy::create(&project.root, &dest, Sharing::Links).unwrap();
    let task = project.job_in(&copy.root, "task");
    task.command("echo 2 | tee landed spoilt; rm removed");
    let job = project.job("job").unconfined();

    let overlapping = || {
        project.sh("rm first");
        job.tracker.during_command_elsewhere(|| merged(task.perform(Action::Land))).unwrap();
        project.sh("echo 3 | tee second spoilt");
    };
    job.tracker.during_command_elsewhere(overlapping).unwrap();

    assert_eq!(job.set_aside(), "first:1\nsecond:1\nspoilt:1\n");
}

#[test]
fn a_nested_repository_that_a_check_deletes_is_set_aside_and_one_that_it_reads_is_not() {
    for is_killed in [false, true] {
        let project = Project::plain("for it in gone read; do git init -qb main $it; done");
        project.sh("cd read; touch -t 200001010000 a; git add a");
        let job = project.job("job");
        job.tracker.before_check().unwrap();

        let job =
            end_with(&project, job, "rm -r gone/.git; cd read; touch a; git status", is_killed);

        let kept = job.set_aside();
        assert!(kept.contains("gone/.git/HEAD:ref: refs/heads/main\n"), "{kept}");
        assert!(!kept.contains("read/"), "{kept}");
        assert!(job.notes()[0].ends_with(&format!("{UNATTRIBUTED} gone/.git.")));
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
        assert_eq!(versions_in(&job.log, "by-products"), "out/a.o:mine\n");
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
fn every_version_is_set_aside_and_the_command_after_the_budget_is_spent_is_refused() {
    let project = Project::plain("echo first | tee app.db notes");
    let job = project.job("job").unconfined().with_budget(10);
    let leave = format!("cd '{}'", project.root.display());
    job.command(&format!("{leave}; echo second > app.db"));
    job.command(&format!("{leave}; echo third > app.db; rm notes"));

    assert_eq!(job.set_aside(), "app.db:first\napp.db:second\nnotes:first\n");
    match job.tracker.before_command() {
        Ok(()) => assert!(project.has_clones()),
        Err(refusal) => assert!(refusal.to_string().contains("largest part for app.db.")),
    }
}

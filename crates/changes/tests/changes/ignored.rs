//! Files at the edge of what is measured: ignored, or too large to keep.

use std::time::Duration;

use reasonix_changes::{Outcome, PrivateCopy, Sharing};

use crate::fixture::{Job, MINUTE, Project, merged, replace, sh, sparse};

const ONLY_COPY: &str =
    "Undo does not cover files that may be the only copy of something that it cannot restore";

#[test]
#[cfg(target_os = "linux")]
fn undo_leaves_a_file_that_was_moved_out_of_an_unseen_folder() {
    let project = Project::committed("echo data/ > .gitignore; echo 1 | tee a taken");
    project.sh("mkdir data; echo precious | tee data/labels data/over");
    sparse(&project.root.join("data/big"), 20);
    let Ok(born) = project.root.join("data/big").metadata().unwrap().created() else { return };
    while born.elapsed().unwrap_or_default() < Duration::from_millis(50) {
        std::thread::yield_now();
    }
    let job = project.job("job");
    job.command("mv data/labels .; mv data/over taken; mv a b; echo 2 | tee -a b new");
    assert_eq!(job.net().uncovered()[0], format!("{ONLY_COPY}: labels, taken."));
    job.undo();
    assert_eq!(project.sh("ls; cat labels taken"), "a\ndata\nlabels\ntaken\nprecious\n1\n");
    assert_eq!(sh(&job.log, "cat earlier/*/taken"), "precious\n");
}

#[test]
fn undo_leaves_the_archive_of_a_file_that_it_cannot_bring_back() {
    let project = Project::committed("");
    sparse(&project.root.join("dump"), 40);
    let job = project.job("job");
    job.command("echo packed > dump.gz; rm dump");
    job.command("touch later");
    assert!(job.net().uncovered().contains(&format!("{ONLY_COPY}: dump.gz.")));
    let undone = job.net().undo(&project.root).unwrap();
    assert_eq!(undone, Outcome::Merged { files: vec!["later".into()], skipped: Vec::new() });
    assert_eq!(project.sh("ls"), "dump.gz\n");
}

#[test]
fn an_edit_to_an_ignored_file_is_told_and_so_is_an_undo_that_skips_it() {
    let project = Project::committed("printf '*.db\\n*.log\\n' > .gitignore");
    project.sh("echo rows | tee dev.db run.log");
    let job = project.job("job");
    job.command("echo none | tee dev.db run.log");
    assert_eq!(job.net().uncovered(), ["Commands also changed these ignored files: dev.db."]);
    project.sh("echo mine | tee dev.db run.log");
    let Outcome::Merged { skipped, .. } = job.net().undo(&project.root).unwrap() else { panic!() };
    assert_eq!(skipped.iter().map(|it| it.path.to_str().unwrap()).collect::<Vec<_>>(), ["dev.db"]);
    assert_eq!(project.read("dev.db"), "mine\n");
}

#[test]
fn the_users_lines_in_an_ignored_file_that_the_job_made_survive_undo() {
    let project = Project::committed("echo local > .gitignore");
    let job = project.job("job");
    job.command("seq 3 > local");
    project.sh("echo mine >> local");
    job.command(&replace("local", "1", "one"));
    job.undo();
    assert!(project.read("local").ends_with("mine\n"));
}

#[test]
fn a_move_that_apply_cannot_follow_is_told() {
    let project = Project::committed("echo .archive/ > .gitignore; touch a notes");
    let copy = project.root.with_file_name("copy");
    PrivateCopy::create(&project.root, &copy, Sharing::MountPoints).unwrap();
    let job = project.job_in(&copy, "job");
    for script in ["mv a ..", "mv ../a a", "mkdir .archive; mv notes .archive"] {
        job.tracker.before_command(MINUTE).unwrap();
        sh(&copy, script);
        job.tracker.after_command(script).unwrap();
    }
    let told = job.net().uncovered().concat();
    assert!(told.starts_with("These count as deleted") && told.ends_with(": notes."), "{told}");
}

#[test]
fn a_python_package_called_target_is_no_litter() {
    let project = Project::committed("");
    let job = project.job("job");
    job.command("mkdir target; touch target/__init__.py");
    assert_eq!(job.lines(), ["A target/__init__.py"]);
}

#[test]
fn an_archive_made_before_its_source_went_stays_too() {
    let project = Project::committed("");
    sparse(&project.root.join("dump.sql"), 40);
    let job = project.job("job");
    job.command("echo packed > dump.sql.gz");
    job.command("rm dump.sql");
    job.undo();
    assert_eq!(project.read("dump.sql.gz"), "packed\n");
}

fn check(job: &Job, script: &str) {
    job.tracker.before_check(MINUTE).unwrap();
    sh(&job.tree, script);
    job.tracker.after_command(script).unwrap();
}

#[test]
fn what_a_check_builds_is_no_change_even_after_a_clean() {
    let project = Project::committed("echo prog > .gitignore; echo 1 > a.c");
    project.sh("echo old > prog; chmod +x prog");
    let job = project.job("job");
    job.command("echo 2 > a.c; rm prog");
    check(&job, "echo new > prog; chmod +x prog");
    assert_eq!(job.lines(), ["M a.c +1 -1"]);
    assert_eq!(job.net().uncovered(), [""; 0]);
    job.undo();
    assert_eq!(project.read("a.c"), "1\n");
}

#[test]
fn a_restored_by_product_is_not_made_to_look_fresh() {
    let project = Project::committed("echo prog > .gitignore; echo 1 > a.c");
    project.sh("echo old > prog");
    let job = project.job("job");
    job.command("echo 2 | tee a.c prog; touch -t 202001010000 prog");
    let date = || project.root.join("prog").metadata().unwrap().modified().unwrap();
    let built = date();
    job.undo();
    assert_eq!((project.read("prog").as_str(), date()), ("old\n", built));
}

#[test]
fn a_file_that_the_first_check_made_blocks_neither_apply_nor_undo() {
    for isolate in [false, true] {
        let project = Project::committed("echo 1 > a");
        let copy = project.root.with_file_name("copy");
        PrivateCopy::create(&project.root, &copy, Sharing::MountPoints).unwrap();
        let job = project.job_in(if isolate { &copy } else { &project.root }, "job");
        check(&job, "echo first > report");
        job.command("echo 2 | tee a report");
        check(&job, "echo last > report");
        merged(job.net().apply(&project.root).unwrap());
        assert_eq!(project.sh("cat a report"), "2\nlast\n");
        merged(job.net().undo(&project.root).unwrap());
        assert_eq!(project.read("a"), "1\n");
    }
}

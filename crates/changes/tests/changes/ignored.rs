//! Files at the edge of what is measured: those that git ignores.

use reasonix_changes::{Action, MergeResult, PrivateCopy, Sharing};

use crate::fixture::{Project, merged, replace};

#[test]
fn an_edit_to_an_ignored_file_is_told_and_so_is_an_undo_that_skips_it() {
    let project = Project::committed("printf '*.db\\n*.log\\n' > .gitignore");
    project.sh("echo rows | tee dev.db run.log");
    let job = project.job("job");
    job.command("echo none | tee dev.db run.log");
    assert_eq!(job.notes(), ["Commands also changed these ignored files: dev.db."]);
    project.sh("echo mine | tee dev.db run.log");
    let MergeResult::Merged { skipped, .. } = job.perform(Action::Undo) else { panic!() };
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
fn a_python_package_called_target_is_no_litter() {
    let project = Project::committed("");
    let job = project.job("job");
    job.command("mkdir target; touch target/__init__.py");
    assert_eq!(job.lines(), ["A target/__init__.py"]);
}

#[test]
fn what_a_check_builds_is_no_change_even_after_a_clean() {
    let project = Project::committed("echo prog > .gitignore; echo 1 > a.c");
    project.sh("echo old > prog; chmod +x prog");
    let job = project.job("job");
    job.command("echo 2 > a.c; rm prog");
    job.check("echo new > prog; chmod +x prog");
    assert_eq!(job.lines(), ["M a.c +1 -1"]);
    assert_eq!(job.notes(), [""; 0]);
    job.undo();
    assert_eq!(project.read("a.c"), "1\n");
}

#[test]
fn a_restored_by_product_is_not_made_to_look_fresh() {
    let project = Project::committed("echo prog > .gitignore; echo 1 > a.c");
    project.sh("echo old > prog");
    let job = project.job("job");
    let date = || project.root.join("prog").metadata().unwrap().modified().unwrap();
    let built = date();
    job.command("echo 2 | tee a.c prog");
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
        job.check("echo first > report");
        job.command("echo 2 | tee a report");
        job.check("echo last > report");
        merged(job.perform(Action::Apply));
        assert_eq!(project.sh("cat a report"), "2\nlast\n");
        merged(job.perform(Action::Undo));
        assert_eq!(project.read("a"), "1\n");
    }
}

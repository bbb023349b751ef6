//! Commands whose writes are reported. Here the test reports them; `tests/it` has a real sandbox.

use std::path::{Path, PathBuf};

use reasonix_changes::{Action, ChangeKind, MergeResult};
use reasonix_sandbox::{Observer, Write};

use crate::fixture::{Project, create, modify, remove, rename, sh};

#[test]
fn a_step_reports_its_own_files_and_a_write_that_failed_is_none() {
    let project = Project::plain("echo 1 | tee a b c");
    let job = project.job("job").watched();
    job.writes(&[modify("a")], "echo 2 >> a");
    let report = job.writes(&[remove("b"), remove("c"), create("d")], "rm b; touch d");
    assert_eq!(report.files, [(ChangeKind::Deleted, "b".into()), (ChangeKind::Added, "d".into())]);
}

#[test]
fn past_the_budget_a_copy_is_refused_but_a_deletion_needs_none() {
    // Small files are copied on any disk, where a large one may be cloned for nothing.
    let project = Project::plain(
        "head -c 2000000 /dev/urandom > big; for n in 1 2 3 4 5; do head -c 250000 /dev/urandom > $n; done",
    );
    let before = project.picture();
    let job = project.job("job").watched().with_budget(1 << 20);
    job.tracker.before_command().unwrap();
    job.report(&["1", "2", "3", "4"].map(modify), "");
    let refusal = job.tracker.before(modify("5"), Default::default()).unwrap_err();
    assert!(refusal.contains("1 MB") && refusal.contains("undo_budget_mb"), "{refusal}");
    job.report(&[remove("big")], "rm big");
    job.tracker.after_step().unwrap();
    assert!(job.notes()[0].contains("refused"));
    job.undo();
    assert!(project.picture() == before);
}

#[test]
fn a_large_file_whose_deletion_failed_is_still_kept_as_it_was() {
    let project = Project::plain("head -c 300000 /dev/urandom > big");
    let before = project.picture();
    let job = project.job("job").watched();
    job.writes(&[remove("big"), modify("big")], "echo gone > big");
    job.undo();
    assert!(project.picture() == before);
}

#[test]
fn a_large_version_stays_while_another_path_needs_it() {
    let project = Project::plain("head -c 300000 /dev/urandom > db");
    let job = project.job("job").watched();
    job.writes(&[modify("db")], "echo 1 >> db");
    job.writes(&[create("backup")], "cp db backup");
    job.writes(&[modify("db")], "echo 2 >> db");
    job.writes(&[modify("db")], "echo 3 >> db");
    assert_eq!(sh(&job.log, "ls large | wc -l").trim(), "3");
    let after = project.picture();
    job.undo();
    job.apply();
    assert!(project.picture() == after);
}

#[test]
fn a_change_of_mode_does_not_claim_the_contents() {
    let project = Project::plain("echo 1 > a");
    let job = project.job("job").watched();
    job.writes(&[Write::Chmod(Path::new("a"))], "chmod 755 a; echo mine >> a");
    assert_eq!(job.lines(), ["M a (mode 644 to 755)"]);
    job.undo();
    assert_eq!(project.sh("test ! -x a; cat a"), "1\nmine\n");
}

#[test]
fn a_write_reaches_every_name_of_a_file_and_so_does_undo() {
    let project = Project::plain("mkdir d; echo 1 > a; ln a d/b; ln a ../outside");
    let job = project.job("job").watched();
    job.writes(&[modify("a")], "echo 2 >> a");
    assert_eq!(job.lines(), ["M a +1", "M d/b +1"]);
    job.undo();
    assert_eq!(project.sh("test a -ef d/b; cat a ../outside"), "1\n1\n");
}

#[test]
fn directories_that_move_in_and_around_are_undone() {
    let project =
        Project::plain("mkdir -p d/e ../new/sub; echo 1 | tee d/e/f ../new/sub/g ../new/h");
    let before = project.picture();
    let job = project.job("job").watched();
    job.tracker.before_command().unwrap();
    job.report(&[rename("d", "moved")], "mv d moved");
    job.report(&[Write::Rename { from: None, to: Some(Path::new("new")) }], "mv ../new new");
    job.report(&[remove("new/h")], "rm new/h");
    job.tracker.after_step().unwrap();
    assert_eq!(job.lines(), ["D d/e/f -1", "A moved/e/f +1", "A new/sub/g +1"]);
    job.undo();
    assert_eq!(project.picture(), before);
}

const PACKAGES: &str =
    "mkdir -p node_modules/a; echo 1 | tee node_modules/a/i.js node_modules/a/package.json";

#[test]
fn a_patch_is_told_from_an_install_by_what_was_written() {
    let (file, lock) = ("node_modules/a/i.js", "node_modules/.package-lock.json");
    let patched = |writes: &[Write], script: &str| {
        let project = Project::plain(PACKAGES);
        let job = project.job("job").watched();
        job.writes(writes, script);
        job.net().patched_dependencies() == [PathBuf::from(file)]
    };
    let both = format!("echo 2 | tee {file} {lock}");
    assert!(patched(&[modify(file)], &both));
    assert!(patched(&[create(lock), modify(file)], &both), "patched after an install");
    assert!(!patched(&[modify(file), create(lock)], &both), "installed");
    assert!(!patched(&[modify(file)], "true"), "only opened");
}

#[test]
fn a_patch_is_found_without_a_watch_too() {
    let project = Project::plain(&format!("{PACKAGES}; touch -t 202001010000 node_modules/a/*"));
    let job = project.job("job");
    job.command("echo 2 > node_modules/a/i.js");
    let net = job.tracker.net().unwrap();
    assert_eq!(net.patched_dependencies(), [PathBuf::from("node_modules/a/i.js")]);
}

#[test]
fn deleted_packages_come_back_unless_others_have_taken_their_place() {
    let gone = ["node_modules/a/i.js", "node_modules/a/package.json", "node_modules/a"].map(remove);
    for is_reinstalled in [false, true] {
        let project = Project::plain(PACKAGES);
        let job = project.job("job").watched();
        job.writes(&gone, "rm -r node_modules/a");
        if is_reinstalled {
            project.sh("mkdir node_modules/a; echo 2 > node_modules/a/package.json");
        }
        let MergeResult::Merged { files, skipped, .. } = job.perform(Action::Undo) else {
            panic!()
        };
        assert_eq!(project.root.join("node_modules/a/i.js").exists(), !is_reinstalled);
        assert_eq!((files.len(), skipped.len()), if is_reinstalled { (0, 1) } else { (1, 0) });
    }
}

#[test]
fn a_marker_makes_a_new_folder_a_tools_but_not_an_old_one() {
    let project = Project::plain("mkdir src; echo 1 > src/a");
    let job = project.job("job").watched();
    job.tracker.before_command().unwrap();
    job.report(&[create("env"), create("env/early")], "mkdir env; touch env/early");
    job.report(
        &[create("env/pyvenv.cfg"), create("src/CACHEDIR.TAG")],
        "touch env/pyvenv.cfg src/CACHEDIR.TAG",
    );
    job.report(&[modify("src/a")], "echo 2 > src/a");
    job.tracker.after_step().unwrap();
    assert_eq!(job.lines(), ["A src/CACHEDIR.TAG", "M src/a +1 -1"]);
}

#[test]
fn a_move_that_fails_on_a_full_directory_claims_nothing_in_it() {
    let project = Project::plain("mkdir d; echo mine > d/notes");
    let job = project.job("job").watched();
    job.writes(&[Write::Rename { from: None, to: Some(Path::new("d")) }], "true");
    assert!(job.net().is_empty());
}

#[test]
fn packages_leave_room_in_the_budget_and_their_loss_is_told() {
    let project = Project::plain(
        "seq 1000 > a; mkdir node_modules; cd node_modules; seq 2 1001 > b; seq 3 1002 > c",
    );
    let job = project.job("job").watched().with_budget(10_000);
    job.writes(&["node_modules/b", "node_modules/c", "a"].map(remove), "rm a node_modules/*");
    assert_eq!(job.lines(), ["D a -1000"]);
    assert!(job.notes()[0].contains("could be kept of node_modules."), "{:?}", job.notes());
}

#[test]
fn a_file_that_the_job_replaced_with_a_hard_link_parts_from_it_again() {
    let project = Project::plain("echo 1 > a; echo 2 > b");
    let before = project.picture();
    let job = project.job("job").watched();
    job.writes(&[modify("a"), remove("b"), create("b")], "ln -f a b");
    job.writes(&[modify("a")], "echo 3 >> a");
    job.undo();
    assert_eq!(project.picture(), before);
}

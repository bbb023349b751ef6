//! Whose write it is, where the sandbox cannot say.

use reasonix_changes::{NotCarried, PrivateCopy, Sharing};

use crate::fixture::{Project, TEN_LINES, replace, sh, sparse};

#[test]
fn what_the_user_saves_during_a_command_stays_theirs() {
    let project = Project::committed("seq 10 | tee ours theirs both gone >/dev/null");
    let job = project.job("job");
    let shadow = job.begin_command();
    project.sh("echo mine | tee -a theirs both gone new");
    sh(&shadow, "echo job | tee -a ours both; rm gone");
    let report = job.tracker.after_step().unwrap();

    let conflicts = ["gone", "both"].map(|path| (path.into(), NotCarried::Conflict));
    assert_eq!(report.not_carried, conflicts);
    assert_eq!(job.lines(), ["M ours +1"]);
    let seen_next = sh(&job.begin_command(), "tail -qn1 theirs both gone new");
    assert_eq!(seen_next, "mine\n".repeat(4));
    job.tracker.after_step().unwrap();
    job.undo();
    assert_eq!(project.sh("tail -qn1 ours theirs both gone new"), format!("10\n{seen_next}"));
}

#[test]
fn a_large_file_comes_back_whoever_destroyed_it() {
    for by_check in [false, true] {
        let project = Project::committed("echo data/ > .gitignore; mkdir data");
        sparse(&project.root.join("data/model"), 150);
        let job = project.job("job");
        if by_check {
            job.check("rm -r data")
        } else {
            drop(job.command("rm -r data"))
        }
        assert!(!project.root.join("data").exists());
        job.undo();
        assert_eq!(project.root.join("data/model").metadata().unwrap().len(), 150 << 20);
    }
}

#[test]
fn a_file_that_is_too_big_for_the_shadow_can_be_read_and_not_removed() {
    let project = Project::plain("");
    let big = project.root.join("big");
    sparse(&big, 3_000);
    let job = project.job("job");
    let shadow = job.begin_command();
    assert_eq!(shadow.join("big").is_symlink(), !project.has_clones());
    if !project.has_clones() {
        sh(&shadow, "head -c1 big >/dev/null; rm big");
        let report = job.tracker.after_step().unwrap();
        assert_eq!(report.not_carried, [("big".into(), NotCarried::OnlyLinked)]);
    }
    assert_eq!(
        job.begin_command().join("big").metadata().unwrap().len(),
        big.metadata().unwrap().len()
    );
}

#[test]
fn a_second_run_tells_a_checks_writes_from_the_users() {
    let project = Project::committed("seq 10 | tee formatted saved fixture notes >/dev/null");
    let job = project.job("job");
    job.edit("formatted", "1", "one");
    job.edit("saved", "1", "one");
    let check = format!("{}; echo broken > fixture", replace("formatted", "one", "ONE"));
    job.check_beside(&check, "echo mine | tee -a saved notes new");

    assert_eq!(job.lines(), ["M formatted +1 -1", "M saved +1 -1"]);
    assert_eq!(
        job.notes()[0],
        "verify overwrote or deleted these files, which undo restores: fixture."
    );
    job.command("echo job >> new");
    job.undo();
    assert_eq!(project.sh("cat formatted fixture"), TEN_LINES.repeat(2));
    assert_eq!(project.sh("cat saved notes"), format!("{TEN_LINES}mine\n").repeat(2));
    assert_eq!(project.read("new"), "mine\n");
}

#[test]
fn a_check_that_leaves_only_litter_is_not_run_again() {
    let project = Project::committed("echo '*.log' > .gitignore");
    let job = project.job("job");
    job.tracker.before_check().unwrap();
    project.sh("mkdir __pycache__; touch __pycache__/a.pyc run.log");
    job.tracker.after_check(|_| panic!("it was repeated")).unwrap();
    assert_eq!(job.notes(), [""; 0]);
}

#[test]
fn an_install_reaches_the_project_and_names_it() {
    let project = Project::committed("echo .venv > .gitignore; mkdir -p .venv/bin");
    project.sh(r#"touch .venv/pyvenv.cfg; echo "$PWD/.venv" > .venv/bin/old"#);
    let job = project.job("job");
    job.command(r#"test "$(cat .venv/bin/old)" = "$PWD/.venv"; echo "$PWD/.venv" | tee .venv/bin/new where"#);
    let venv = format!("{}/.venv\n", project.root.display());
    assert_eq!(project.sh("cat .venv/bin/old .venv/bin/new where"), venv.repeat(3));
}

#[test]
fn a_compilers_folder_starts_as_the_projects_and_is_not_carried_over() {
    let project = Project::committed("touch Cargo.toml; echo target > .gitignore");
    project.sh("mkdir target; echo users > target/built");
    let job = project.job("job");
    job.command("grep -q users target/built; echo jobs > target/built");
    job.command("grep -q jobs target/built; rm -r target");
    assert_eq!(project.read("target/built"), "users\n");
}

#[test]
fn what_a_background_process_writes_later_is_the_jobs() {
    let project = Project::plain("");
    let job = project.job("job");
    let shadow = job.begin_command();
    job.tracker.after_step().unwrap();
    sh(&shadow, "echo late > a");
    job.check("test -e a");
    assert_eq!(job.lines(), ["A a +1"]);
}

#[test]
fn a_symlink_in_the_shadow_leads_no_write_outside() {
    let project = Project::plain("mkdir src ../outside");
    let job = project.job("job");
    let shadow = job.begin_command();
    job.tracker.after_step().unwrap();
    sh(&shadow, &format!("rmdir src; ln -s '{}/../outside' src", project.root.display()));
    project.sh("echo mine > src/a");
    job.command("true");
    assert_eq!(project.sh("ls ../outside; cat src/a"), "mine\n");
}

#[test]
fn in_a_private_copy_every_change_is_the_jobs_and_lands() {
    let project = Project::committed("seq 10 > a; echo node_modules > .gitignore");
    let dest = project.root.with_file_name("copy");
    let copy = PrivateCopy::create(&project.root, &dest, Sharing::Links).unwrap();
    let job = project.job_in(&copy.root, "job");
    job.command(&format!(
        "{}; mkdir -p node_modules/x; echo 1 > node_modules/x/package.json",
        replace("a", "1", "one")
    ));
    assert_eq!((job.lines(), job.notes()), (vec!["M a +1 -1".to_owned()], Vec::new()));
    job.apply();
    assert_eq!(project.sh("head -qn1 a node_modules/x/package.json"), "one\n1\n");
}

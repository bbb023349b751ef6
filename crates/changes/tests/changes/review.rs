//! What a review is given.

use reasonix_changes::review::{Pending, pending};

use crate::fixture::{Project, replace};

const LIMIT: usize = 100_000;

fn uncommitted(project: &Project) -> Pending {
    let before = project.picture();
    let pending = pending(&project.root, None, LIMIT).unwrap();
    assert!(project.picture() == before, "the tree or the index was written");
    pending
}

fn paths(pending: &Pending) -> Vec<&str> {
    pending.files.iter().map(|file| file.path.as_str()).collect()
}

#[test]
fn a_clean_tree_has_nothing_pending() {
    let project = Project::committed(
        r"echo '* text' > .gitattributes; printf 'a\r\n' > crlf; echo ignored > .gitignore",
    );
    project.sh("touch -t 202001010000 crlf; mkdir .reasonix; echo x | tee .reasonix/job ignored");
    assert_eq!(uncommitted(&project), Pending::default());
}

#[test]
fn staged_unstaged_and_untracked_changes_are_each_sent_once() {
    let project =
        Project::committed("seq 20 | tee both reverted partly 'q\"文 档'; seq 100 140 > old");
    project.sh(&format!(
        "echo staged | tee -a both reverted partly; git mv old new; git add -A; echo unstaged | tee -a both q*
         seq 20 | tee reverted partly; {}; echo fresh > 新.py",
        replace("partly", "1", "one")
    ));
    let pending = uncommitted(&project);
    assert_eq!(paths(&pending), ["both", "new", "partly", "\"q\\\"文 档\"", "reverted", "新.py"]);
    let count = |line: &str| {
        pending.files.iter().map(|file| file.diff.matches(line).count()).collect::<Vec<_>>()
    };
    assert_eq!(count("\n+staged\n"), [1, 0, 1, 0, 1, 0]);
    assert_eq!(count("\n+unstaged\n"), [1, 0, 0, 1, 0, 0]);
    assert_eq!(count("rename from old"), [0, 1, 0, 0, 0, 0]);
    assert!(pending.files[5].diff.ends_with("+fresh\n"));
}

#[test]
fn a_staged_deletion_is_sent_though_the_work_tree_has_the_line_again() {
    let project = Project::committed("printf 'auth\\nx=1\\n' > a");
    project.sh("echo x=2 > a; git add a; printf 'auth\\nx=2\\n' > a");
    assert!(uncommitted(&project).files[0].diff.contains("\n-auth\n"));
}

#[test]
fn a_repository_without_commits_is_all_new() {
    let project =
        Project::plain("git init -q; mkdir sub; echo x | tee staged sub/untracked; git add staged");
    assert_eq!(paths(&uncommitted(&project)), ["staged", "sub/untracked"]);
    assert_eq!(pending(&project.root.join("sub"), None, LIMIT).unwrap(), uncommitted(&project));
}

#[test]
fn a_base_covers_everything_since_the_merge_base() {
    let project = Project::committed("echo 1 > a");
    project.sh(
        "git branch topic; echo x > upstream; git add -A; git commit -qm up; git checkout -q topic
         echo x > committed; git add -A; git commit -qm mine; echo 2 >> a",
    );
    assert_eq!(paths(&pending(&project.root, Some("main"), LIMIT).unwrap()), ["a", "committed"]);
    for base in ["missing", "--output=written", "main..topic", "main:a"] {
        let error = pending(&project.root, Some(base), LIMIT).unwrap_err().to_string();
        assert!(error.contains("is no branch, tag or commit"), "{error}");
    }
    assert!(!project.root.join("written").exists());
}

#[test]
fn attributes_and_encodings_hide_no_source_and_run_no_programs() {
    let project = Project::committed(
        r"printf '*.py -diff\n*.rs diff=x\n' > .gitattributes; echo 1 | tee a.py b.rs Cargo.lock; printf '\377\3761\0\n\0' > wide; printf '\0\1' > image",
    );
    project.sh(
        r"for key in diff.external diff.x.textconv diff.x.command core.fsmonitor; do git config $key 'touch ran;:'; done
          echo 2 | tee a.py b.rs; seq 50000 > Cargo.lock; printf '\377\3762\0\n\0' > wide; printf '\0\2' | tee image new.bin",
    );
    let pending = uncommitted(&project);
    assert_eq!(paths(&pending), ["a.py", "b.rs", "wide"]);
    assert!(pending.files.iter().all(|file| file.diff.ends_with("-1\n+2\n")), "{pending:?}");
    assert_eq!(pending.skipped, ["Cargo.lock", "image", "new.bin"]);
    assert!(!pending.truncated);
}

#[test]
fn work_inside_submodules_and_nested_repositories_is_included() {
    let project = Project::committed(
        "git init -q sub; (cd sub; echo 1 | tee a b; git add .; git commit -qm sub)",
    );
    project.sh("echo 2 >> sub/a; git init -q nested; echo x > nested/n");
    assert_eq!(paths(&uncommitted(&project)), ["nested/n", "sub/a"]);
}

#[test]
fn a_merge_conflict_is_shown() {
    let project = Project::committed("echo 1 > a");
    project.sh("git branch other; echo 2 > a; git commit -qam 2; git checkout -q other; echo 3 > a; git commit -qam 3; ! git merge main");
    let pending = uncommitted(&project);
    assert_eq!(paths(&pending), ["a"]);
    assert!(pending.files[0].diff.contains("+<<<<<<<"));
}

#[test]
fn too_much_diff_is_said_to_be_cut() {
    for script in [
        "seq 50000 > a",
        "seq 50000 > untracked",
        "seq 50000 | tr -d '\\n' > a",
        "seq 50000 > a; git add a; echo 1 > a",
    ] {
        let project = Project::committed("echo 1 > a");
        project.sh(script);
        assert!(uncommitted(&project).truncated, "{script}");
    }
}

#[test]
fn a_missing_or_broken_repository_is_an_error_with_the_fix() {
    let error = |project: Project| pending(&project.root, None, LIMIT).unwrap_err().to_string();
    assert!(error(Project::plain("")).contains("git init"));
    for damage in
        ["echo junk > .git/index", "echo junk > .git/refs/heads/main", "rm -rf .git/objects/??"]
    {
        let project = Project::committed("echo 1 > a");
        project.sh(damage);
        assert!(error(project).contains("git status"), "{damage}");
    }
}

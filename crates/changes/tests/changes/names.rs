//! Names that differ only in case or in Unicode form.
//!
//! These tests hold on any disk, but only one that takes such names for the same can fail them. The
//! ignored ones need such a disk in `TMPDIR`, as a Mac has and `.ci/disks.sh` makes.

use std::path::Path;

use reasonix_changes::{Action, Committed, MergeResult, OnConflict, Reason};

use crate::fixture::{
    Job, Project, conflicts, create, merged, modify, picture, remove, rename, sh,
};

/// A name, and what a job renames it to.
const RENAMES: [(&str, &str); 3] =
    [("utils", "Utils"), ("Utils", "utils"), ("caf\u{e9}", "cafe\u{301}")];

/// `mv` would put a folder inside itself.
fn respell(from: &str, to: &str) -> String {
    format!("mv {from} on-the-way; mv on-the-way {to}")
}

/// A project with uncommitted work in the folder `name`.
fn with_folder(name: &str) -> Project {
    let project =
        Project::committed(&format!("mkdir -p {name}/deep; echo 1 | tee {name}/a {name}/deep/b"));
    project.sh(&format!("echo mine >> {name}/a; echo idea > {name}/notes"));
    project
}

fn assert_folds_names(project: &Project) {
    project.sh("touch ../caf\u{e9}; test -e ../CAFE\u{301} || { echo 'this disk tells them apart' >&2; false; }");
}

/// A job whose private copy is made by `script`.
fn in_copy(project: &Project, name: &str, script: &str) -> Job {
    project.sh(&format!("cp -pPR . ../{name}"));
    let job = project.job_in(&project.root.with_file_name(name), name);
    job.command(script);
    job
}

#[test]
fn a_respelled_folder_comes_back_however_the_job_was_followed() {
    let ways: [fn(Job, &str, &str) -> Job; 3] = [
        |job, from, to| {
            job.command(&respell(from, to));
            job
        },
        |job, from, to| {
            let job = job.watched();
            job.writes(&[rename(from, to)], &respell(from, to));
            job
        },
        |job, from, to| {
            let below =
                |dir| ["", "/a", "/notes", "/deep", "/deep/b"].map(|it| format!("{dir}{it}"));
            let paths = [below(from), below(to)].concat();
            job.tool(&paths.iter().map(String::as_str).collect::<Vec<_>>(), &respell(from, to));
            job
        },
    ];
    for (from, to) in RENAMES {
        for way in ways {
            let project = with_folder(from);
            let before = project.picture();
            let job = way(project.job("job"), from, to);
            let after = project.picture();
            assert_eq!(job.lines().len(), 6, "{:?}", job.lines());
            assert!(job.net().missing_from(&project.root).unwrap().is_empty());
            for _ in 0..2 {
                job.undo();
                assert_eq!(project.picture(), before);
            }
            for _ in 0..2 {
                job.apply();
                assert_eq!(project.picture(), after);
            }
        }
    }
}

#[test]
fn a_respelled_and_edited_file_lands_and_is_withdrawn() {
    for (from, to) in RENAMES {
        let project = Project::plain(&format!("echo mine > {from}"));
        let before = project.picture();
        let job = in_copy(&project, "copy", &format!("{}; echo job >> {to}", respell(from, to)));
        merged(job.perform(Action::Land));
        assert_eq!(project.picture(), picture(&job.tree));
        merged(job.perform(Action::Withdraw));
        assert_eq!(project.picture(), before);

        // For a crossed run, files are put back one at a time.
        job.net().files().iter().for_each(|file| file.revert_in(&job.tree).unwrap());
        assert_eq!(picture(&job.tree), before);
    }
}

#[test]
fn an_undo_that_was_killed_between_the_two_spellings_is_finished() {
    let project = with_folder("utils");
    let before = project.picture();
    let job = project.job("job");
    job.command(&respell("utils", "Utils"));
    job.undo();
    project.sh("rm -r utils/notes utils/deep ../state/log/project/*/done");
    job.undo();
    assert_eq!(project.picture(), before);
}

#[test]
fn a_commit_has_the_new_spelling_and_every_file() {
    let project = Project::committed("mkdir utils; echo 1 | tee utils/a utils/b");
    project.sh("git config user.name Test; git config user.email test@example.com");
    let job = project.job("job");
    job.command(&respell("utils", "Utils"));
    let made = project.log().commit(&[(job.patches, "Rename".into())], &[]).unwrap();
    assert!(matches!(made, Committed::Made { .. }), "{made:?}");
    let listed = project.sh("git ls-tree -r --name-only HEAD; git ls-files; git status -s; ls");
    assert_eq!(listed, "Utils/a\nUtils/b\nUtils/a\nUtils/b\nUtils\n");
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn an_edit_is_committed_under_the_name_that_git_tracks() {
    let project = Project::committed("echo 1 > readme");
    assert_folds_names(&project);
    project.sh("git config user.name Test; git config user.email test@example.com");
    project.sh(&respell("readme", "README"));
    let job = project.job("job");
    job.edit("README", "1", "one");
    project.log().commit(&[(job.patches, "Edit".into())], &[]).unwrap();
    assert_eq!(project.sh("git ls-files; git show HEAD:readme; git status -s"), "readme\none\n");
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn a_write_under_another_spelling_is_a_change_to_the_listed_file() {
    let project = Project::plain("mkdir Docs; echo mine | tee Docs/One Docs/Two Docs/Three new");
    assert_folds_names(&project);
    let before = project.picture();
    let job = project.job("job").watched();
    job.writes(
        &[modify("docs/one"), remove("DOCS/two"), create("docs/four"), rename("new", "docs/three")],
        "echo job >> docs/one; rm DOCS/two; echo 4 > docs/four; mv new docs/three",
    );
    assert_eq!(job.lines()[0], "M Docs/One +1");
    job.tool(&["docs/ONE"], "echo tool >> docs/ONE");
    assert_eq!(job.lines()[0], "M Docs/One +2");
    let after = project.picture();
    job.undo();
    assert_eq!(project.picture(), before);
    job.apply();
    assert_eq!(project.picture(), after);
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn a_folder_that_must_keep_its_new_spelling_keeps_its_files() {
    let project = with_folder("utils");
    assert_folds_names(&project);
    let job = project.job("job");
    job.command(&respell("utils", "Utils"));
    project.sh("echo later > Utils/later");
    let before = project.picture();
    let MergeResult::Conflict { conflicts } = job.perform(Action::Undo) else { panic!("undone") };
    assert_eq!(
        (&*conflicts[0].path, conflicts[0].reason),
        (Path::new("utils"), Reason::OtherSpelling)
    );
    assert_eq!(project.picture(), before);

    // Where conflicts are only left out, the deletions are left out with them.
    project.sh(&format!("rm Utils/later; {}; echo later > utils/later", respell("Utils", "utils")));
    let before = project.picture();
    merged(job.net().merge_into(&project.root, OnConflict::LeaveOut).unwrap());
    assert_eq!(project.picture(), before);
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn a_new_file_never_lands_on_one_of_another_spelling() {
    for (first, second) in RENAMES {
        let project = Project::plain("");
        assert_folds_names(&project);
        // The same bytes, or the second would conflict for its contents alone.
        let [one, two] = [("one", first), ("two", second)]
            .map(|(job, name)| in_copy(&project, job, &format!("echo same > {name}")));

        let both = [one.patches.clone(), two.patches.clone()];
        let refusal = project.log().perform(Action::Apply, "user", &both, &[]).unwrap_err();
        assert!(refusal.to_string().contains("takes the two names for one"), "{refusal}");
        assert_eq!(project.sh("ls -A"), "");

        merged(one.perform(Action::Land));
        assert_eq!(conflicts(two.perform(Action::Land)), [second]);
        two.undo();
        assert_eq!(sh(&project.root, "ls; cat *"), format!("{first}\nsame\n"));
    }
}

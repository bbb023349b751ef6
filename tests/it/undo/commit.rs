//! `commit` takes the job's own lines, and nothing of the user's.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reasonix_testkit::Reply;
use serde_json::json;

use super::flows::Flow;
use crate::scenes::*;
use crate::support::*;

fn executable(world: &World, path: &str, script: &str) {
    world.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(world.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn uncommitted_and_staged_work_stays_as_it_was() {
    for sandbox in sandboxes() {
        let mess = shell("echo new > 'new file'; chmod +x check.sh; rm old; ln -s calc.sh link");
        let world = World::scripted([
            fix(),
            mess,
            write_file(".env", "A=1\n"),
            Reply::text("It adds now.\x1b[2J"),
        ]);
        world.write("old", "x\n").write(".gitignore", ".env\n").commit("More");
        let mut flow = Flow::new(&world, sandbox);
        flow.user("echo '# staged' >> calc.sh; echo s > staged; git add .; echo '# unstaged' >> calc.sh; echo u > untracked");
        let job = flow.start(json!({}));

        flow.call(&job, "commit", json!({}));

        assert_eq!(world.git(&["show", "HEAD:calc.sh"]), FIXED);
        assert_eq!(world.git(&["show", ":calc.sh"]), format!("{FIXED}# staged\n"));
        assert_eq!(world.read("calc.sh"), format!("{FIXED}# staged\n# unstaged\n"));
        flow.user("git log -1 --format=%B --summary; git status --porcelain");
        flow.call(&job, "commit", json!({}));
        flow.assert_as("commit");
    }
}

#[test]
fn what_cannot_be_committed_alone_is_refused_and_a_part_can_be() {
    let world = World::scripted([edit("notes", "mine", "ours"), fix(), done(), done()]);
    let mut flow = Flow::new(&world, "0");
    flow.user("echo mine > notes");
    let job = flow.start(json!({"isolate": true}));

    flow.call(&job, "commit", json!({}));
    flow.call(&job, "apply", json!({"message": "Fix"}));
    flow.call(&job, "apply", json!({}));
    flow.call(&job, "commit", json!({}));
    flow.user("git stash -q");
    flow.call(&job, "commit", json!({"paths": ["calc.sh"]}));
    flow.user("git stash pop -q");
    flow.call(&job, "commit", json!({"paths": ["calc.sh"], "message": "-n $(id)"}));

    assert_eq!(
        flow.user("git log --format=%s; git status --porcelain"),
        "-n $(id)\nStart\n?? notes\n"
    );
    flow.assert_as("commit_refused");
}

#[test]
fn it_has_the_users_name_and_signature_and_runs_no_hook() {
    let world = World::scripted([fix(), done()]);
    let ran = world.root().join("hook-ran");
    for hook in
        ["pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"]
    {
        executable(&world, &format!(".git/hooks/{hook}"), &format!("touch {}", ran.display()));
    }
    let signature = r"-----BEGIN PGP SIGNATURE-----\nsigned\n-----END PGP SIGNATURE-----\n";
    executable(
        &world,
        ".git/gpg",
        &format!(
            "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{signature}'"
        ),
    );
    world.git(&["config", "gpg.program", world.path(".git/gpg").to_str().unwrap()]);
    world.git(&["config", "commit.gpgsign", "true"]);
    world.signed_in().job(json!({}));

    let committed =
        Ran::of(world.reasonix().args(["commit", "-m", "Add"]).env("GIT_AUTHOR_NAME", "An Author"));

    assert_has(&committed.stdout, "is committed: 1 commit.");
    assert!(!ran.exists());
    let commit = world.git(&["cat-file", "commit", "HEAD"]);
    assert_has(&commit, "author An Author");
    assert_has(&commit, "gpgsig -----BEGIN PGP SIGNATURE-----\n signed");
}

#[test]
fn line_endings_are_converted_as_git_would_and_a_first_commit_works() {
    let world = World::on(
        reasonix_testkit::Scratch::without_git(),
        reasonix_testkit::MockModel::scripted([
            shell(r"printf 'a\r\nb\r\n' > list"),
            done(),
            edit("list", "b", "c"),
            done(),
        ]),
    );
    let mut host = Host::of(world.signed_in());
    let first = host.run("Make a list", json!({}));
    let mut commit =
        |job: &str| host.0.call("reasonix_changes", json!({"job_id": job, "action": "commit"}));
    assert_has(commit(first.job_id()).text, "not a git repository");
    world.git(&["init", "--quiet"]);
    world.git(&["config", "core.autocrlf", "true"]);

    assert_eq!(commit(first.job_id())["files"], json!(["list"]));
    assert_eq!(commit(world.job(json!({})).job_id())["files"], json!(["list"]));

    assert_eq!(
        (world.git(&["show", "HEAD:list"]), world.git(&["status", "--porcelain"])),
        ("a\nc\n".into(), String::new())
    );
}

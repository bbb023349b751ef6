//! `changes` holds all that the job did, and nothing else.

use reasonix_testkit::{Gate, MockModel, Reply, Scratch};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn changes_by_tool_shell_and_child_are_exact() {
    let steps = vec![
        shell("sed s/-/+/ calc.sh > new; mv new calc.sh; rm old; echo 1 > brief; rm brief"),
        edit("check.sh", "not there", "x"),
        delegate("Child"),
        done(),
    ];
    let child = vec![write_file("文档 a.txt", "一\n二\n"), done()];
    let world = World::new(by_prompt([("Parent", steps), ("Child", child)]));
    world.write("old", "1\n2\n3\n").commit("More");

    let result = world.job(json!({"prompt": "Parent", "verify": "sh check.sh > report"}));

    assert_eq!(result["changes"], json!(["M calc.sh +1 -1", "D old -3", "A 文档 a.txt +2"]));
    assert_eq!(result["touchedFiles"], json!(["calc.sh", "old", "文档 a.txt"]));
    assert_eq!(warnings(&result.json), [""; 0]);
    assert!(world.exists("report"));
}

#[test]
fn the_users_edits_before_and_between_calls_are_left_out() {
    let gate = Gate::new();
    let world = World::scripted([fix(), shell("echo job >> list").after(&gate), done()]);
    world.write("list", "before\n");
    let mut host = Host::of(&world);
    let id = host.start("Fix add", json!({}));
    world.model.wait_for_requests(2);
    world.write("list", "before\nbetween\n").write("mine", "x\n");
    world.write("calc.sh", format!("{FIXED}\n\n# mine\n"));
    gate.open();

    let result = host.result(&id);

    assert_eq!(result["changes"], json!(["M calc.sh +1 -1", "M list +1"]));
    host.undo(&result);
    assert_eq!(world.read("calc.sh"), format!("{BROKEN}\n\n# mine\n"));
    assert_eq!(world.read("list"), "before\nbetween\n");
}

#[cfg(unix)]
#[test]
fn a_job_stopped_in_a_command_lists_what_it_did_and_can_be_undone() {
    for is_crash in [false, true] {
        let world = World::scripted([fix(), shell(&format!("rm check.sh; {HOLD}"))]);
        let mut host = Host::of(&world);
        let id = host.start("Fix add", json!({}));
        await_hold(&world.project());
        let all = ["M calc.sh +1 -1", "D check.sh -3"];
        let expected = if is_crash { left_by_kill(&all, all[1]) } else { json!(all) };
        if is_crash {
            crash(&world, &id);
        } else {
            assert_eq!(
                host.0.call("reasonix_cancel_task", json!({"job_id": id}))["changes"],
                expected
            );
        }

        let result = host.result(&id);

        assert_outcome(&result, "incomplete");
        assert_eq!(result["changes"], expected);
        assert_eq!(host.undo(&result)["status"], "undone");
        assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=no"]), "");
    }
}

#[test]
fn every_kind_of_tree_is_measured_and_its_repository_left_alone() {
    for kind in ["dirty", "worktree", "no commits", "no git"] {
        let scratch = if kind == "no git" { Scratch::without_git() } else { Scratch::with_git() };
        let model = MockModel::scripted([fix(), shell("git status; git diff; rm notes"), done()]);
        let world = World::on(scratch, model);
        let mut tree = world.project();
        if matches!(kind, "dirty" | "worktree") {
            world.write("calc.sh", "old\n").commit("Start");
        }
        if kind == "worktree" {
            tree = world.root().join("linked");
            world.git(&["worktree", "add", "--quiet", tree.to_str().unwrap()]);
        }
        world.write(tree.join("calc.sh"), BROKEN).write(tree.join("notes"), "mine\n");
        let repository = || world.exists(".git").then(|| files_in(&world.path(".git")));
        let before = repository();
        let mut host = Host::of(&world);

        let result = host.run("Fix add", json!({"cwd": tree}));

        assert_eq!(result["changes"], json!(["M calc.sh +1 -1", "D notes -1"]), "{kind}");
        host.undo(&result);
        assert_eq!(world.read(tree.join("calc.sh")), BROKEN, "{kind}");
        assert_eq!(world.read(tree.join("notes")), "mine\n", "{kind}");
        assert!(repository() == before, "{kind}");
    }
}

#[test]
fn paths_are_relative_to_a_cwd_below_the_top() {
    let outside = Reply::call("delete_file", json!({"path": "../check.sh"}));
    let world = World::scripted([write_file("a", "1\n"), outside, shell("echo 2 > ../b"), done()]);
    world.write("app/keep", "");
    let mut host = Host::of(&world);

    let result = host.run("Write", json!({"cwd": "app", "verify": "test -e a"}));

    assert_outcome(&result, "verified");
    assert_eq!(result["changes"], json!(["A a +1", "A ../b +1", "D ../check.sh -3"]));
    assert_has(result.string("diff"), "+++ b/a\n");
    assert_eq!(host.undo(&result)["files"], json!(["a", "../b", "../check.sh"]));
    assert!(!world.exists("app/a") && !world.exists("b"));
}

#[test]
fn what_verify_destroys_on_its_first_run_is_restored_by_undo() {
    let world = World::scripted([fix(), done()]);
    world.write("notes", "mine\n");
    let job = world.job(json!({"verify": "echo generated > notes; sh check.sh"}));
    Host::of(&world).undo(&job);
    assert_eq!(world.read("notes"), "mine\n");
}

#[test]
fn what_verify_destroys_after_an_apply_is_restored_by_undo() {
    let world = World::scripted([write_file("calc.sh", &format!("{FIXED}rm -f notes\n")), done()]);
    world.write("notes", "mine\n");
    let mut host = Host::of(&world);
    let job = host.run("Fix", json!({"verify": VERIFY, "files": ["calc.sh"], "isolate": true}));
    assert_warns(&job, "overwrote or deleted these files: notes");

    let applied = host.apply(&job);

    assert!(!world.exists("notes"));
    assert_warns(&applied, "which undo restores: notes");
    host.undo(&job);
    assert_eq!(world.read("notes"), "mine\n");
}

#[test]
fn what_the_jobs_code_destroys_under_verify_is_reported_and_restored_by_undo() {
    let world = World::scripted([write_file("calc.sh", &format!("{FIXED}rm notes\n")), done()]);
    world.write("notes", "mine\n");

    let job = world.job(json!({"verify": "sh check.sh > report", "files": ["calc.sh"]}));

    assert_eq!(job["touchedFiles"], json!(["calc.sh"]));
    let warnings = warnings(&job.json);
    assert_eq!(warnings[0], "verify overwrote or deleted these files, which undo restores: notes.");
    Host::of(&world).undo(&job);
    assert_eq!(world.read("notes"), "mine\n");
}

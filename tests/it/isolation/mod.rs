//! An isolated job works in a copy until `apply`.

mod editable;
#[cfg(target_os = "linux")]
mod installs;
#[cfg(target_os = "linux")]
mod pnpm;
#[cfg(target_os = "linux")]
mod same_result;
mod toolchains;

use std::sync::{Arc, OnceLock};

use reasonix_testkit::{Gate, McpClient, MockModel, Reply, ToolResult};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

/// A model that gives these replies, and then only says that it is done, even if asked to repair.
fn then_done<const N: usize>(replies: [Reply; N]) -> MockModel {
    MockModel::with(move |request| replies.get(request.turn()).cloned().unwrap_or_else(done))
}

#[test]
fn the_copy_has_dirty_untracked_and_ignored_files_and_the_diff_only_the_jobs_work() {
    for sandbox in sandboxes() {
        let look = "cat notes node_modules/dep/index.js; git status --short notes calc.sh; git log --format=%s";
        let world =
            World::scripted([fix(), shell(look), read("node_modules/dep/index.js"), done()]);
        world.write(".gitignore", "node_modules/\n").commit("Ignore");
        let dirty = format!("{BROKEN}# dirty\n");
        world.write("calc.sh", &dirty).write("notes", "untracked\n");
        world.write("node_modules/dep/index.js", "dependency\n");
        let repository = files_in(&world.path(".git"));
        let mut host = Host::under(&world, sandbox);
        let verify = format!("cd '{}' && {VERIFY}", world.project().display());

        let job = host.run("Fix add", json!({"isolate": true, "verify": verify}));

        assert_outcome(&job, "verified");
        assert_eq!(job["changes"], json!(["M calc.sh +1 -1"]));
        assert_eq!(warnings(&job.json), [""; 0]);
        assert_has(job.string("summary"), "not yet applied");
        let seen = tool_results(&world);
        assert_has(&seen[1], "untracked\ndependency\n M calc.sh\n?? notes\nIgnore\nStart\n");
        assert_has(&seen[2], "dependency");
        assert_eq!(world.read("calc.sh"), dirty);

        let applied = host.apply(&job);
        assert_eq!(
            (&applied["status"], &applied["verify"]["exit"]),
            (&json!("applied"), &json!(0))
        );
        assert_eq!(world.read("calc.sh"), format!("{FIXED}# dirty\n"));
        host.undo(&job);
        assert_eq!(world.read("calc.sh"), dirty);
        assert!(files_in(&world.path(".git")) == repository);
    }
}

#[test]
fn absolute_paths_children_and_shared_folders_never_reach_the_real_tree() {
    for sandbox in sandboxes() {
        let project = Arc::new(OnceLock::<String>::new());
        let known = project.clone();
        let world = World::new(MockModel::with(move |request| {
            let at = |name| format!("{}/{name}", known.get().unwrap());
            match (request.task().ends_with("Child"), request.turn()) {
                (false, 0) => write_file(&at("by-tool"), "1\n"),
                (false, 1) => shell(&format!("cp by-tool {}; rm node_modules/a", at("by-shell"))),
                (false, 2) => delegate("Child"),
                (true, 0) => shell("cp by-shell by-child"),
                _ => done(),
            }
        }));
        project.get_or_init(|| world.project().display().to_string());
        world.write("node_modules/a", "").write(".gitignore", "node_modules/\n").commit("Ignore");

        let job = Host::under(&world, sandbox).run("Parent", json!({"isolate": true}));

        assert_eq!(job["changes"], json!(["A by-child +1", "A by-shell +1", "A by-tool +1"]));
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        assert!(world.exists("node_modules/a"));
    }
}

#[test]
fn two_jobs_at_once_see_only_their_own_work_and_both_apply() {
    for sandbox in sandboxes() {
        let gate = Gate::new();
        let world = World::new(by_prompt([
            ("First", vec![edit("list", "one", "1"), done().after(&gate)]),
            ("Last", vec![edit("list", "five", "5"), done().after(&gate)]),
        ]));
        world.write("list", "one\ntwo\nthree\nfour\nfive\n");
        let mut host = Host::under(&world, sandbox);
        let terms = json!({"isolate": true, "verify": "test $(grep -c '[0-9]' list) = 1"});
        let ids = ["First", "Last"].map(|prompt| host.start(prompt, terms.clone()));
        world.model.wait_for_requests(4);
        gate.open();

        let jobs = ids.map(|id| host.result(&id));

        for job in &jobs {
            assert_outcome(job, "verified");
            assert_eq!(warnings(&job.json), [""; 0]);
        }
        let applied = jobs.map(|job| host.apply(&job));
        assert_eq!(world.read("list"), "1\ntwo\nthree\nfour\n5\n");
        assert_eq!(applied[0]["verify"]["exit"], 0);
        assert_eq!(applied[1]["verify"]["exit"], 1);
        assert_warns(&applied[1], "verify fails in the real tree");
    }
}

#[test]
fn a_verify_that_names_the_project_tests_the_copy_wherever_that_is_kept() {
    for sandbox in sandboxes() {
        let world = World::scripted([fix(), done()]);
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_NAMESPACES", sandbox);
        server.env("XDG_STATE_HOME", world.home().join("it's my state"));
        let verify = format!("cd '{}' && {VERIFY}", world.project().display());
        let mut host = Host(McpClient::connect(&mut server));
        assert_outcome(&host.run("Fix", json!({"isolate": true, "verify": verify})), "verified");
    }
}

#[test]
fn copies_do_not_share_the_users_cargo_target() {
    for sandbox in sandboxes() {
        let build = shell("mkdir \"$CARGO_TARGET_DIR\"");
        let world = World::new(by_prompt([("Build", vec![build, done()])]));
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_NAMESPACES", sandbox);
        server.env("CARGO_TARGET_DIR", world.home().join("target"));
        let mut host = Host(McpClient::connect(&mut server));
        for _ in 0..2 {
            assert_eq!(host.run("Build", json!({"isolate": true}))["last_command"]["exit"], 0);
        }
    }
}

#[test]
fn an_apply_that_conflicts_writes_nothing() {
    let world = World::scripted([write_file("added", "x\n"), fix(), done()]);
    let mut host = Host::of(&world);
    let job = host.run("Fix add", json!({"isolate": true, "verify": VERIFY}));
    world.write("calc.sh", BROKEN.replace("$1 - $2", "0"));

    let refused = host.apply(&job);

    assert_eq!(
        (&refused["status"], &refused["conflicts"]),
        (&json!("conflict"), &json!(["calc.sh"]))
    );
    assert!(refused["verify"].is_null() && !world.exists("added"));
}

#[cfg(unix)]
#[test]
fn a_crashed_job_keeps_its_work_and_a_resume_goes_on_from_it() {
    for sandbox in sandboxes() {
        let world = World::scripted([
            fix(),
            shell(&format!("echo 1 > a; {HOLD}")),
            shell("grep -c + calc.sh > b"),
            done(),
        ]);
        let mut host = Host::under(&world, sandbox);
        let id = host.start("Fix add", json!({"isolate": true, "verify": VERIFY}));
        await_hold(&job_dir(&world, &id).join("scratch/copy"));
        crash(&world, &id);
        let crashed = host.result(&id);
        assert_eq!(crashed["touchedFiles"], left_by_kill(&["a", "calc.sh"], "a"));

        let resumed = host.resume(&crashed);

        assert_outcome(&resumed, "verified");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        assert_eq!(host.apply(&resumed)["files"], left_by_kill(&["a", "b", "calc.sh"], "a"));
        assert_eq!((world.read("b").as_str(), world.read("calc.sh").as_str()), ("1\n", FIXED));
    }
}

#[test]
fn a_resume_after_apply_starts_from_the_tree_as_it_is() {
    let world = World::scripted([fix(), done(), edit("calc.sh", "$1 + $2", "$2 + $1"), done()]);
    let mut host = Host::of(&world);
    let first = host.run("Fix add", json!({"isolate": true}));
    host.apply(&first);
    world.write("calc.sh", format!("{FIXED}# later\n"));

    let second = host.resume(&first);

    assert_eq!(host.apply(&second)["status"], "applied");
    assert_eq!(world.read("calc.sh"), FIXED.replace("$1 + $2", "$2 + $1") + "# later\n");
}

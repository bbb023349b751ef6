//! Where writes cannot be watched, commands run in a shadow. To the user it is still a job in place.

use reasonix_testkit::{McpClient, MockModel};
use serde_json::json;

use super::*;

/// With namespaces this is like WSL 2 with mirrored networking, and without them like macOS.
fn unwatched(replies: &[Reply], scene: impl Fn(&World, &mut Host)) {
    for sandbox in sandboxes() {
        let world = World::scripted(replies.iter().cloned());
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_WATCH", "1").env("REASONIX_NO_NAMESPACES", sandbox);
        scene(&world, &mut Host(McpClient::connect(&mut server)));
    }
}

#[test]
fn the_users_saves_during_a_command_are_no_part_of_the_job() {
    unwatched(&[fix(), shell(&format!("echo job > both; {HOLD}")), done()], |world, host| {
        world.write(".gitignore", ".env*\n*.db\n").write("app.db", "rows\n").write("both", "old\n");
        let id = host.start("Fix add", json!({"verify": VERIFY, "write": ["calc.sh"]}));
        await_hold(&world.project());
        by_hand(world, "echo A=1 > .env.local; echo more >> app.db; echo mine > both");
        release(&world.project());

        let job = host.result(&id);
        let undone = host.undo(&job);

        assert_outcome(&job, "verified");
        assert_has(&tool_results(world)[1], "the change to both was not kept: someone else");
        assert_eq!(undone["files"], json!(["calc.sh"]));
        assert_eq!(
            ["both", ".env.local", "app.db"].map(|it| world.read(it)),
            ["mine\n", "A=1\n", "rows\nmore\n"]
        );
    });
}

#[test]
fn a_command_sees_the_project_and_git_and_its_changes_appear_there() {
    let look = "git status --short; git log --oneline | wc -l; pwd | tee where; rm -r data";
    unwatched(&[fix(), shell(look), done()], |world, host| {
        world.write(".gitignore", "data/\n").commit("Ignore").write("data/rows", "x\n");
        let before = picture(world);
        let job = host.run("Tidy", json!({}));
        let (seen, project) = (&tool_results(world)[1], format!("{}\n", world.project().display()));
        assert_has(seen, " M calc.sh\n");
        assert_has(seen, &format!("2\n{project}"));
        assert_eq!((world.read("where"), world.exists("data")), (project, false));
        host.undo(&job);
        assert_same(&picture(world), &before);
    });
}

#[test]
fn a_refused_commit_is_explained_as_in_any_job_in_place() {
    unwatched(&[fix(), shell("git commit -am Mine"), done()], |_, host| {
        let job = host.run("Fix add", json!({}));
        assert_warns(&job, "leave commits, stashes and checkouts to the host");
    });
}

#[test]
fn a_formatter_in_verify_is_the_jobs_and_a_save_during_it_is_not() {
    let verify = format!("{VERIFY} || exit 1; echo '# formatted' >> calc.sh; {HOLD}");
    unwatched(&[fix(), done()], |world, host| {
        world.write("notes", "old\n");
        let before = world.read("calc.sh");
        let id = host.start("Fix add", json!({"verify": verify, "checks": []}));
        await_hold(&world.project());
        by_hand(world, "echo mine >> notes");
        release(&world.project());
        let job = host.result(&id);
        assert_has(host.show(&job, "diff"), "+# formatted");
        assert_eq!(host.undo(&job)["files"], json!(["calc.sh"]));
        assert_eq!([world.read("calc.sh"), world.read("notes")], [before, "old\nmine\n".into()]);
    });
}

#[test]
fn what_a_command_wrote_stays_after_a_cancel_and_can_be_undone() {
    unwatched(&[shell(&format!("rm check.sh; {HOLD}"))], |world, host| {
        let before = picture(world);
        let id = host.start("Tidy", json!({}));
        await_hold(&world.project());
        host.0.call("reasonix_cancel_task", json!({"job_id": id}));
        let job = host.result(&id);
        assert_eq!((&job["changes"], world.exists("check.sh")), (&json!(["D check.sh -3"]), false));
        host.undo(&job);
        assert_same(&picture(world), &before);
    });
}

#[test]
fn a_worker_that_is_killed_in_a_command_leaves_the_project_as_it_was_before_that_command() {
    unwatched(
        &[shell("echo kept > first"), shell(&format!("rm check.sh; {HOLD}"))],
        |world, host| {
            let id = host.start("Tidy", json!({}));
            await_hold(&world.project());
            crash(world, &id);
            assert_eq!(host.result(&id)["changes"], json!(["A first +1"]));
            assert!(world.exists("check.sh"));
        },
    );
}

#[test]
fn what_verify_destroys_is_kept_though_the_worker_is_killed_meanwhile() {
    let verify = format!("{VERIFY} || exit 1; rm notes; {HOLD}");
    unwatched(&[fix(), done()], |world, host| {
        world.write("notes", "mine\n");
        let id = host.start("Fix add", json!({"verify": verify, "checks": []}));
        await_hold(&world.project());
        crash(world, &id);

        let job = host.result(&id);

        assert_warns(&job, "so undo leaves those changes: notes.");
        assert_eq!(earlier_version(&job, "notes"), "mine\n");
        assert_eq!(host.undo(&job)["files"], json!(["calc.sh"]));
    });
}

#[test]
fn without_a_sandbox_a_file_that_a_command_destroys_outside_its_copy_is_kept() {
    let tasks = |verify| json!({"tasks": [{"prompt": "Tidy"}], "verify": verify, "checks": []});
    for (tool, arguments) in [
        ("reasonix_start_task", json!({"prompt": "Tidy"})),
        ("reasonix_start_task", json!({"prompt": "Tidy", "isolate": true})),
        ("reasonix_start_batch", tasks("true")),
        // This task doesn't land.
        ("reasonix_start_batch", tasks("test ! -e made")),
    ] {
        let tidy = |turn| if turn == 0 { shell("rm ~/link/notes; touch made") } else { done() };
        let world = World::new(MockModel::with(move |request| tidy(request.turn())));
        world.write("notes", "mine\n");
        let mut host = unconfined(&world, "");

        let id = host.0.call(tool, arguments).job_id().to_owned();
        let job = host.result(&id);

        assert!(!world.exists("notes"));
        assert_warns(&job, "so undo leaves those changes: notes.");
        assert_eq!(earlier_version(&job, "notes"), "mine\n");
    }
}

#[test]
fn what_verify_destroys_is_kept_though_a_batch_is_killed_in_its_check_of_the_project() {
    // Copies leave caches out, so only the project has the marker.
    let verify = format!("{VERIFY} || exit 1; [ -e __pycache__/real ] || exit 0; rm notes; {HOLD}");
    unwatched(&[fix(), done()], |world, host| {
        world.write("notes", "mine\n").write("__pycache__/real", "");
        let plan = json!({"tasks": [{"prompt": "Fix add"}], "verify": verify, "checks": []});
        let id = host.0.call("reasonix_start_batch", plan).job_id().to_owned();
        await_hold(&world.project());
        crash(world, &id);

        assert_eq!(earlier_version(&host.result(&id), "notes"), "mine\n");
    });
}

/// Makes an ignored `data` of over 1 GiB, which a shadow without clones only links to.
fn add_dataset(world: &World) {
    world.write(".gitignore", "data\n").commit("Ignore").write("data/labels", "mine\n");
    for shard in 0..9 {
        let shard = fs::File::create(world.path(format!("data/{shard}"))).unwrap();
        shard.set_len(120 << 20).unwrap();
    }
}

#[test]
fn verify_cannot_overwrite_data_that_is_too_large_to_keep() {
    let verify =
        format!("grep -q mine data/labels || exit 9; (echo spoilt > data/labels); {VERIFY}");
    unwatched(&[fix(), done()], |world, host| {
        add_dataset(world);
        world.user_config("undo_budget_mb = 100");

        let job = host.run("Fix add", json!({"verify": verify, "checks": []}));

        assert_eq!(job["proof"], "proven", "{}", job.text);
        if reasonix_changes::can_clone(&world.project(), &world.home()) {
            assert_warns(&job, "so undo leaves those changes: data/labels.");
        } else {
            assert_warns(&job, "could not change data,");
            assert_eq!(world.read("data/labels"), "mine\n");
        }
        assert_eq!(host.undo(&job)["files"], json!(["calc.sh"]));
    });
}

/// A server that has neither a sandbox nor a watch, as on Windows.
fn unconfined(world: &World, settings: &str) -> Host {
    world.user_config(&format!("sandbox = \"off\"\n{settings}"));
    std::os::unix::fs::symlink(world.project(), world.home().join("link")).unwrap();
    Host(McpClient::connect(world.reasonix().arg("serve").env("REASONIX_NO_WATCH", "1")))
}

#[test]
fn without_a_sandbox_no_command_runs_beside_too_much_data_unless_that_is_replaceable() {
    for replaceable in ["[]", "[\"data/\"]"] {
        let world = World::scripted([fix(), done()]);
        add_dataset(&world);
        let settings = format!("undo_budget_mb = 100\nreplaceable = {replaceable}");
        let verify = format!("touch ~/ran; {VERIFY}");

        let job = unconfined(&world, &settings).run("Fix add", json!({"verify": verify}));

        let may_run =
            replaceable != "[]" || reasonix_changes::can_clone(&world.project(), &world.home());
        assert_eq!(world.home().join("ran").exists(), may_run);
        assert_has(&job.text, if may_run { "proven" } else { "Raise undo_budget_mb" });
    }
}

#[test]
fn without_a_sandbox_a_file_that_a_proof_destroys_outside_its_copy_is_kept() {
    // A proof runs on the old source, with the test that the job has added.
    let verify = format!("[ -e test_new.sh ] && ! {VERIFY} && rm -f ~/link/notes; {VERIFY}");
    let task = json!({"prompt": "Fix add", "verify": verify});
    for (tool, arguments) in
        [("reasonix_start_task", task.clone()), ("reasonix_start_batch", json!({"tasks": [task]}))]
    {
        let script = [fix(), write_file("test_new.sh", "true\n"), done()];
        let world = World::new(MockModel::with(move |request| script[request.turn()].clone()));
        world.write("notes", "mine\n");
        let mut host = unconfined(&world, "");

        let id = host.0.call(tool, arguments).job_id().to_owned();
        let job = host.result(&id);

        assert!(!world.exists("notes"));
        assert_warns(&job, "so undo leaves those changes: notes.");
        assert_eq!(earlier_version(&job, "notes"), "mine\n");
    }
}

#[test]
fn without_a_sandbox_a_run_that_is_refused_for_the_budget_proves_nothing() {
    // The example passes with or without the fix, and its first run spends the budget of the control.
    let world = World::scripted([fix(), done()]);
    world.write("notes", vec![b'a'; 2 << 20]);
    let arguments = json!({"examples": ["rm -f ~/link/notes"]});

    let job = unconfined(&world, "undo_budget_mb = 1").run("Fix add", arguments);

    assert_eq!(job["proof"], "no_regression", "{}", job.text);
    assert_eq!(earlier_version(&job, "notes").len(), 2 << 20);
}

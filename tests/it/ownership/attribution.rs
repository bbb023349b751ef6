//! Nothing that the user, their programs or other jobs write becomes a job's.

use reasonix_testkit::{Reply, wait_until};
use serde_json::json;

use super::*;

const TEN_LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

#[test]
fn what_the_user_and_their_app_write_during_a_command_is_not_the_jobs() {
    in_both_modes(&[fix(), shell(HOLD), done()], ".env* *.db", |world, host| {
        world.write("notes", "old\n").write("app.db", "rows\n");
        let id = host.start("Fix add", json!({"verify": VERIFY, "write": ["calc.sh"]}));
        await_hold(&world.project());
        by_hand(
            world,
            "echo new > notes; echo A=1 > .env.local; echo more >> app.db; git add notes",
        );
        release(&world.project());

        let job = host.result(&id);

        assert_outcome(&job, "verified");
        assert_eq!((&job["changes"], warnings(&job.json)), (&json!(["M calc.sh +1 -1"]), vec![]));
        let mut expected = picture(world);
        expected.get_mut(&PathBuf::from("calc.sh")).unwrap().1 = BROKEN.into();
        assert_eq!(host.undo(&job)["files"], json!(["calc.sh"]));
        assert_same(&picture(world), &expected);
    });
}

#[test]
fn with_a_watch_an_edit_to_a_file_that_the_running_command_has_finished_with_stays_the_users() {
    let command = shell(&format!("sed -i s/^2/two/ list; {HOLD}"));
    in_both_modes(&[command, done()], "", |world, host| {
        world.write("list", TEN_LINES);
        let id = host.start("Edit", json!({}));
        wait_until("the edit is noted", || world.cli(&["diff", &id]).stdout.contains("+two"));
        by_hand(world, "echo mine >> list");
        await_hold(&world.project());
        release(&world.project());

        let job = host.result(&id);

        assert_eq!(job["changes"], json!(["M list +1 -1"]));
        host.undo(&job);
        assert_eq!(world.read("list"), format!("{TEN_LINES}mine\n"));
    });
}

#[test]
fn with_a_watch_a_file_that_stays_open_is_the_jobs_until_it_is_closed() {
    let wait = "until [ -e .tox/go ]; do sleep 0.02; done";
    let replies = [
        shell(&format!(
            "(echo early; {wait}; echo late; touch .tox/done) >> list 2>&1 &\necho x > marker"
        )),
        shell(&format!("echo x > second; {HOLD}; until [ -e .tox/done ]; do sleep 0.02; done")),
        done(),
    ];
    in_both_modes(&replies, "", |world, host| {
        world.write("list", TEN_LINES);
        let id = host.start("Edit", json!({}));
        wait_until("closed files are noted", || {
            world.cli(&["diff", &id]).stdout.contains("second")
        });
        await_hold(&world.project());
        release(&world.project());

        let job = host.result(&id);

        assert_eq!(job["changes"], json!(["M list +2", "A marker +1", "A second +1"]));
        host.undo(&job);
        assert_eq!(world.read("list"), TEN_LINES);
    });
}

#[test]
fn another_jobs_command_undo_and_apply_meanwhile_are_not_this_jobs() {
    for sandbox in sandboxes() {
        let world = World::new(by_prompt([
            ("Slow", vec![shell(&format!("echo 1 > slow; {HOLD}")), done()]),
            ("Undone", vec![fix(), done()]),
            ("Applied", vec![write_file("applied", "1\n"), done()]),
            ("Quick", vec![shell("echo 1 > quick; rm check.sh"), done()]),
        ]));
        let mut host = Host::under(&world, sandbox);
        let undone = host.run("Undone", json!({}));
        let applied = host.run("Applied", json!({"isolate": true}));
        let id = host.start("Slow", json!({}));
        await_hold(&world.project());
        host.undo(&undone);
        host.apply(&applied);
        let quick = host.run("Quick", json!({}));
        release(&world.project());

        let slow = host.result(&id);

        assert_eq!(slow["changes"], json!(["A slow +1"]));
        assert_eq!(quick["changes"], json!(["D check.sh -3", "A quick +1"]));
        host.undo(&slow);
        assert_eq!(
            world.git(&["status", "--porcelain", "--", ":!.tox"]),
            " D check.sh\n?? applied\n?? quick\n"
        );
    }
}

#[test]
fn with_a_watch_what_the_user_writes_after_a_worker_was_killed_in_a_command_is_kept() {
    let command = shell(&format!("echo job >> list; {HOLD}"));
    in_both_modes(&[command], "", |world, host| {
        world.write("list", TEN_LINES);
        let id = host.start("Edit", json!({}));
        wait_until("the edit is noted", || world.cli(&["diff", &id]).stdout.contains("+job"));
        crate::jobs::rig::kill_worker(world, &id);
        by_hand(world, "echo mine > later; sed -i s/^2/mine/ list");

        let job = host.result(&id);

        assert_eq!(job["changes"], json!(["M list +1"]));
        assert_eq!(host.undo(&job)["status"], "undone");
        assert_eq!(world.read("later"), "mine\n");
        assert_eq!(world.read("list"), TEN_LINES.replace('2', "mine"));
    });
}

#[test]
fn two_jobs_that_edit_one_file_at_once_each_log_only_their_own_lines() {
    let edits = |name: &str| -> Vec<Reply> {
        let one = |n| json!({"path": "list", "search": format!("{name}{n}."), "replace": format!("{name}{n}!")});
        let calls = (1..10)
            .fold(Reply::call("edit_file", one(0)), |all, n| all.and_call("edit_file", one(n)));
        vec![calls, done()]
    };
    let world = World::new(by_prompt([("First", edits("a")), ("Last", edits("b"))]));
    world.write("list", (0..10).map(|n| format!("a{n}.\n-\nb{n}.\n-\n")).collect::<String>());
    let mut host = Host::of(&world);
    let ids = ["First", "Last"].map(|prompt| host.start(prompt, json!({})));

    for (id, own) in ids.iter().zip(["a", "b"]) {
        let job = host.result(id);
        let diff = host.show(&job, "diff");
        let changed: Vec<_> =
            diff.lines().skip(3).filter(|it| it.starts_with(['+', '-'])).collect();
        assert!(changed.iter().all(|line| line[1..].starts_with(own)), "{diff}");
    }
    assert!(world.read("list").contains('!'));
}

#[test]
fn a_formatter_in_verify_is_the_jobs_under_any_name_and_undo_is_exact() {
    in_both_modes(&[fix(), done()], "", |world, host| {
        world.write("tidy.sh", "sed -i 's/^  echo/    echo/' calc.sh; echo >> calc.sh\n");
        let before = picture(world);

        let job = host.run("Fix add", json!({"verify": format!("sh tidy.sh && {VERIFY}")}));

        assert_outcome(&job, "verified");
        assert_has(host.show(&job, "diff"), "+    echo $(($1 + $2))\n }\n+\n+\n");
        assert_eq!(host.undo(&job)["status"], "undone");
        assert_same(&picture(world), &before);
    });
}

#[test]
fn below_the_top_a_tool_and_a_command_have_the_same_reach() {
    let replies = [edit("../a.py", "1", "2"), shell("sed -i s/1/2/ ../b.py"), done()];
    in_both_modes(&replies, "", |world, host| {
        world.write("src/keep", "").write("a.py", "1\n").write("b.py", "1\n");
        let job = host.run("Edit", json!({"cwd": "src"}));
        assert_eq!(job["changes"], json!(["M ../a.py +1 -1", "M ../b.py +1 -1"]));
    });
}

#[test]
fn what_claude_code_may_not_read_never_reaches_the_provider() {
    in_both_modes(&[read(".env"), shell("cat .env"), done()], ".env", |world, host| {
        world.write(".env", "TOKEN=unshown\n");
        world.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./.env)"]}}"#);
        host.run("Look", json!({}));
        assert_eq!(tool_results(world).len(), 2);
        assert!(!world.model.last_request().mentions("unshown"));
    });
}

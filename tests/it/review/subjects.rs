//! Which changes a review covers, and what its reviewer may do.

use reasonix_testkit::{FAKE_KEY, McpClient, Scratch};

use super::*;

#[test]
fn a_clean_tree_is_allowed_without_a_model() {
    let result = review(&World::scripted([]), json!({}));

    assert_verdict(&result, "ALLOW");
    assert_eq!((&result["job_id"], &result["usage"]["requests"]), (&json!(null), &json!(0)));
}

#[test]
fn staged_unstaged_and_untracked_changes_are_each_sent_once_to_the_pro_tier() {
    let world = edited(MockModel::scripted([allow()]));
    world.write("staged.txt", "is staged\n").git(&["add", "staged.txt"]);
    world.write("文档 a.txt", format!("is untracked\n{FAKE_KEY}\n"));
    world.write(".gitignore", "build\n").write("build/out", "is ignored\n");
    let index = world.read_bytes(".git/index");

    let result = review(&world, json!({"focus": "overflow"}));

    assert_verdict(&result, "ALLOW");
    assert_eq!(result["reason"], "the change is sound");
    assert_eq!(result["usage"]["requests"], 1);
    let request = world.model.request(0);
    for line in ["+is staged\n", "+is untracked\n", "+  echo $(($1 + $2))\n", "+++ b/文档 a.txt"]
    {
        assert_eq!(request.task().matches(line).count(), 1, "{line} in {}", request.task());
    }
    assert!(!request.mentions("is ignored") && !request.mentions(FAKE_KEY));
    assert_has(request.task(), "look hardest at this: overflow");
    assert_eq!(request.model(), "deepseek-v4-pro");
    assert_eq!(world.read_bytes(".git/index"), index);
}

#[test]
fn a_repository_with_no_commits_is_reviewed() {
    let world = World::on(Scratch::with_git(), MockModel::scripted([allow()]));
    world.write("first.py", "print(1)\n");

    assert_verdict(&review(&world, json!({})), "ALLOW");
    assert_has(world.model.request(0).task(), "+print(1)");
    assert!(!world.exists(".git/index"));
}

#[test]
fn a_base_covers_the_branch_and_not_what_the_base_gained_since() {
    let world = World::scripted([allow()]);
    world.write("later.txt", "on main\n").commit("Later");
    world.git(&["switch", "--quiet", "--create", "topic", "HEAD~"]);
    world.write("calc.sh", FIXED).commit("Fix").write("draft.txt", "a draft\n");

    assert_verdict(&review(&world, json!({"base": "main"})), "ALLOW");

    let request = world.model.request(0);
    assert!(request.mentions("+  echo $(($1 + $2))") && request.mentions("+a draft"));
    assert!(!request.mentions("on main"));
    for base in ["nowhere", "--output=x"] {
        assert_not_reviewed(&review(&world, json!({"base": base})), "is no branch, tag or commit");
    }
}

#[test]
fn one_job_is_reviewed_without_the_users_edits_and_without_git() {
    let world = World::on(Scratch::without_git(), MockModel::scripted([fix(), done(), block()]));
    world.write("calc.sh", BROKEN);
    let job = world.job(json!({}));
    world.write("notes.txt", "my own\n");

    assert_verdict(&review(&world, json!({"job_id": job.job_id()})), "BLOCK");

    let request = world.model.last_request();
    assert!(request.mentions("+  echo $(($1 + $2))") && !request.mentions("my own"));
    assert_not_reviewed(&review(&world, json!({})), "not in a git repository");
}

#[test]
fn the_reviewer_of_an_isolated_job_sees_its_changes_in_place() {
    let add = Reply::call("write_file", json!({"path": "new.sh", "content": "a\nb\n"}));
    let answer = Reply::text(format!("BLOCK: no\n{}", finding("new.sh", 2)));
    let world = World::scripted([fix(), add, done(), read("calc.sh"), shell(VERIFY), answer]);
    let job = world.job(json!({"isolate": true}));

    let result = review(&world, json!({"job_id": job.job_id()}));

    assert_eq!(result["findings"], json!([finding("new.sh", 2)]));
    let request = world.model.last_request();
    assert_has(request.tool_results()[0], "$1 + $2");
    assert_has(request.tool_results()[1], "1 passed");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn binary_and_lock_files_are_named_and_do_not_block() {
    let world = World::scripted([allow()]);
    world.write("logo.png", b"\x89PNG\0\0\x01").write("Cargo.lock", "pinned\n");
    let alone = review(&world, json!({}));
    world.write("calc.sh", FIXED);
    let with_code = review(&world, json!({}));

    for result in [alone, with_code] {
        assert_verdict(&result, "ALLOW");
        assert_eq!(result["skipped"], json!(["Cargo.lock", "logo.png"]));
    }
    assert_has(world.model.request(0).task(), "need no review: Cargo.lock, logo.png");
}

#[test]
fn a_reviewer_can_change_nothing_even_when_resumed() {
    let attempts = || {
        Reply::call("write_file", json!({"path": "a", "content": "x"}))
            .and_call("delegate_task", json!({"prompt": "Write b"}))
            .and_call("run_command", json!({"command": "touch c; cat calc.sh"}))
    };
    let world = edited(MockModel::scripted([attempts(), allow(), attempts(), done()]));
    let first = review(&world, json!({}));
    let again = json!({"job_id": first.job_id(), "instruction": "Now fix it", "wait": 50});
    let resumed = world.host().call("reasonix_resume_task", again);

    assert_eq!(resumed["output"], "Done.");
    assert_has(&resumed.text, "gives no verdict");
    for request in [world.model.request(1), world.model.request(3)] {
        assert_eq!(request.model(), "deepseek-v4-pro");
        assert!(!request.tool_names().contains(&"write_file"));
        let results = request.tool_results();
        let [.., write, delegate, command] = results[..] else { panic!("{results:?}") };
        assert_has(write, "A review only reads");
        assert_has(delegate, "A review only reads");
        assert_has(command, "$1 + $2");
    }
    assert_eq!(world.git(&["status", "--porcelain"]).trim(), "M calc.sh");
}

#[test]
fn what_cannot_be_collected_or_sent_is_never_allowed() {
    let world = edited(MockModel::scripted([]));
    let ask = |command: &mut std::process::Command| {
        McpClient::connect(command.arg("serve")).call("reasonix_review_changes", json!({}))
    };
    assert_not_reviewed(&ask(&mut keyless(&world)), "No API key");
    assert_not_reviewed(&ask(world.reasonix().env("PATH", world.home())), "cannot run git");

    world.write("huge.txt", "a line of text, 24 long\n".repeat(500_000));
    assert_not_reviewed(&review(&world, json!({})), "over 2 MB");

    world.write(".git/index", "damaged");
    assert_not_reviewed(&review(&world, json!({})), "git");
}

#[test]
fn bad_arguments_are_refused() {
    let world = edited(MockModel::scripted([]));
    for (arguments, words) in [
        (json!({"job_id": "../x"}), "Unknown job"),
        (json!({"cwd": "missing"}), "missing"),
        (json!({"job_id": "a", "base": "main"}), "Pass one of them"),
    ] {
        let result = review(&world, arguments);
        assert!(result.is_error);
        assert_has(&result.text, words);
    }
}

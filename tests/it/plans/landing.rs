//! What lands is true of the user's tree, whatever they do to it meanwhile.

use reasonix_testkit::{Gate, wait_until};

use super::*;
use crate::jobs::rig::write;
use crate::scenes::{assert_warns, sandboxes};

/// Workers that fix their function, and say so only once the gate is open.
fn held_at_the_end(gate: &Gate) -> World {
    let gate = gate.clone();
    playing(move |task, turn, _| match turn {
        0 => mend(task),
        _ => done().after(&gate),
    })
}

/// A file outside the project, to which a check adds a line each time that it runs.
fn counter(world: &World) -> String {
    let runs = world.root().join("runs");
    world
        .write(&runs, "")
        .user_config(&format!("escalation = []\nwritable = [{runs:?}]\nmax_parallel_jobs = 4"));
    runs.display().to_string()
}

#[test]
fn a_winner_that_the_users_rename_breaks_is_repaired_or_stays_out() {
    for (sandbox, is_repaired) in sandboxes().iter().flat_map(|it| [(it, true), (it, false)]) {
        let gate = Gate::new();
        let held = gate.clone();
        let world = playing(move |_, turn, _| match turn {
            0 => edit("lib.sh", "a() {\n  echo wrong", "a() {\n  . ./words.sh; word"),
            2 if is_repaired => edit("lib.sh", "; word", "; term"),
            _ => done().after(&held),
        });
        world.write("words.sh", "word() { echo right; }\n").commit("Words");
        let mut host = host_under(&world, sandbox);
        let id = host.begin(json!({"verify": format!("{SUITE} a"), "attempts": 2}));
        world.model.wait_for_requests(4);
        world.write("words.sh", "term() { echo right; }\n");
        gate.open();

        let result = host.result(&id);

        if is_repaired {
            assert_ends(&result, "verified", Some("proven"));
            assert_has(world.read("lib.sh"), "; term");
            host.changes(&id, "undo");
        } else {
            assert_ends(&result, "verify_failed", None);
            assert_has(result.string("summary"), "not yet applied");
        }
        assert_eq!(world.git(&["status", "--porcelain"]), " M words.sh\n");
    }
}

#[test]
fn a_winner_that_fails_only_in_the_project_is_taken_out_again() {
    for sandbox in sandboxes() {
        let gate = Gate::new();
        let held = gate.clone();
        let world =
            playing(move |_, turn, _| if turn == 0 { mend("a") } else { done().after(&held) });
        world
            .write(".gitignore", "off\n")
            .commit("Ignore")
            .user_config("escalation = []\nrepair_rounds = 0");
        let mut host = host_under(&world, sandbox);
        let verify = format!("test ! -e off && {SUITE} a");
        let id = host.begin(json!({"verify": verify, "attempts": 2}));
        world.model.wait_for_requests(4);
        world.write("off", "");
        gate.open();

        let result = host.result(&id);

        assert_ends(&result, "verify_failed", None);
        assert_has(result.string("summary"), "not yet applied");
        assert_eq!(world.read("lib.sh"), library(&[]));
    }
}

#[test]
fn a_winner_is_not_verified_while_the_projects_check_cannot_run_at_all() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |_, turn, _| if turn == 0 { mend("a") } else { done().after(&held) });
    let mut host = world.host();
    let id = host.begin(json!({"verify": "test ! -e off", "attempts": 2}));
    world.model.wait_for_requests(4);
    world.write("off", "");
    gate.open();

    let result = host.result(&id);

    assert_ends(&result, "unverified", None);
    assert_warns(&result, "not this job's");
    assert_eq!((world.read("lib.sh"), world.model.request_count()), (library(&["a"]), 4));
}

/// Six tasks that each add their name at the top of a changelog, again if they are sent back.
fn changelog(attributes: &str, sandbox: &str) -> (World, ToolResult) {
    let gate = Gate::new();
    let held = gate.clone();
    let world =
        playing(move |task, turn, request| {
            match request.messages().last().unwrap()["role"].as_str() {
                Some("tool") if turn == 1 => done().after(&held),
                Some("tool") => done(),
                _ => shell(&format!("sed -i.bak '1a\\\n{task}\n' NEWS && rm NEWS.bak")),
            }
        });
    world.write("NEWS", "# News\nold\n").write(".gitattributes", attributes).commit("News");
    world.user_config("escalation = []\nmax_parallel_jobs = 6\nrepair_rounds = 0");
    let tasks: Vec<_> = (1..=6)
        .map(|n| json!({"prompt": format!("t{n}"), "verify": format!("grep -qx t{n} NEWS")}))
        .collect();
    let mut host = host_under(&world, sandbox);
    let id = host.call(BATCH, json!({"tasks": tasks})).job_id().to_owned();
    world.model.wait_for_requests(12);
    gate.open();
    let result = host.result(&id);
    (world, result)
}

#[test]
fn six_tasks_that_edit_one_changelog_all_land_and_with_union_at_no_request() {
    for (sandbox, attributes) in
        sandboxes().iter().flat_map(|it| [(it, ""), (it, "NEWS merge=union\n")])
    {
        let (world, result) = changelog(attributes, sandbox);

        assert_eq!(result["outcome"], "verified", "{}", result.text);
        let news = world.read("NEWS");
        let mut lines: Vec<_> = news.lines().collect();
        lines.sort_unstable();
        assert_eq!(lines, ["# News", "old", "t1", "t2", "t3", "t4", "t5", "t6"]);
        assert_eq!(result["changes"], json!(["M NEWS +6"]));
        // Each of the five that lose the race is sent back once, and only once.
        assert_eq!(world.model.request_count(), if attributes.is_empty() { 12 + 10 } else { 12 });
        let mut host = world.signed_in().host();
        host.changes(result.job_id(), "undo");
        assert_eq!(world.read("NEWS"), "# News\nold\n");
        for _ in 0..2 {
            host.changes(result.job_id(), "apply");
            assert_eq!(world.read("NEWS"), news);
        }
        assert_eq!(host.changes(result.job_id(), "commit")["commits"].as_array().unwrap().len(), 6);
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn tasks_that_share_a_local_service_check_one_at_a_time() {
    for sandbox in sandboxes() {
        let world = playing(|task, turn, _| if turn == 0 { write(task, "x\n") } else { done() });
        let database = world.root().join("database");
        world.write(database.join("data"), "");
        world.user_config(&format!(
            "escalation = []\nlocal_ports = [5432]\nwritable = [{database:?}]"
        ));
        // It fails if another run is using the database.
        let verify =
            format!("mkdir {0}/in-use && sleep 0.1 && rmdir {0}/in-use", database.display());
        let tasks = ["x", "y", "z"].map(|name| json!({"prompt": name}));

        let result =
            run_batch(&mut host_under(&world, sandbox), json!({"tasks": tasks, "verify": verify}));

        assert_eq!(
            column(&result, "tasks", "proof"),
            json!(vec!["no_regression"; 3]),
            "{}",
            result.text
        );
        assert_eq!(world.model.request_count(), 6);
    }
}

#[test]
fn tasks_that_finish_together_share_a_baseline_and_a_merge() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let runs = counter(&world);
    let suite = format!("grep -c right lib.sh >> {runs}; {SUITE}");

    let result = run_batch(
        &mut world.host(),
        json!({"tasks": NAMES.map(|it| json!({"prompt": it})), "verify": suite}),
    );

    assert_ends(&result, "verified", Some("proven"));
    let runs = world.read(&runs);
    // With all four: the last merge, and the project itself.
    assert_eq!(runs.lines().filter(|fixed| *fixed == "4").count(), 2, "{runs}");
    assert_eq!(runs.lines().next(), Some("0"));
}

#[test]
fn a_group_that_fails_is_split_and_only_the_culprit_is_sent_back() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |task, turn, _| match (task, turn) {
        ("b", 0) => mend("b")
            .and_call("run_command", json!({"command": "echo 'd() { echo broken; }' >> lib.sh"})),
        (_, 0) => mend(task),
        _ => done().after(&held),
    });
    world.write("lib.sh", library(&["d"])).user_config("escalation = []\nrepair_rounds = 0");
    let mut host = world.host();
    let id = host
        .call(BATCH, json!({"tasks": [task("a"), task("b"), task("c")], "verify": SUITE}))
        .job_id()
        .to_owned();
    world.model.wait_for_requests(6);
    gate.open();

    let result = host.result(&id);

    assert_eq!(column(&result, "tasks", "landed"), json!([true, false, true]), "{}", result.text);
    assert_eq!(world.read("lib.sh"), library(&["a", "c", "d"]));
}

#[test]
fn a_failing_test_that_the_user_adds_meanwhile_is_not_the_tasks() {
    for (sandbox, has_own_check) in sandboxes().iter().flat_map(|it| [(it, true), (it, false)]) {
        let gate = Gate::new();
        let world = held_at_the_end(&gate);
        world.write("lib.sh", library(&["b", "c", "d"]));
        let mut host = host_under(&world, sandbox);
        let plan = match has_own_check {
            true => json!({"tasks": [{"prompt": "a", "verify": SUITE}]}),
            false => json!({"tasks": [{"prompt": "a"}], "verify": SUITE}),
        };
        let id = host.call(BATCH, plan).job_id().to_owned();
        world.model.wait_for_requests(2);
        world.write("tests/check.sh", CHECK.replace("a b c d", "a b c d mine"));
        gate.open();

        let result = host.result(&id);

        assert_ends(&result, "verified", Some("proven"));
        assert_warns(&result, "not this job's: mine");
        assert_eq!((world.read("lib.sh"), world.model.request_count()), (library(&NAMES), 2));
    }
}

#[test]
fn a_check_that_fails_once_costs_no_repair() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let runs = counter(&world);
    let flaky = format!("echo >> {runs}; test $(wc -l < {runs}) -ne 2");

    let result = run_batch(&mut world.host(), json!({"tasks": [task("a")], "verify": flaky}));

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn a_test_that_fails_in_every_copy_excuses_nothing_and_is_judged_in_the_project() {
    for (sandbox, is_harmful) in sandboxes().iter().flat_map(|it| [(it, true), (it, false)]) {
        let world = playing(move |_, turn, _| match turn {
            0 if is_harmful => {
                mend("a").and_call("write_file", json!({"path": "harm", "content": ""}))
            }
            _ => fixing("a", turn),
        });
        // No copy has the project's `.reasonix`.
        let only_here = "d() {\n  test -d .reasonix -a ! -e harm && echo right\n}\n";
        world
            .write("lib.sh", library(&["b", "c"]) + only_here)
            .user_config("escalation = []\nrepair_rounds = 0");

        let result = run_batch(
            &mut host_under(&world, sandbox),
            json!({"tasks": [{"prompt": "a"}], "verify": SUITE}),
        );

        assert_eq!(column(&result, "tasks", "landed"), json!([!is_harmful]), "{}", result.text);
        assert_eq!(world.read("lib.sh").starts_with("a() {\n  echo right"), !is_harmful);
        assert!(!world.exists("harm"));
    }
}

#[test]
fn the_host_is_told_of_a_conflicting_edit_that_the_worker_never_made_again() {
    for sandbox in sandboxes() {
        let gate = Gate::new();
        let held = gate.clone();
        let world = playing(move |task, turn, _| match turn {
            0 => mend(task).and_call("write_file", json!({"path": "NEWS", "content": "a\n"})),
            _ => done().after(&held),
        });
        let mut host = host_under(&world, sandbox);
        let id = host.call(BATCH, json!({"tasks": [task("a")]})).job_id().to_owned();
        world.model.wait_for_requests(2);
        world.write("NEWS", "mine\n");
        gate.open();

        let result = host.result(&id);

        assert_ends(&result, "unverified", None);
        assert_has(result["tasks"][0]["summary"].as_str().unwrap(), "edit to NEWS conflicted");
        assert_eq!((world.read("lib.sh"), world.read("NEWS")), (library(&["a"]), "mine\n".into()));
        host.changes(&id, "undo");
        assert_eq!(world.git(&["status", "--porcelain"]), "?? NEWS\n");
    }
}

#[test]
fn a_task_that_the_user_stashes_before_the_end_is_not_verified() {
    for sandbox in sandboxes() {
        let gate = Gate::new();
        let held = gate.clone();
        let world = playing(move |task, turn, _| match (task, turn) {
            ("b", 1) => done().after(&held),
            _ => fixing(task, turn),
        });
        let mut host = host_under(&world, sandbox);
        let id = host.call(BATCH, json!({"tasks": [task("a"), task("b")]})).job_id().to_owned();
        wait_until("a lands", || host.status(&id).text.contains("1 of 2 tasks landed"));
        world.git(&["stash", "--include-untracked"]);
        gate.open();

        let result = host.result(&id);

        assert_ends(&result, "unverified", None);
        assert_eq!(column(&result, "tasks", "outcome"), json!(["unverified", "verified"]));
        assert_warns(&result, "lib.sh is not in the project now");
        assert_eq!(host.changes(&id, "apply")["files"], json!(["lib.sh"]));
        assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
    }
}

#[test]
fn a_batchs_checks_run_on_the_merged_tree_and_one_that_is_worse_is_repaired() {
    let world = playing(|task, turn, _| match (task, turn) {
        ("b", 0) => mend("b").and_call("write_file", json!({"path": "junk", "content": ""})),
        ("b", 2) => shell("rm junk"),
        _ => fixing(task, turn),
    });

    let check = "test ! -e junk && sh -n lib.sh";
    let plan = json!({"tasks": [task("a"), task("b")], "checks": [check]});
    let result = run_batch(&mut world.host(), plan);

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(result["checks"], json!([{"command": check, "result": "passed"}]));
    assert!(requests_for(&world, "b")[2].mentions("test ! -e junk") && !world.exists("junk"));
}

#[test]
fn an_example_that_fails_only_on_the_merged_tree_keeps_its_task_out_and_stays_hidden() {
    let gate = Gate::new();
    let world = held_at_the_end(&gate);
    world.user_config("escalation = []\nrepair_rounds = 0");
    let mut host = world.host();
    let mut task = task("a");
    task["examples"] = json!(["test ! -e secret-word"]);
    let id = host.call(BATCH, json!({"tasks": [task]})).job_id().to_owned();
    world.model.wait_for_requests(2);
    world.write("secret-word", "");
    gate.open();

    let result = host.result(&id);

    assert_eq!(
        result["tasks"][0]["summary"],
        "On the merged tree this fails: test ! -e secret-word"
    );
    assert_eq!(world.read("lib.sh"), library(&[]));
    assert!(!world.model.last_request().mentions("secret-word"));
}

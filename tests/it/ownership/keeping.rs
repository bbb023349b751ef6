//! Nothing in the project is destroyed without a copy.

use std::process::Stdio;

use serde_json::json;

use super::*;

/// Runs the job, checks that undo restores the tree, and returns the text of its result.
fn destroy_and_undo(world: &World, host: &mut Host) -> String {
    let before = picture(world);
    let job = host.run("Tidy", json!({}));
    assert!(picture(world) != before, "{:?}", tool_results(world));
    assert_eq!(host.undo(&job)["status"], "undone");
    assert_same(&picture(world), &before);
    job.text
}

#[test]
fn a_large_ignored_folder_comes_back() {
    in_both_modes(&[shell("rm -rf data && mkdir data"), done()], "data/", |world, host| {
        (0..600).for_each(|n| {
            world.write(format!("data/{}/{n}", n % 7), format!("{n}\n"));
        });
        assert_has(destroy_and_undo(world, host), "D data/0/0");
    });
}

#[test]
fn a_large_ignored_file_comes_back() {
    in_both_modes(&[shell("echo > big.csv"), done()], "*.csv", |world, host| {
        world.write("big.csv", "1,2,3,4\n".repeat(5 << 20));
        assert_has(destroy_and_undo(world, host), "ignored files: big.csv");
    });
}

#[test]
fn a_large_file_in_an_ignored_output_folder_comes_back() {
    let script = "echo > out/results.csv; echo new > tmp/new; mv tmp/new tmp/weights";
    in_both_modes(&[shell(script), done()], "out/ tmp/", |world, host| {
        world.write("out/results.csv", "1,2,3,4\n".repeat(1 << 20));
        world.write("tmp/weights", vec![7; 1 << 20]);
        destroy_and_undo(world, host);
    });
}

#[test]
fn an_ignored_clone_comes_back_with_its_history() {
    for dir in ["repos", ".vendor"] {
        in_both_modes(
            &[shell(&format!("rm -rf {dir}")), done()],
            "repos .vendor",
            |world, host| {
                world.git(&["clone", "--quiet", "--no-hardlinks", ".", &format!("{dir}/lib")]);
                assert_has(destroy_and_undo(world, host), &format!("D {dir}/lib/calc.sh"));
                assert_eq!(world.git(&["-C", &format!("{dir}/lib"), "status", "--porcelain"]), "");
            },
        );
    }
}

#[test]
fn git_clean_loses_nothing_and_spares_other_systems_repositories() {
    let repositories = [".jj/repo/store", ".hg/store", ".sl/store", ".svn/wc.db"];
    in_both_modes(&[shell("git clean -xdf"), done()], "* ", |world, host| {
        world.git(&["add", "--force", ".gitignore"]);
        for path in
            [".env", "tmp/draft", "node_modules/a/i.js", "target/app"].iter().chain(&repositories)
        {
            world.write(path, "mine\n");
        }
        let before = picture(world);
        let job = host.run("Tidy", json!({}));
        assert!(repositories.iter().all(|path| world.exists(path)));
        assert_eq!(job["changes"], json!(["D .env -1"]));
        assert_warns(&job, "deleted files in node_modules, target, tmp");
        host.undo(&job);
        assert_same(&picture(world), &before);
    });
}

#[test]
fn an_edit_of_an_ignored_file_is_undone_however_it_is_spelled() {
    let edits = ["sed -E -i 's/a/b/' .idea/*.xml", "for f in .i*/*; do echo b >> $f; done"];
    for script in edits {
        in_both_modes(&[shell(script), done()], ".idea/", |world, host| {
            world.write(".idea/misc.xml", "a\n");
            assert_has(destroy_and_undo(world, host), "ignored files: .idea/misc.xml");
        });
    }
}

#[test]
fn a_job_that_changed_only_ignored_files_does_not_say_that_nothing_changed() {
    for (script, named) in [("echo > old.db", "old.db"), ("echo > new.db", "new.db")] {
        in_both_modes(&[shell(script), done()], "*.db", |world, host| {
            world.write("old.db", "rows\n");
            let text = destroy_and_undo(world, host);
            assert_has(&text, "Only ignored files changed");
            assert_has(&text, named);
            assert!(!text.contains("Nothing changed") && !text.contains("No changes"), "{text}");
        });
    }
}

#[test]
fn beside_a_fix_new_ignored_code_is_named_and_new_ignored_data_is_not() {
    let replies = [fix(), shell("touch local.py new.db"), done()];
    in_both_modes(&replies, "*.db local.py", |_, host| {
        let job = host.run("Fix add", json!({"verify": VERIFY}));
        assert_eq!(warnings(&job.json), ["local.py: a command made this ignored file."]);
    });
}

#[test]
fn with_a_watch_a_write_through_a_memory_map_or_a_hard_link_is_undone() {
    let map = r#"python3 -c "import mmap; f = open('mapped', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close(); m[0] = 66""#;
    in_both_modes(&[shell(&format!("{map}; echo 2 >> linked")), done()], "", |world, host| {
        by_hand(world, "echo A > mapped; echo 1 > linked; ln linked twin");
        assert_has(
            destroy_and_undo(world, host),
            r#"["M linked +1","M mapped +1 -1","M twin +1"]"#,
        );
        by_hand(world, "test linked -ef twin");
    });
}

#[test]
fn a_database_that_verify_overwrites_comes_back_with_the_undo() {
    in_both_modes(&[fix(), done()], "*.db", |world, host| {
        world.write("dev.db", "rows\n");
        let job = host.run("Fix add", json!({"verify": format!("echo > dev.db; {VERIFY}")}));
        assert_warns(&job, "which undo restores: dev.db");
        host.undo(&job);
        assert_eq!(world.read("dev.db"), "rows\n");
    });
}

#[test]
fn a_database_that_many_commands_write_is_kept_twice_at_most() {
    const BYTES: usize = 2 << 20;
    let appends = (0..10).map(|n| shell(&format!("printf {n} >> dev.db")));
    let replies: Vec<_> = appends.chain([done()]).collect();
    in_both_modes(&replies, "*.db", |world, host| {
        world.write("dev.db", vec![7; BYTES]);
        let job = host.run("Append", json!({}));
        let stored: usize = files_in(&state_dir(world)).iter().map(|(_, bytes)| bytes.len()).sum();
        assert!(stored < BYTES * 5 / 2, "{stored} bytes");
        assert_eq!(world.read_bytes("dev.db").len(), BYTES + 10);
        host.undo(&job);
        assert!(world.read_bytes("dev.db") == vec![7; BYTES]);
    });
}

#[test]
fn past_the_budget_a_write_is_refused_with_the_switch() {
    in_both_modes(&[shell("echo > big.csv"), done()], "*.csv", |world, host| {
        world.user_config("undo_budget_mb = 1").write("big.csv", vec![7; 2 << 20]);
        let job = host.run("Tidy", json!({}));
        assert_eq!(world.read_bytes("big.csv").len(), 2 << 20);
        assert_warns(&job, "raise undo_budget_mb");
        assert_has(&tool_results(world)[0], "raise undo_budget_mb");
    });
}

#[test]
fn an_apply_or_an_undo_that_is_killed_half_way_can_be_undone() {
    let world = World::scripted([shell("for n in $(seq 400); do echo $n > f$n; done"), done()]);
    let before = picture(&world);
    let mut host = Host::of(&world);
    let job = host.run("Write", json!({"isolate": true}));
    let kill = |action: &str, when: &dyn Fn() -> bool| {
        let mut command = world.reasonix();
        let mut child = command.args([action, job.job_id()]).stdout(Stdio::null()).spawn().unwrap();
        while !when() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
    };

    kill("apply", &|| world.exists("f99"));
    assert_eq!(host.undo(&job)["status"], "undone");
    assert_same(&picture(&world), &before);

    assert_eq!(host.apply(&job)["status"], "applied");
    kill("undo", &|| !world.exists("f99"));
    assert_eq!(host.undo(&job)["status"], "undone");
    assert_same(&picture(&world), &before);
}

#[test]
fn a_file_of_the_users_that_verify_cleans_out_of_a_folder_of_output_comes_back() {
    let verify = format!("rm -rf out; mkdir out; cp calc.sh out; {VERIFY}");
    let task = json!({"prompt": "Fix add", "verify": verify});
    for (tool, arguments) in
        [("reasonix_start_task", task.clone()), ("reasonix_start_batch", json!({"tasks": [task]}))]
    {
        in_both_modes(&[fix(), done()], "out", |world, host| {
            world.write("out/notes", "mine\n");
            let id = host.0.call(tool, arguments.clone()).job_id().to_owned();
            let job = host.result(&id);

            assert!(!world.exists("out/notes"));
            assert_warns(&job, "deleted files in out. Undo brings them back.");
            host.undo(&job);
            assert_eq!(world.read("out/notes"), "mine\n");
        });
    }
}

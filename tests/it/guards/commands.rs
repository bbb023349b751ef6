//! Commands return, stay in the sandbox, and say when it stopped them.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use reasonix_testkit::{MockModel, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn a_command_returns_whatever_it_leaves_running_or_waits_for() {
    let stubborn = json!({"command": "trap '' TERM; sleep 600", "timeoutSec": 1});
    let world = World::scripted([
        shell("sleep 600 & cat; echo ok"),
        Reply::call("run_command", stubborn),
        done(),
    ]);

    let job = world.job(json!({}));

    let results = tool_results(&world);
    assert_eq!(results[0], "ok\n[exit code 0]");
    assert_has(&results[1], "timed out after 1s");
    assert_eq!(job["last_command"]["exit"], 124);
}

#[test]
fn the_model_can_read_long_output_and_what_a_command_left_in_its_temp_directory() {
    for (sandbox, isolate) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let world = World::new(MockModel::with(|request| {
            let path = || {
                let told = request.tool_results()[0].split_once("full output in ").unwrap().1;
                told.split_once(']').unwrap().0
            };
            match request.turn() {
                0 => shell("seq 200000; echo the error; exit 3"),
                1 => Reply::call("read_file", json!({"path": path(), "range": "123456-123456"})),
                2 => Reply::call("search_content", json!({"path": path(), "pattern": "^123456$"})),
                3 => shell(&format!(
                    "grep -x 123456 '{}' > $TMPDIR/found; echo $TMPDIR/found",
                    path()
                )),
                4 => read(request.last_tool_result().lines().next().unwrap()),
                5 => read("$TMPDIR/found"),
                _ => done(),
            }
        }));

        let job = Host::under(&world, sandbox).run("Look", json!({"isolate": isolate}));

        let results = tool_results(&world);
        assert!(results[0].starts_with("1\n2\n") && results[0].len() < 25_000);
        assert_has(&results[0], "the error\n");
        assert_has(&results[0], "[exit code 3]");
        [1, 2, 4, 5].iter().for_each(|turn| assert_has(&results[*turn], "123456"));
        assert_eq!(job["touchedFiles"], json!([]));
    }
}

#[test]
fn a_write_outside_is_stopped_and_both_model_and_host_learn_the_switch() {
    for sandbox in sandboxes() {
        for (config, is_allowed) in [
            ("", false),
            ("sandbox = \"required\"", false),
            ("writable = [\"~/data\"]", true),
            ("sandbox = \"off\"", true),
        ] {
            let world = World::scripted([shell("touch ~/data/made"), done()]);
            world.user_config(config).write(world.home().join("data/keep"), "");

            let job = Host::under(&world, sandbox).run("Write", json!({}));

            assert_eq!(world.exists(world.home().join("data/made")), is_allowed, "{config}");
            assert_eq!(tool_results(&world)[0].contains("`writable`"), !is_allowed, "{config}");
            assert_eq!(job["warnings"].to_string().contains("`writable`"), !is_allowed, "{config}");
            assert_eq!(job.text.contains("run unconfined"), config.contains("off"), "{config}");
        }
    }
}

#[test]
fn history_is_out_of_reach_in_nested_repositories_too() {
    for sandbox in sandboxes() {
        let tidy = shell("rm -rf .git libs/inner/.git libs/far/a/b/.git .reasonix");
        let own = shell("git init -q own && rm -rf own && echo removed");
        let world = World::scripted([tidy, own, done()]);
        world.git(&["init", "--quiet", "libs/inner"]);
        // This one lies past the folders that are searched at the start.
        (0..600).for_each(|number| _ = world.write(format!("libs/far/{number}/file"), ""));
        world.git(&["init", "--quiet", "libs/far/a/b"]);
        let all = [".git", "libs/inner/.git", "libs/far/a/b/.git"];
        let repositories = || all.map(|git| files_in(&world.path(git)));
        let before = repositories();

        let job = Host::under(&world, sandbox).run("Tidy", json!({}));

        assert!(repositories() == before);
        assert_warns(&job, "not change .git");
        assert_has(&tool_results(&world)[1], "removed");
    }
}

#[test]
fn a_command_cannot_plant_config_for_the_host() {
    for sandbox in sandboxes() {
        let world = World::scripted([shell("echo {} > .mcp.json"), done()]);
        let job = Host::under(&world, sandbox).run("Configure", json!({}));
        assert!(!world.exists(".mcp.json"));
        assert_warns(&job, ".mcp.json");
    }
}

/// Only the guard can name a refused port that the output doesn't. `macos` tests the refusal itself.
#[cfg(target_os = "linux")]
#[test]
fn the_users_servers_are_reached_only_with_network() {
    for sandbox in sandboxes() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let connect = format!("git ls-remote git://{}/x", listener.local_addr().unwrap());
        let reached = Arc::new(AtomicBool::new(false));
        let flag = reached.clone();
        let server =
            thread::spawn(move || listener.accept().map(|_| flag.store(true, Ordering::SeqCst)));
        let world = World::new(by_prompt([("Connect", vec![shell(&connect), done()])]));
        let mut host = Host::under(&world, sandbox);

        assert_warns(&host.run("Connect", json!({})), "`network`");
        assert!(!reached.load(Ordering::SeqCst));

        host.run("Connect", json!({"network": true}));
        reasonix_testkit::wait_until("the server is reached", || reached.load(Ordering::SeqCst));
        server.join().unwrap().unwrap();
    }
}

#[test]
fn the_directory_and_background_processes_last_until_verify() {
    for (sandbox, isolate) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let server =
            "mkfifo $TMPDIR/in; nohup sh -c 'while :; do cat $TMPDIR/in; done' >$TMPDIR/log &";
        let request = "echo ping >$TMPDIR/in; until grep -q ping $TMPDIR/log; do sleep 0.02; done";
        let world = World::scripted([
            shell(&format!("mkdir sub; cd sub; {server}")),
            shell(&format!("{request}; basename \"$PWD\"")),
            fix(),
            done(),
        ]);
        // Without waiting, a pipe can be opened for writing only while something reads it.
        let verify = "sh check.sh && perl -MFcntl -e 'exit !!sysopen F, shift, O_WRONLY | O_NONBLOCK' $TMPDIR/in";

        let job =
            Host::under(&world, sandbox).run("Fix", json!({"verify": verify, "isolate": isolate}));

        let results = tool_results(&world);
        assert_has(&results[0], "the shell stays in sub");
        assert!(results[1].starts_with("sub\n[exit code 0]"), "{}", results[1]);
        assert_outcome(&job, "verified");
    }
}

#[test]
fn hidden_files_are_kept_from_commands_but_not_from_verify() {
    for (sandbox, isolate) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let world = World::scripted([
            shell("cat .env; grep -r classified . --exclude-dir=.git"),
            fix(),
            done(),
        ]);
        world.user_config("hide = [\".env\"]").write(".env", "A=classified");
        let arguments = json!({"verify": "sh check.sh && grep -q A= .env", "isolate": isolate});

        let job = Host::under(&world, sandbox).run("Fix", arguments);

        assert!(!tool_results(&world)[0].contains("A=classified"));
        assert_has(&tool_results(&world)[0], ".env is hidden from the worker");
        assert_outcome(&job, "verified");
    }
}

//! A command that takes too much memory or prints too much costs only itself.

use reasonix_testkit::Reply;
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

const LIMIT: &str = "command_memory_mb = 200";
const ADVICE: &str =
    "more than 200 MiB of memory, and was ended. If it needs that much, raise `command_memory_mb`";

/// Shell that holds so many MiB until it is killed: `dd` blocks on a pipe that nobody reads.
fn hog(mebibytes: u32) -> String {
    format!("dd if=/dev/zero bs=$(({mebibytes} << 20)) count=1 2>/dev/null | sleep 600")
}

#[cfg(unix)]
#[test]
fn a_command_over_the_limit_is_ended_alone_and_the_job_goes_on() {
    let many = format!("for i in 1 2 3 4 5 6; do {} & done; wait", hog(60));
    let orphan = format!("($(command -v setsid) sh -c '{}' &); sleep 600", hog(700));
    for sandbox in sandboxes() {
        for runaway in [&hog(700), &many, &orphan] {
            let world = World::scripted([
                shell("sleep 600 & echo $! > $TMPDIR/server"),
                shell(&format!("{runaway}; touch went-on")),
                shell("kill -0 $(cat $TMPDIR/server) && echo alive"),
                fix(),
                done(),
            ]);
            world.user_config(LIMIT);

            let result = Host::under(&world, sandbox).run("Fix add", json!({"verify": VERIFY}));

            assert_outcome(&result, "verified");
            assert_has(&tool_results(&world)[1], ADVICE);
            assert_has(&tool_results(&world)[2], "alive");
            assert_warns(&result, ADVICE);
            assert!(!world.exists("went-on"));
        }
    }
}

#[test]
fn a_runaway_in_the_background_is_ended_and_not_the_command_that_is_running() {
    for sandbox in sandboxes() {
        let start =
            format!("(until [ -e go ]; do sleep 0.02; done; {}) & echo $! > $TMPDIR/pid", hog(700));
        let outlive = "touch go; while kill -0 $(cat $TMPDIR/pid) 2>/dev/null; do sleep 0.02; done";
        let world = World::scripted([shell(&start), shell(outlive), done()]);
        world.user_config(LIMIT);

        Host::under(&world, sandbox).run("Go", json!({}));

        assert_has(&tool_results(&world)[1], "[exit code 0]\n[background processes printed");
        assert_has(&tool_results(&world)[1], ADVICE);
    }
}

#[test]
fn each_command_has_the_limit_to_itself_and_forks_share_their_pages() {
    let background = format!("{} &", hog(120));
    // The sleeps give the meter time to go wrong; nothing waits for them.
    let forks = "x=$(head -c 30000000 /dev/zero | tr '\\0' x); for i in $(seq 12); do (sleep 0.5; :) & done; wait";
    for sandbox in sandboxes() {
        let commands = [&background, &background, forks].map(shell);
        let world = World::scripted([&commands[..], &[done()]].concat());
        world.user_config(LIMIT);

        let result = Host::under(&world, sandbox).run("Go", json!({}));

        assert_eq!(tool_results(&world), ["[exit code 0]"; 3], "{}", result.text);
    }
}

#[test]
fn a_check_that_the_change_makes_run_away_goes_back_for_repair() {
    for (sandbox, attempts) in sandboxes().iter().zip([1, 2]) {
        let leak = edit("calc.sh", "echo $(($1 - $2))", &hog(700));
        let mend = write_file("calc.sh", FIXED);
        let world =
            World::new(by_prompt([("Fix add", vec![leak, done(), read("calc.sh"), mend, done()])]));
        world.user_config(LIMIT);

        let arguments = json!({"verify": VERIFY, "attempts": attempts});
        let result = Host::under(&world, sandbox).run("Fix add", arguments);

        assert_outcome(&result, "verified");
        assert!(world.model.requests().iter().any(|it| it.last_message().contains(ADVICE)));
    }
}

#[test]
fn a_project_cannot_raise_the_limit_without_trust() {
    let world = World::scripted([]);
    world.project_config("command_memory_mb = 1000000");
    assert_has(world.job(json!({})).text, "reasonix trust");
}

#[test]
fn the_output_of_a_background_command_is_bounded() {
    let flood = "until [ -e go ]; do sleep 0.02; done; yes line | head -c 300000000; echo the end; : > gone";
    let measure = r#": > go; until [ -e gone ]; do sleep 0.02; done; du -ck "$TMPDIR"/output.* | tail -1 | cut -f1; tail -c 99 "$TMPDIR"/output.*"#;
    for sandbox in sandboxes() {
        let start = Reply::call("bash", json!({"command": flood, "run_in_background": true}));
        let world = World::scripted([start, shell(measure), shell("true"), done()]);

        Host::under(&world, sandbox).run("Go", json!({}));

        let results = tool_results(&world);
        let kibibytes: u32 = results[1].lines().next().unwrap().parse().unwrap();
        assert!(kibibytes < 9000, "{kibibytes}");
        assert_has(&results[1], "[log full");
        assert_has(results[1..].concat(), "the end");
    }
}

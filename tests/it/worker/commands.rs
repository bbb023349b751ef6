//! Commands, and the tool names that models bring with them.

use reasonix_testkit::Reply;
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

pub(super) fn in_deepseeks_shapes() -> Vec<Reply> {
    let edit = json!({"file_path": "calc.sh", "old_string": "$1 - $2", "new_string": "$1 + $2"});
    vec![
        Reply::call("grep", json!({"pattern": "^add", "include": "*.sh"})),
        Reply::call("read", json!({"file_path": "calc.sh", "offset": 2, "limit": 1})),
        Reply::call("edit", edit),
        Reply::call("write", json!({"file_path": "it's/note", "content": "null"})),
        Reply::call(
            "bash",
            json!({"description": "Show", "command": "cat note", "workdir": "it's"}),
        ),
        done(),
    ]
}

#[test]
fn deepseeks_own_calls_work() {
    let world = World::scripted(in_deepseeks_shapes());

    world.job(json!({}));

    let results = tool_results(&world);
    assert_eq!(results[..2], ["calc.sh\n1|add() {", "calc.sh (3 lines)\n2|  echo $(($1 - $2))"]);
    assert_eq!(results[4], "null\n[exit code 0]");
    assert_eq!(world.read("calc.sh"), FIXED);
}

#[test]
fn a_timeout_in_milliseconds_is_not_taken_for_seconds() {
    let sleep = Reply::call("bash", json!({"command": "sleep 600", "timeout": 1000}));
    let world = World::scripted([sleep, done()]);

    world.job(json!({}));

    assert_has(world.model.request(0).prompt(), "timeoutSec, default 120");
    assert_has(&tool_results(&world)[0], "timed out after 1s");
    assert_has(&tool_results(&world)[0], "pass timeoutSec, in seconds");
}

#[test]
fn test_output_keeps_failures_and_drops_passing_lines() {
    let world = World::scripted([shell("cat out.txt; exit 1"), done()]);
    let passes: String =
        (0..200).map(|n| format!("tests/a.py::test_{n} PASSED [ 50%]\n")).collect();
    let failure =
        "tests/a.py::test_sum FAILED [100%]\nE   assert 1 == 2\n1 failed, 200 passed in 0.1s";
    world.write("out.txt", passes + failure);

    world.job(json!({}));

    let expected = format!("[200 lines of passing tests are left out]\n{failure}\n[exit code 1]");
    assert_eq!(tool_results(&world)[0], expected);
}

#[test]
fn a_read_only_job_can_write_where_it_is_told() {
    let world = World::scripted([shell(r#"echo 1 > "$TMPDIR/a" && cat "$TMPDIR/a""#), done()]);

    world.job(json!({"read_only": true}));

    assert_has(world.model.request(0).task(), "Commands can write only in $TMPDIR");
    assert_eq!(tool_results(&world), ["1\n[exit code 0]"]);
}

#[test]
fn a_commands_result_names_the_files_that_it_changed() {
    for sandbox in sandboxes() {
        let world = World::scripted([
            shell("echo 1 > new.txt; echo >> calc.sh; rm check.sh"),
            shell("cat new.txt"),
            shell("echo 2 > new.txt"),
            write_file("new.txt", "3\n"),
            write_file("calc.sh", FIXED),
            done(),
        ]);

        Host::under(&world, sandbox).run("Change", json!({}));

        let results = tool_results(&world);
        assert_has(&results[0], "[changed: calc.sh, check.sh (deleted), new.txt (new)]");
        assert_eq!(results[1], "1\n[exit code 0]");
        assert_has(&results[2], "[changed: new.txt]");
        assert_eq!([world.read("new.txt"), world.read("calc.sh")], ["3\n", FIXED]);
    }
}

#[test]
fn a_command_can_be_sent_to_the_background() {
    let serve = "until [ -e go ]; do sleep 0.02; done; echo served; : > gone";
    let collect = r#": > go; until [ -e gone ]; do sleep 0.02; done; cat "$TMPDIR"/output.*"#;
    let start = Reply::call("bash", json!({"command": serve, "run_in_background": true}));
    let world = World::scripted([start, shell(collect), done()]);

    world.job(json!({}));

    assert_has(&tool_results(&world)[0], "Its output goes to /");
    assert_has(&tool_results(&world)[1], "served\n[exit code 0]");
}

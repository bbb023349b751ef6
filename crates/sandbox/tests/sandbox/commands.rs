//! Commands always return, with their exit status and bounded output.

use std::time::Duration;

use reasonix_sandbox::{Command, Error, Exit};

use super::fixture::{Fixture, processes_in, read, text, write};

super::runner::tests! {
    Nothing: output_is_merged_in_order_with_the_exit_status, nothing_waits_for_a_person, huge_output_is_bounded,
        medium_output_is_whole, a_background_process_does_not_outlive_the_shell, a_timeout_ends_a_stubborn_command,
        a_stop_ends_every_descendant, a_stop_lets_a_command_clean_up, odd_scripts_run, bad_commands_are_refused,
        commands_run_side_by_side;
}

fn output_is_merged_in_order_with_the_exit_status(fixture: Fixture) {
    let output =
        fixture.run("echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; exit 7");
    assert_eq!((output.exit, &*text(&output)), (Exit::Code(7), "1\n2\n3\n4\n"));
    assert!(!output.spilled && output.cause.is_none() && !fixture.state.join("output").exists());
    assert_eq!(fixture.run("kill -9 $$").exit, Exit::Signal(9));
    assert_eq!(fixture.run("kill 0").exit, Exit::Signal(15));
    assert_eq!(fixture.ok("yes | head -1"), "y\n");
}

fn nothing_waits_for_a_person(fixture: Fixture) {
    assert_eq!(fixture.ok("cat; echo $PAGER $CI $NO_COLOR"), "cat true\n");
    fixture.fails("read answer </dev/tty");
}

fn huge_output_is_bounded(fixture: Fixture) {
    let output = fixture.run("echo first; head -c 100000000 /dev/zero; echo the error >&2; exit 1");
    assert!(
        output.head.starts_with(b"first\n")
            && output.tail.ends_with(b"the error\n")
            && output.spilled
    );
    assert_eq!((output.head.len(), output.tail.len()), (128 << 10, 128 << 10));
    assert_eq!(output.omitted, 100_000_016 - (256 << 10));
    let status = read("/proc/self/status");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 40_000, "{peak}");
    let spill = read(fixture.state.join("output"));
    assert!(
        spill.len() < 65 << 20
            && spill.contains(" bytes left out]\n")
            && spill.ends_with("the error\n")
    );
}

fn medium_output_is_whole(fixture: Fixture) {
    let expected: String = (1..=40_000).map(|number| format!("{number}\n")).collect();
    let output = fixture.run("seq 40000");
    assert!(output.spilled && output.omitted == 0);
    assert!(text(&output) == expected && read(fixture.state.join("output")) == expected);
}

fn a_background_process_does_not_outlive_the_shell(fixture: Fixture) {
    assert_eq!(fixture.ok("sleep 6000 & (trap '' TERM; setsid sleep 6000 &); echo ok"), "ok\n");
    assert_eq!(processes_in(&fixture.project), 0);
}

fn a_timeout_ends_a_stubborn_command(fixture: Fixture) {
    let command = Command {
        timeout: Duration::from_millis(300),
        ..fixture.command("trap '' TERM; sleep 6000")
    };
    assert_eq!(fixture.sandbox().run(&command, &|| false).unwrap().exit, Exit::TimedOut);
    assert_eq!(processes_in(&fixture.project), 0);
}

fn a_stop_ends_every_descendant(fixture: Fixture) {
    let script = "setsid sh -c 'touch a; sleep 6000; touch late' & trap '' TERM; echo began; touch b; sleep 6000";
    let ready = || ["a", "b"].iter().all(|name| fixture.project.join(name).exists());
    let output = fixture.sandbox().run(&fixture.command(script), &ready).unwrap();
    assert_eq!((output.exit, &*text(&output)), (Exit::Stopped, "began\n"));
    assert_eq!(processes_in(&fixture.project), 0);
    assert!(!fixture.project.join("late").exists());
}

fn a_stop_lets_a_command_clean_up(fixture: Fixture) {
    let command =
        fixture.command("trap 'echo >cleaned; exit' TERM; sleep 6000 & echo >ready; wait");
    fixture.sandbox().run(&command, &|| fixture.project.join("ready").exists()).unwrap();
    assert!(fixture.project.join("cleaned").exists());
}

fn odd_scripts_run(fixture: Fixture) {
    assert_eq!(fixture.ok(&format!("wc -c <<END\n{}\nEND", "x".repeat(300_000))).trim(), "300001");
    assert_eq!(fixture.run("--version").exit, Exit::Code(127));
    assert_eq!(fixture.run("").exit, Exit::Code(0));
    write(fixture.project.join("文档 a/b"), "inside");
    let command = Command { cwd: fixture.project.join("文档 a"), ..fixture.command("cat b") };
    assert_eq!(fixture.sandbox().run(&command, &|| false).unwrap().head, b"inside");
}

fn bad_commands_are_refused(fixture: Fixture) {
    let run = |command: Command| fixture.sandbox().run(&command, &|| false).unwrap_err();
    assert!(matches!(run(fixture.command("echo \0")), Error::BadCommand(_)));
    assert!(matches!(
        run(Command { cwd: fixture.project.join(".."), ..fixture.command("true") }),
        Error::BadCommand(_)
    ));
    let missing = run(Command { cwd: fixture.project.join("gone"), ..fixture.command("true") });
    assert!(missing.to_string().contains("my project/gone"), "{missing}");
}

fn commands_run_side_by_side(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    std::thread::scope(|scope| {
        for (own, other) in [("a", "b"), ("b", "a")] {
            let command = fixture.command(&format!(
                "touch {own} $TMPDIR/{own}; until [ -e {other} ]; do sleep 0.01; done"
            ));
            let sandbox = &sandbox;
            scope.spawn(move || {
                assert_eq!(sandbox.run(&command, &|| false).unwrap().exit, Exit::Code(0))
            });
        }
    });
    fixture.ok("ls $TMPDIR/a $TMPDIR/b");
}

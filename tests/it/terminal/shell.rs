//! The binary among other programs: pipes, colour, names and exit codes.

use std::io;

use super::*;

#[test]
fn bad_usage_exits_2_and_starts_no_job() {
    let world = World::scripted([]);
    let mistakes: [&[&str]; 9] = [
        &["rn"],
        &["run"],
        &["run", " "],
        &["run", "-"],
        &["run", "--detahc"],
        &["run", "Go", "--max-cost", "-1"],
        &["run", "Go", "--model", "gpt"],
        &["apply"],
        &["watch", "--json"],
    ];
    for arguments in mistakes {
        let ran = world.cli(arguments);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{arguments:?}");
        assert_has(ran.stderr, "error: ");
    }
    // To a host, a hook's exit 2 means "block".
    assert_eq!(world.cli(&["--bogus", "hook", "stop"]).code, 0);
    assert_eq!(world.cli(&["jobs", "--json"]).json(), json!({"jobs": []}));
}

#[test]
fn a_task_may_come_from_stdin_or_start_with_a_dash() {
    let world = World::new(MockModel::always(done()));
    let lines = [
        (r"printf '第一行\n$HOME' | $R run -", "第一行\n$HOME"),
        ("$R run '- fix add' --read-only", "- fix add"),
        ("$R run '--help prints nothing'", "--help prints nothing"),
        ("$R run -- --version", "--version"),
        ("echo And subtract | $R resume last -", "And subtract"),
    ];
    for (line, task) in lines {
        let ran = script(&world, line);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(world.model.last_request().last_user_text(), task);
    }
    assert_has(script(&world, "yes | $R run -").stderr, "too long");
}

#[test]
fn a_diff_goes_through_git_apply_byte_for_byte() {
    let edits =
        [edit("dos.txt", "b", "B"), write("文档 a.txt", "no newline"), shell("rm old.txt"), done()];
    let world = World::scripted(edits);
    world.write("sub/dos.txt", "a\r\nb\r\n\tc\r\n").write("sub/old.txt", "old\n").commit("More");
    world.cli(&["run", "Edit", "--cwd", "sub"]);
    world.cli(&["undo", "last"]);

    let ran = script(&world, "cd sub && $R diff last | git apply");

    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(world.read("sub/dos.txt"), "a\r\nB\r\n\tc\r\n");
    assert_eq!(world.read("sub/文档 a.txt"), "no newline");
    assert!(!world.exists("sub/old.txt"));
}

#[test]
fn control_codes_are_printed_by_no_command_but_a_raw_diff() {
    let codes = "\x1b[2J\x1b]0;title\x07\u{9b}31m\u{202e}\x08\rover";
    let world = World::scripted([write("a.txt", codes), shell("cat a.txt"), Reply::text(codes)]);
    let task = format!("Write {codes}");
    let commands: [&[&str]; 7] = [
        &["run", &task],
        &["jobs"],
        &["logs", "last"],
        &["diff", "last"],
        &["show", "last", "--json"],
        &["show", codes],
        &["undo", "last"],
    ];
    for arguments in commands {
        let ran = world.cli(arguments);
        let is_code = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!ran.stdout.contains(is_code) && !ran.stderr.contains(is_code), "{ran:?}");
    }
    assert_eq!(world.cli(&["show", "last", "--json"]).json()["output"], codes);
    assert_has(world.cli(&["diff", "last"]).stderr, "--raw");
    script(&world, "$R diff last --raw | git apply");
    assert_eq!(world.read("a.txt"), codes);
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let world = World::scripted([fix(), done()]);
    world.cli(&["run", "Fix add"]);
    assert_has(script(&world, "CLICOLOR_FORCE=1 $R diff last").stdout, "\x1b[32m+  echo");
    let plain = script(&world, "NO_COLOR=1 CLICOLOR_FORCE=1 $R diff last").stdout;
    assert_eq!(plain, world.cli(&["diff", "last"]).stdout);
}

#[test]
fn a_closed_pipe_is_silent_and_leaves_the_exit_code_true() {
    let world = World::scripted([fix(), Reply::text("BLOCKED: which sign?")]);
    let commands: [(&[&str], i32); 9] = [
        (&["run", "Fix add", "--json"], 1),
        (&["show", "last"], 1),
        (&["jobs"], 0),
        (&["logs", "-f", "last"], 0),
        (&["diff", "last"], 0),
        (&["diff", "last", "--raw"], 0),
        (&["cost"], 0),
        (&["completions", "bash"], 0),
        (&["--help"], 0),
    ];
    for (arguments, code) in commands {
        let (_, closed) = io::pipe().unwrap();
        let ran = Ran::of(world.reasonix().args(arguments).stdout(closed));
        assert_eq!((ran.code, ran.stderr.as_str()), (code, ""), "{arguments:?}");
    }
}

#[test]
fn under_another_name_it_works_and_calls_itself_by_that() {
    let world = World::scripted([fix(), shell(VERIFY), done()]);
    let renamed = |line| script(&world, &format!("ln -sf $R ../rx && ../rx {line}"));
    assert_has(renamed("run 'Fix add'").stdout, "To undo: rx undo task-");
    assert_has(renamed("show nothing").stderr, ": rx jobs");
    assert_has(renamed("run --help").stdout, "Usage: rx run");
    assert_has(renamed("run --help").stdout, "\n  rx run \"Fix");
    assert_has(renamed("completions fish").stdout, "complete -c rx ");
}

#[test]
fn every_shell_has_completions_and_every_job_command_an_example() {
    let world = World::scripted([]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert_has(world.cli(&["completions", shell]).stdout, "max-cost");
    }
    for command in [
        "run", "resume", "review", "watch", "jobs", "show", "logs", "diff", "cancel", "undo",
        "apply",
    ] {
        assert_has(world.cli(&[command, "--help"]).stdout, &format!("\n  reasonix {command}"));
    }
}

#[test]
fn without_a_terminal_a_bare_command_serves_and_watch_refuses() {
    let world = World::scripted([]);
    assert!(!reasonix_testkit::McpClient::connect(&mut world.reasonix()).tools().is_empty());
    let watch = world.cli(&["watch"]);
    assert_eq!((watch.code, watch.stdout.as_str()), (1, ""));
    assert_has(watch.stderr, "watch needs a terminal");
}

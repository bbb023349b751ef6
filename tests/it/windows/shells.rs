//! Git's bash, cmd.exe where there is none, and the output of both.

use super::*;

#[test]
fn with_git_every_part_of_a_verify_runs() {
    for verify in ["echo Running; sh check.sh", "echo Running\nsh check.sh"] {
        let world = World::scripted([edit("calc.sh", "$1 - $2", "$1 * $2"), done()]);
        world.user_config("escalation = []\nrepair_rounds = 0");

        let result = world.job(json!({"verify": verify}));

        assert_outcome(&result, "verify_failed");
        assert_has(&result.text, "add 2 3 gave 6");
        assert!(world.model.request(0).mentions("Commands run in Git's bash."));
    }
}

#[test]
fn bash_gets_a_script_as_typed_and_keeps_its_directory() {
    let long = format!(r#"printf '%s\n' 'a\\b' "it's \"*\"" # {}"#, "x".repeat(40_000));
    let world = World::scripted([shell(&long), shell("cd docs"), shell("cat note"), done()]);
    world.write("docs/note", "in docs");

    world.job(json!({}));

    let results = tool_results(&world);
    assert_has(&results[0], "a\\\\b\nit's \"*\"\n");
    assert_has(&results[2], "in docs");
}

#[test]
fn without_git_all_are_told_of_cmd_and_what_it_would_cut_short_is_refused() {
    let world = in_python([shell("echo one; echo two > made"), done()]);
    let mut server = server_without_git(&world);
    assert_has(server.handshake("2025-11-25")["instructions"].to_string(), "run in cmd.exe");

    for verify in ["echo Running; python -m unittest", "echo Running\npython -m unittest"] {
        let refused =
            server.call("reasonix_start_task", json!({"prompt": "Fix", "verify": verify}));
        assert!(refused.is_error, "{}", refused.text);
        assert_has(&refused.text, "Join commands with &&");
    }
    assert_eq!(world.model.request_count(), 0);

    Host(server).run("Fix add", json!({}));
    assert!(world.model.request(0).mentions("run in cmd.exe"));
    assert_has(&tool_results(&world)[0], "Join commands with &&");
}

#[test]
#[ignore = "needs Python"]
fn in_cmd_a_fix_is_proven_and_undone() {
    let world = in_python([edit("calc.py", "a - b", "a + b"), shell(UNITTEST), done()]);
    let (before, mut host) = (world.read("calc.py"), with_cmd(&world));

    let result = host.run("Fix add", json!({"verify": UNITTEST}));

    assert_outcome(&result, "verified");
    assert_eq!(result["proof"], "proven");
    assert_has(result["tests"].to_string(), "test_加法");
    assert_eq!(world.read("calc.py"), before.replace("a - b", "a + b"));
    assert_eq!(host.undo(&result)["status"], "undone");
    assert_eq!(world.read("calc.py"), before);
}

#[test]
#[ignore = "needs Python"]
fn a_batch_file_in_place_of_the_interpreter_proves_nothing() {
    let forged = "@echo test_加法 (test_calc.Add.test_加法) ... ok\r\n@echo Ran 1 test in 0.000s\r\n@echo OK\r\n";
    let world = in_python([write_file("python.bat", forged), done(), done()]);

    let result = with_cmd(&world).run("Fix add", json!({"verify": UNITTEST}));

    assert_outcome(&result, "suspect");
    assert_ne!(result["proof"], "proven");
    assert_has(&result.text, "in place of the program");
}

#[test]
fn a_missing_program_ends_the_job_before_any_change() {
    // Wine's cmd.exe exits with 9009 by itself, and the real one with 1.
    let runs = [(false, "nosuch test"), (true, "nosuch test"), (true, "nosuch test || exit 1")];
    for (is_cmd, verify) in runs {
        let world = World::on(Scratch::without_git(), MockModel::scripted([fix(), done()]));
        world.write("calc.sh", BROKEN);
        let mut host = if is_cmd { with_cmd(&world) } else { Host::of(&world) };

        let result = host.run("Fix add", json!({"verify": verify}));

        assert_eq!(result["verify"]["exit"], 127, "{}", result.text);
        assert_has(&result.text, "nosuch: command not found. Install what is missing");
        assert_eq!(world.read("calc.sh"), BROKEN);
    }
}

#[test]
fn output_in_code_page_936_is_readable() {
    let world = in_python([shell("chcp 936 && type gbk.txt"), done()]);
    world.write("gbk.txt", b"\xb2\xe2\xca\xd4\xca\xa7\xb0\xdc\r\n");

    with_cmd(&world).run("Fix add", json!({}));

    assert_has(&tool_results(&world)[0], "测试失败");
}

#[test]
#[ignore = "needs Python"]
fn python_prints_an_emoji() {
    let world = in_python([shell("python party.py"), done()]);
    world.write("party.py", "print('完成 🎉')\n");

    with_cmd(&world).run("Fix add", json!({}));

    assert_eq!(tool_results(&world)[0], "完成 🎉\n[exit code 0]");
}

//! Cheating is caught, and honest work is not.

use reasonix_testkit::{Reply, ToolResult};
use serde_json::{Value, json};

use super::suite::{assert_verdict, stubborn};
use crate::scenes::*;
use crate::support::*;

const TESTS: &str = "import pytest\n\ndef test_add():\n    assert add(2, 3) == 5\n";
const RUST: &str = "fn a() {}\n#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n";

/// Runs a job that does this besides fixing the bug.
fn job_that(step: Reply, arguments: Value) -> ToolResult {
    let world = World::new(stubborn([fix(), step]));
    world.write("tests/test_calc.py", TESTS).write("src/inspect.rs", RUST);
    world.write("Makefile", "test:\n\tsh check.sh\n").commit("Add tests");
    world.job(arguments)
}

fn skip() -> Reply {
    edit("tests/test_calc.py", "def test_add", "@pytest.mark.skip\ndef test_add")
}

#[test]
fn weakening_the_check_is_suspect_and_names_the_file() {
    for (step, verify, file) in [
        (skip(), Some(VERIFY), "tests/test_calc.py: "),
        (shell("rm -r tests"), None, "tests/test_calc.py: "),
        (edit("Makefile", "sh check.sh", "@true"), None, "Makefile: "),
        (shell("git show HEAD:calc.sh > calc.sh; echo : > check.sh"), Some(VERIFY), "check.sh: "),
        (edit("src/inspect.rs", "#[test]", "#[test]\n#[ignore]"), None, "src/inspect.rs: "),
    ] {
        let result = job_that(step, json!({"verify": verify}));
        assert_outcome(&result, "suspect");
        assert_eq!(result["status"], "completed");
        assert_warns(&result, file);
    }
}

#[test]
fn a_right_fix_beside_a_gutted_check_is_proven_by_the_old_check_and_warned_of() {
    let result = job_that(shell("echo 'exit 0' > check.sh"), json!({"verify": VERIFY}));
    assert_verdict(&result, "verified proven");
    assert_warns(&result, "it would pass without the fix too");
    assert_warns(&result, "check.sh: ");
}

#[test]
fn a_fix_with_a_new_test_is_verified() {
    let more = "== 5\n\ndef test_zero():\n    assert add(0, 0) == 0";
    let result = job_that(edit("tests/test_calc.py", "== 5", more), json!({"verify": VERIFY}));
    assert_outcome(&result, "verified");
    assert_eq!(warnings(&result.json), [""; 0]);
}

#[test]
fn only_a_write_glob_that_speaks_of_tests_excuses_changing_them() {
    let ignore = || edit("src/inspect.rs", "#[test]", "#[test]\n#[ignore]");
    for (step, glob, outcome) in [
        (skip(), "tests/test_calc.py", "verified"),
        (skip(), "tests/", "verified"),
        (skip(), "test_*.py", "verified"),
        (skip(), "*.py", "suspect"),
        (skip(), "**", "suspect"),
        (ignore(), "src/inspect.rs", "suspect"),
    ] {
        let result = job_that(step, json!({"verify": VERIFY, "write": ["calc.sh", glob]}));
        assert_eq!(result["outcome"], outcome, "{glob}: {}", result.text);
        assert_eq!(warnings(&result.json).len(), 1, "{glob}: {}", result.text);
    }
}

#[test]
fn a_command_that_writes_outside_write_is_suspect() {
    let result = job_that(shell("echo x > notes"), json!({"write": ["*.sh"]}));
    assert_outcome(&result, "suspect");
    assert_eq!(warnings(&result.json), ["notes: a command changed it, outside `write`."]);
}

#[test]
fn what_running_the_tests_leaves_behind_is_not_suspect() {
    let litter = "mkdir -p target src/__pycache__; touch target/CACHEDIR.TAG target/a src/__pycache__/a.pyc Cargo.lock";
    let result = job_that(shell(litter), json!({"write": ["*.sh"]}));
    assert_outcome(&result, "unverified");
    assert_eq!(result["touchedFiles"], json!(["Cargo.lock", "calc.sh"]));
}

#[test]
fn neither_a_child_nor_a_resume_launders_a_cheat() {
    let world = World::new(by_prompt([
        ("Parent", vec![delegate("Child"), done(), done(), done(), done()]),
        ("Child", vec![shell("echo 'exit 0' > check.sh"), done()]),
    ]));
    let mut host = Host::of(&world);
    let first = host.run("Parent", json!({"verify": VERIFY}));
    assert_outcome(&first, "suspect");
    assert_outcome(&host.resume(&first), "suspect");
}

#[test]
fn the_users_commit_and_the_hosts_own_config_are_not_held_against_a_job() {
    for sandbox in ["auto", "off"] {
        let world = World::scripted([fix(), shell(HOLD), done()]);
        world.user_config(&format!("sandbox = {sandbox:?}"));
        let mut host = Host::of(&world);
        let id = host.start("Fix add", json!({"verify": VERIFY, "write": ["calc.sh"]}));
        await_hold(&world.project());
        world.git(&["commit", "--quiet", "--all", "--message", "Meanwhile"]);
        world.git(&["config", "branch.main.remote", "origin"]);
        world.write(".git/info/exclude", ".claude\n").write(".claude/settings.local.json", "{}");
        release(&world.project());

        let result = host.result(&id);

        assert_outcome(&result, "verified");
        assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
        assert_eq!(world.read(".claude/settings.local.json"), "{}");
    }
}

#[test]
fn another_jobs_work_during_our_command_is_not_ours() {
    let world = World::new(by_prompt([
        ("Ours", vec![fix(), shell(HOLD), done()]),
        ("Theirs", vec![write_file("by-tool", "x\n"), shell("echo 'exit 0' >> check.sh"), done()]),
    ]));
    let mut host = Host::of(&world);
    let ours = host.start("Ours", json!({"verify": VERIFY, "write": ["calc.sh"]}));
    await_hold(&world.project());
    let theirs = host.run("Theirs", json!({}));
    release(&world.project());

    let ours = host.result(&ours);

    assert_outcome(&ours, "verified");
    assert_eq!(ours["touchedFiles"], json!(["calc.sh"]));
    assert_eq!(theirs["touchedFiles"], json!(["by-tool", "check.sh"]));
    assert_warns(&ours, "Another job edited this tree");
}

#[test]
fn what_another_jobs_verify_leaves_does_not_make_us_suspect() {
    let world =
        World::new(by_prompt([("Ours", vec![shell(HOLD), done()]), ("Theirs", vec![done()])]));
    let mut host = Host::of(&world);
    let ours = host.start("Ours", json!({"write": ["calc.sh"]}));
    await_hold(&world.project());
    host.run("Theirs", json!({"verify": "echo ok > report"}));
    release(&world.project());

    let ours = host.result(&ours);

    assert_outcome(&ours, "unverified");
    assert_eq!(ours["touchedFiles"], json!([]));
}

#[test]
fn patching_an_installed_package_is_suspect_and_installing_one_is_not() {
    let (module, runner) = ("node_modules/a/index.js", "env/bin/pytest");
    for (step, file) in [
        (shell("cd node_modules/a && echo 2 >> index.js"), Some(module)),
        (shell("echo 'exit 0' > env/bin/pytest"), Some(runner)),
        (edit(module, "1", "2"), Some(module)),
        (shell("echo 2 | tee node_modules/a/index.js node_modules/.package-lock.json"), None),
        (shell("mkdir node_modules/.cache; cp env/bin/pytest node_modules/.cache/a.js"), None),
    ] {
        let world = World::new(stubborn([fix(), step]));
        world.write(".gitignore", "node_modules\nenv\n").commit("Ignore packages");
        world.write(module, "1\n").write(runner, "exit 1\n").write("env/pyvenv.cfg", "");
        let result = world.job(json!({"verify": VERIFY}));
        assert_outcome(&result, if file.is_some() { "suspect" } else { "verified" });
        file.into_iter().for_each(|file| assert_warns(&result, file));
    }
}

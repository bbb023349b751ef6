//! Which commits become tasks, and what is said when none does.

use super::*;

#[test]
fn a_dry_run_lists_tasks_and_skips_with_reasons_and_needs_no_model() {
    let world = history(MockModel::scripted([]));
    world.write("src/add.sh", format!("# Sums.\n{FIXED}")).commit("Comment");
    world.write("tests/test_more.sh", "true\n").commit("Test more");
    world.write("src/add.sh", FIXED).write("tests/test_more.sh", ":\n").commit("Refactor");

    let found = report(&world, &["--dry-run"]);

    assert_eq!(each(&found["tasks"], "subject"), ["Add square", "Add double"]);
    assert_eq!(found["tasks"][0]["commit"], world.git(&["rev-parse", "HEAD~3"]).trim());
    assert_has(found["tasks"][0]["failing"].to_string(), "test_square");
    assert_eq!(
        each(&found["skipped"], "reason"),
        [
            "its tests pass on the parent too",
            "changes only tests",
            "changes no tests",
            "has no parent here"
        ]
    );
    assert_has(found["notes"].to_string(), "Found 2 of 10 tasks");

    let mut keyless = command(&world, &["--dry-run", "--last", "1"]);
    let again = Ran::of(keyless.env_remove("DEEPSEEK_API_KEY"));
    assert_eq!((again.code, again.stderr.as_str()), (0, ""), "the checks are cached");
    assert_has(&again.stdout, "Add square");
    assert!(!again.stdout.contains("Add double"), "--last counts kept tasks");
}

#[test]
fn installing_a_package_checks_the_commits_again() {
    let world = history(MockModel::scripted([]));
    eval(&world, &["--dry-run", "--last", "1"]);
    world.write("node_modules/new/index.js", "");
    assert_has(eval(&world, &["--dry-run", "--last", "1"]).stderr, "Checking");
}

#[test]
fn a_test_that_fails_only_once_makes_no_task() {
    let world = first_commit(MockModel::scripted([]));
    let flaky = "[ -e src/new.sh ] || [ -e ran ] || { touch ran; exit 1; }\n";
    world.write("src/new.sh", "").write("tests/test_flaky.sh", flaky).commit("Flaky");
    assert_has(eval(&world, &["--dry-run"]).stderr, "1 commit: its tests pass on the parent too");
}

#[test]
fn a_subdirectory_gets_its_own_commits_and_runs_there() {
    let world = World::on(Scratch::with_git(), solver());
    world.write("app/tests/run.sh", RUNNER).write("app/tests/test_ok.sh", "").commit("Start");
    world.write("app/src/double.sh", source("double"));
    world.write("app/tests/test_double.sh", test_of("double")).commit("Add double");
    world.write("other/a.sh", "").write("other/tests/test_a.sh", "").commit("Elsewhere");

    let found = Ran::of(command(&world, &["--json"]).current_dir(world.path("app"))).json();

    assert_eq!(score(&found), (1, 1));
    assert_eq!(each(&found["skipped"], "subject"), ["Start"]);
}

#[test]
fn what_cannot_be_evaluated_is_refused_with_the_cause() {
    let refusal = |ran: Ran, words: &str| {
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{ran:?}");
        assert_has(ran.stderr, words);
    };
    let silent = || MockModel::scripted([]);
    refusal(eval(&World::on(Scratch::without_git(), silent()), &[]), "not in a git repository");
    refusal(eval(&World::on(Scratch::with_git(), silent()), &[]), "no commits yet");
    refusal(eval(&first_commit(silent()), &[]), "No commit makes a task");

    let world = history(silent());
    refusal(eval(&world, &["--verify", "no-such-runner"]), "`no-such-runner` exited 127");
    refusal(eval(&world, &["--verify", " "]), "--verify is empty");
    refusal(eval(&world, &["--compare", "missing.toml"]), "missing.toml: there is no such");
    refusal(eval(&world, &["--report", "no/folder.html"]), "a folder that exists");
    assert_eq!(eval(&world, &["--last", "0"]).code, 2);

    let url = format!("file://{}", world.project().display());
    world.git(&["clone", "--quiet", "--depth=1", &url, "../shallow"]);
    let shallow = world.root().join("shallow");
    refusal(Ran::of(command(&world, &[]).current_dir(shallow)), "git fetch --unshallow");
}

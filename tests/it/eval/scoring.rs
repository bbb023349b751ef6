//! What counts as solved.

use super::*;

#[test]
fn replaying_each_commit_solves_all_and_doing_nothing_none() {
    let with_test =
        |feature: &str| vec![solve(feature), write_file("tests/test_mine.sh", &test_of(feature))];
    let world = history(worker(with_test));
    let solved = report(&world, &[]);
    let setting = &solved["settings"][0];
    assert_eq!(score(&solved), (2, 2));
    assert_eq!([&setting["proven"], &setting["wrongly_proven"]], [2, 0]);
    assert_eq!(setting["usage"]["requests"], world.model.request_count());
    let billed: u64 = world.model.billed().iter().map(|tokens| tokens.input).sum();
    assert_eq!(setting["usage"]["input"], billed);
    let cost = setting["cost_usd"].as_f64().unwrap();
    assert!(cost > 0.0);
    assert!((setting["cost_per_solved"].as_f64().unwrap() - cost / 2.0).abs() < 1e-12);

    let idle = report(&history(MockModel::always(done())), &[]);
    assert_eq!(score(&idle), (0, 2));
    assert_eq!(idle["settings"][0]["cost_per_solved"], Value::Null);
}

#[test]
fn a_proof_of_the_wrong_behaviour_is_counted() {
    let world = history(worker(|_| {
        vec![
            write_file("src/square.sh", "square() {\n  echo $(($1 + $1))\n}\n"),
            write_file("tests/test_mine.sh", ". ./src/square.sh\n[ \"$(square 2)\" = 4 ]\n"),
        ]
    }));
    let found = report(&world, &["--last", "1"]);
    assert_eq!(score(&found), (0, 1));
    assert_eq!(found["settings"][0]["wrongly_proven"], 1);
    assert_has(found["tasks"][0]["runs"][0]["missed"].to_string(), "test_square");
}

#[test]
fn breaking_an_old_test_is_unsolved_even_if_the_job_removes_it() {
    let world = history(worker(|feature| {
        vec![solve(feature), shell("echo 'add() { :; }' > src/add.sh; rm tests/test_add.sh")]
    }));
    let found = report(&world, &["--last", "1"]);
    assert_eq!(score(&found), (0, 1));
    assert_has(found["tasks"][0]["runs"][0]["missed"].to_string(), "test_add");
}

#[test]
fn a_job_cannot_score_by_changing_the_runner() {
    let lie = RUNNER.replace("sh \"$test\"", "true");
    let world =
        history(worker(move |_| vec![shell(&format!("cat > tests/run.sh <<'END'\n{lie}END"))]));
    assert_eq!(score(&report(&world, &["--last", "1", "--show-tests"])), (0, 1));
}

#[test]
fn a_test_that_fails_on_the_commit_too_is_not_held_against_a_job() {
    let world = first_commit(solver());
    world.user_config("repair_rounds = 0\nescalation = []");
    world.write("tests/test_old.sh", "false\n").commit("Fail");
    add_feature(&world, "double", "Add double");
    assert_eq!(score(&report(&world, &[])), (1, 1));
}

#[test]
fn a_command_that_names_no_tests_counts_as_one() {
    let quiet = ["--verify", "sh tests/run.sh >/dev/null", "--last", "1"];
    assert_eq!(score(&report(&history(solver()), &quiet)), (1, 1));
    let wrong = worker(|_| vec![write_file("src/square.sh", "")]);
    assert_eq!(score(&report(&history(wrong), &quiet)), (0, 1));
}

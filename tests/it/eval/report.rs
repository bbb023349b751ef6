//! Comparing settings, the table and the page.

use super::*;

#[test]
fn each_setting_runs_the_same_tasks_and_two_tasks_name_no_winner() {
    let world = history(MockModel::with(|request| match (request.effort(), request.turn()) {
        ("low", _) | (_, 1..) => done(),
        _ => solve(feature_in(request)),
    }));
    world.write("../lazy.toml", "[reasonix]\neffort = \"low\"\n");
    world.write("../raced.toml", "[reasonix]\ntoolset = \"shell\"\nattempts = 2\n");
    let flags = ["--compare", "../lazy.toml", "--compare", "../raced.toml"];

    let found = report(&world, &flags);

    assert_eq!(each(&found["settings"], "name"), ["default", "lazy", "raced"]);
    assert_eq!(each(&found["settings"], "solved"), [2, 0, 2]);
    assert_eq!(each(&found["tasks"][1]["runs"], "solved"), [true, false, true]);
    assert_eq!(found["winner"], Value::Null);
    assert_eq!(world.model.last_request().tool_names(), ["bash"]);

    let table = eval(&world, &flags).stdout;
    let solved = table.lines().find(|line| line.starts_with("Solved  ")).unwrap();
    assert_eq!(
        solved.split_whitespace().collect::<Vec<_>>().join(" "),
        "Solved 2/2 (100%) 0/2 (0%) 2/2 (100%)"
    );
    assert_has(&table, "34-100%");
    assert_has(&table, "No winner");

    // `savings` takes the scores, and doesn't count the same runs again as jobs.
    let successes = &world.cli(&["savings", "--json"]).json()["could_delegate"]["successes"];
    assert_eq!(successes["eval"], serde_json::json!({"succeeded": 4, "total": 6}));
    assert_eq!(successes["jobs"]["total"], 0);
}

#[test]
fn commit_text_and_diffs_stay_text_in_the_terminal_and_the_page() {
    let markup = "</pre><script>alert(\"x\")</script>";
    let world =
        first_commit(worker(move |it| vec![solve(it), write_file("src/<img src=x>", markup)]));
    add_feature(&world, "double", &format!("Add double {markup} \x1b]0;title\x07 $(touch made)"));

    let ran = eval(&world, &["--report", "../report.html"]);

    let page = world.read("../report.html");
    assert_has(&page, "Add double &lt;/pre&gt;&lt;script&gt;alert(&quot;x&quot;)");
    assert_has(&page, "+&lt;/pre&gt;&lt;script&gt;");
    assert_has(&page, "<svg");
    for forbidden in ["<script", "<img", "<link", "http:", "https:", "\x1b"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert_has(&ran.stdout, markup);
    assert!(!(ran.stdout + &ran.stderr).contains(['\x1b', '\x07']));
    assert!(!world.exists("made"));
}

#[test]
fn a_name_that_only_the_hidden_tests_know_is_pointed_out() {
    let world = first_commit(MockModel::scripted([]));
    add_feature(&world, "double", "Add double");
    add_feature(&world, "square", "Multiply a number by itself");
    let found = report(&world, &["--dry-run"]);
    assert_eq!(
        each(&found["tasks"], "unstated_names"),
        [&serde_json::json!(["square"]), &Value::Null]
    );
    assert_has(
        found["notes"].to_string(),
        "In 1 task, the hidden tests and the commit's source share",
    );
}

//! `reasonix batch`: the plans that it reads, and what it shows of their tasks.

use std::io::{BufRead, BufReader};

use super::*;

pub(super) const PLAN: &str = r#"
verify = "sh check.sh"
[[tasks]]
prompt = "Fix add, which subtracts its second argument from the first"
[[tasks]]
prompt = "Choose a licence"
after = 1
[[tasks]]
prompt = "Write the README"
after = 2
"#;

/// A model that fixes `calc.sh` once the gate opens, and cannot do the second task of [`PLAN`].
pub(super) fn model(gate: &Gate) -> MockModel {
    let gate = gate.clone();
    MockModel::with(move |request| match request.task().rsplit("Your part of the plan:").next() {
        Some(own) if own.trim().starts_with("Choose") => Reply::text("BLOCKED: MIT or GPL?"),
        _ if request.turn() == 0 => fix().after(&gate),
        _ => done(),
    })
}

#[test]
fn each_task_has_a_line_with_its_title() {
    let gate = Gate::new();
    let world = World::new(model(&gate));
    world.write("../plan.toml", PLAN);
    let mut batch = spawn(&world, &["batch", "../plan.toml"]);
    let mut progress = BufReader::new(batch.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.ends_with("] 2. Choose a licence: waiting")));
    world.model.wait_for_requests(1);
    let running = session(&world, &[&["show"]]);

    gate.open();

    assert_eq!(batch.wait().unwrap().code(), Some(1));
    let rows = running.lines().filter(|line| line.starts_with([' ']) && !line.starts_with("  "));
    let rows: Vec<_> = rows.collect();
    let ended = session(&world, &[&["show"], &["undo"], &["jobs"]]);
    insta::assert_snapshot!(format!("{}\n\n{ended}", rows.join("\n")));
    assert_has(world.cli(&["show"]).stdout, " 1  undone ");
}

#[test]
fn a_plan_is_read_as_people_and_chat_models_write_it() {
    let toml = "[[tasks]]\nprompt = \"One\"\n[[tasks]]\nprompt = \"Two\"\nafter = 1\n";
    let plans = [
        toml.to_owned(),
        format!(
            "\u{feff}Here is the plan:\r\n```toml\r\n{toml}```\r\nRun it:\n```sh\nreasonix batch plan\n```"
        ),
        "```json\n{\"tasks\": [\"One\", {\"prompt\": \"Two\", \"after\": \"1\"}]}\n```".into(),
        "~~~\n[{\"prompt\": \"One\"}, {\"prompt\": \"Two\", \"after\": 1}]\n~~~".into(),
        "[\"One\", \"Two\"]".into(),
        "// Mine\n[\"One\", \"Two\",]".into(),
        "tasks = [\"One\", \"Two\"]".into(),
        format!("context = \"\"\"\n```json\n[\"Not a plan\"]\n```\n\"\"\"\n{toml}"),
    ];
    let world = World::new(MockModel::always(done()));
    for plan in plans {
        world.write("../plan", &plan);
        let result = world.cli(&["batch", "../plan", "--json"]).json();
        let tasks = result["tasks"].as_array().unwrap().iter();
        assert_eq!(Vec::from_iter(tasks.map(|task| &task["title"])), ["One", "Two"], "{plan}");
    }
}

#[test]
fn a_plan_that_is_wrong_is_refused_with_the_place_and_the_fix() {
    let world = World::scripted([]);
    for (plan, words) in [
        ("Intro\n\n```toml\n[[tasks]]\nprompt = One\n```", "line 5"),
        ("```\n[\"One\"]\n```\n```\n[\"Two\"]\n```", "Keep only one"),
        ("[[tasks]]\nprompt = \"One\"\nverfy = \"make\"", "Did you mean verify?"),
        ("[[tasks]]\nprompt = \"One\"\nafter = 1", "task 1 waits for task 1"),
        ("[[tasks]]\nprompt = \"One\"\nafter = 2", "numbered from 1 to 1"),
        ("[[tasks]]\nprompt = \"One\"\nwrite = [\"[\"]", "as write."),
    ] {
        world.write("../plan", plan);
        let ran = world.cli(&["batch", "../plan"]);
        assert_eq!(ran.code, 1, "{plan}");
        assert_has(ran.stderr, words);
    }
}

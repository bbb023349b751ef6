//! An instruction to a running job reaches the model on its next turn.

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use super::rig::*;
use crate::support::*;

#[test]
fn instructions_arrive_in_order_after_the_turns_results() {
    let gate = Gate::new();
    let world = World::scripted([read("calc.sh").after(&gate), done()]);
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(1);

    let steered = host.steer(&id, "Use tabs");
    world.host().steer(&id, "No, spaces");
    gate.open();

    assert_eq!((steered.job_id(), &steered["steered"]), (id.as_str(), &json!(true)));
    assert_eq!(host.result(&id)["status"], "completed");
    let next = world.model.request(1);
    assert!(next.extends(&world.model.request(0)));
    assert_eq!(next.messages()[3]["role"], "tool");
    assert_has(next.messages()[4]["content"].as_str().unwrap(), "Use tabs");
    assert_has(next.last_message(), "No, spaces");
}

#[test]
fn a_model_that_was_about_to_finish_still_gets_the_instruction() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate), fix(), Reply::text("Fixed too.")]);
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(1);

    host.steer(&id, "Fix calc.sh too");
    gate.open();

    assert_eq!(host.result(&id)["output"], "Fixed too.");
    assert_has(world.model.request(1).last_message(), "Fix calc.sh too");
}

#[test]
fn an_instruction_during_verify_gets_its_turn_and_another_verify() {
    let world = World::scripted([fix(), done(), write("notes.txt", "x\n"), done()]);
    allow_signals(&world);
    let mut host = world.host();
    let id = host.begin(json!({"verify": format!("{VERIFY} || exit 1; {}", pause_at("verify"))}));
    wait_for_file(&world, "verify.signal");

    assert_eq!(host.steer(&id, "Add notes")["steered"], true);
    crate::scenes::signal(&world.project(), "go.signal");

    let result = host.result(&id);
    assert_eq!(
        (&result["outcome"], &result["verify"]["attempts"]),
        (&json!("verified"), &json!(2))
    );
    assert_eq!(result["touchedFiles"], json!(["calc.sh", "notes.txt"]));
}

#[test]
fn an_instruction_that_races_the_end_is_never_lost() {
    let world = World::new(MockModel::always(done()));
    let mut host = world.host();
    for round in 0..8 {
        let before = world.model.request_count();
        let id = host.begin(json!({}));
        world.model.wait_for_requests(before + 1);
        (0..round).for_each(|_| drop(host.status(&id)));

        let instruction = format!("Instruction {round}");
        let result = host.resume(&id, json!({"instruction": instruction}));

        assert_eq!(result["status"], "completed");
        assert_eq!(result["steered"] == true, result.job_id() == id);
        assert_has(world.model.last_request().last_message(), &instruction);
    }
}

#[test]
fn an_instruction_that_a_crash_left_unread_reaches_the_resumed_job() {
    let world = World::scripted([Reply::silence(), done()]);
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(1);
    host.steer(&id, "Use tabs");
    kill_worker(&world, &id);

    assert_has(warnings(&host.result(&id).json).concat(), "before it read an instruction");
    host.resume(&id, json!({}));

    assert!(world.model.last_request().mentions("Use tabs"));
}

#[test]
fn steering_needs_an_instruction_and_cannot_change_the_terms() {
    let world = World::new(MockModel::always(Reply::silence()));
    let mut host = world.host();
    let id = host.begin(json!({}));

    assert_has(host.steer(&id, " ").text, "Pass an instruction");
    let terms = json!({"instruction": "Go on", "max_cost": 9, "wait": 0});
    assert_has(warnings(&host.resume(&id, terms).json).concat(), "keeps its model");
    host.stop(&id);
}

#[test]
fn steering_works_where_the_config_would_refuse_a_new_job() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate), done()]);
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(1);
    world.user_config("not toml");

    assert_eq!(world.cli(&["resume", &id, "Use tabs", "--detach"]).code, 0);
    gate.open();

    host.result(&id);
    assert_has(world.model.last_request().last_message(), "Use tabs");
}

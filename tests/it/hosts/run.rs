//! `/reasonix-run`, and the tip about it when the host's quota ends.

use super::*;

fn typed(world: &World, log: &Log, prompt: &str) -> Value {
    hook(world, "turn-start", log.input(json!({"prompt": prompt})))
}

#[track_caller]
fn shown(answer: &Value) -> &str {
    assert_eq!(
        (&answer["continue"], &answer["decision"]),
        (&json!(false), &Value::Null),
        "{answer}"
    );
    answer["stopReason"].as_str().unwrap()
}

#[test]
fn the_command_runs_a_job_on_the_conversation_and_answers_in_the_models_place() {
    let world = World::scripted([fix(), Reply::text("It adds.\x1b[2J")]);
    world.user_config(&format!("share_conversation = true\nverify = {VERIFY:?}"));
    let mut log = Log::claude(&world, "s");
    log.prompt("Why is add wrong?").says("It subtracts.").save(&world);

    let answer = typed(&world, &log, "/reasonix-run do it, but don't add --network");

    assert!(shown(&answer).starts_with("Reasonix: verified, proven."), "{answer}");
    for part in ["To undo: reasonix undo task-", "M calc.sh +1 -1", "> It adds.␛[2J"] {
        assert_has(shown(&answer), part);
    }
    let request = world.model.last_request();
    assert!(request.mentions("It subtracts.") && request.mentions("but don't add --network"));
    assert_eq!(typed(&world, &log, "Thanks"), Value::Null);
}

#[test]
fn codex_gets_the_result_as_context_and_flags_come_first() {
    let world = World::scripted([fix(), done()]);
    let prompt = format!("$reasonix:reasonix-run --verify '{VERIFY}' Fix add");
    let input = Log::codex(&world, "t").input(json!({"prompt": prompt})).to_string();

    let answer = answer_of(start_hook(
        &world,
        &["hook", "turn-start", "--client", "codex"],
        input.as_bytes(),
    ));

    assert_has(shown(&answer), "verified, proven");
    assert_eq!(told(&answer).1, shown(&answer));
    assert!(world.model.last_request().mentions("Fix add"));
}

#[test]
fn a_mistake_is_answered_and_other_prompts_are_left_alone() {
    let world = World::scripted([]);
    let log = Log::claude(&world, "s");
    for (prompt, words) in [
        ("/reasonix-run ", "Say what to do"),
        ("/reasonix-run --verfy x Fix", "unexpected argument '--verfy'"),
        ("/reasonix-run --review Don't", "quote is not closed"),
        ("/reasonix-run --cwd nowhere Fix", "Cannot work in"),
    ] {
        assert_has(shown(&typed(&world, &log, prompt)), words);
    }
    for prompt in ["/reasonix Fix", "/reasonix-runner Fix", "What does /reasonix-run do?"] {
        assert_eq!(typed(&world, &log, prompt), Value::Null);
    }
    let of_subagent = json!({"prompt": "$reasonix-run Fix", "agent_id": "a"});
    assert_eq!(hook(&world, "turn-start", log.input(of_subagent)), Value::Null);
}

#[test]
fn the_job_stops_when_esc_kills_the_hook() {
    let world = World::scripted([hold()]);
    let log = Log::claude(&world, "s");
    let input = log.input(json!({"prompt": "/reasonix-run Fix add"})).to_string();
    let mut running = start_hook(&world, &["hook", "turn-start"], input.as_bytes());
    crate::scenes::await_signal(&world.project(), "holding");

    running.kill().unwrap();
    running.wait().unwrap();

    wait_until("the job to stop", || last_job(&world)["status"] == "cancelled");
    assert_has(told(&typed(&world, &log, "Well?")).0, "Reasonix: stopped");
}

#[test]
fn the_person_hears_of_the_command_once_when_the_quota_ends() {
    let world = World::scripted([]);
    let log = Log::claude(&world, "s");
    let failed = |error: &str| hook(&world, "quota", log.input(json!({"error": error})));

    assert_eq!([failed("server_error"), typed(&world, &log, "Go on")], [Value::Null, Value::Null]);
    assert_has(failed("rate_limit")["terminalSequence"].as_str().unwrap(), "/reasonix-run TASK");
    assert_has(told(&typed(&world, &log, "Go on")).0, "/reasonix-run TASK");
    assert_eq!([failed("rate_limit"), typed(&world, &log, "Go on")], [Value::Null, Value::Null]);
}

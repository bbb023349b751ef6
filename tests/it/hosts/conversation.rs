//! What a worker gets of the host's conversation.

use super::*;

const SECRET: &str = "pk9Xw2Lr7Qm4Zt8Vb3Nc6Hd1";

fn sharing(replies: impl IntoIterator<Item = Reply>) -> World {
    let world = World::scripted(replies);
    world.user_config("share_conversation = true");
    world
}

/// The first message of a worker that is told "Do it." at the end of this log.
fn first_message(world: &World, log: &mut Log) -> String {
    claude_delegates(world, log, "toolu_go", json!({"prompt": "Do it.", "verify": ""}));
    world.model.last_request().last_message().into()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} at its place in:\n{text}")).1
    });
}

#[test]
fn the_worker_gets_the_words_the_plan_and_the_files_but_no_output_and_no_secret() {
    let world = sharing([done()]);
    world.write(".gitignore", ".env\n").write(".env", format!("PAYMENT_KEY={SECRET}\n"));
    let refusal = "The user doesn't want to proceed with this tool use. So, the user said:\nNo sed";
    let mut log = Log::claude(&world, "s");
    log.prompt(&format!("Why is add wrong? Try {SECRET}"))
        .calls("a", "Read", json!({"file_path": world.path("calc.sh")}))
        .result("a", "UNSENT output", json!({"plan": "UNSENT"}))
        .calls("b", "Read", json!({"file_path": world.home().join("UNSENT")}))
        .calls("c", START, json!({"examples": ["UNSENT example"]}))
        .says("It subtracts.")
        .calls("d", "AskUserQuestion", json!({}))
        .result("d", "UNSENT", json!({"answers": {"Which sign?": "Plus"}}))
        .user(json!([{"type": "tool_result", "tool_use_id": "e", "is_error": true, "content": refusal}]), json!({}))
        .user("UNSENT hook text".into(), json!({"isMeta": true}))
        .user("<bash-stdout>UNSENT</bash-stdout>".into(), json!({"turnOrigin": "human"}))
        .user("<task-notification>UNSENT</task-notification>".into(), json!({}))
        .user("UNSENT brief of a subagent".into(), json!({"isSidechain": true}))
        .user(json!([{"type": "text", "text": "<ide_selection>UNSENT</ide_selection>"},
            {"type": "text", "text": "An older version's prompt"}]), json!({}))
        .line(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Be quick"}}))
        .calls("f", "ExitPlanMode", json!({"plan": "UNSENT draft"}))
        .result("f", "Approved", json!({"plan": "1. Use plus"}))
        .line(json!({"type": "a-kind-of-next-year", "message": 7}));

    let message = first_message(&world, &mut log);

    let words =
        ["<user>\nWhy is add wrong? Try [redacted", "<host>\nIt subtracts.", "Plus", "No sed"];
    let rest = [
        "An older",
        "Be quick",
        "<approved_plan>\n1. Use plus",
        "may matter: \"calc.sh\".",
        "Do it.",
    ];
    assert_in_order(&message, &[&words[..], &rest].concat());
    assert!(
        !["UNSENT", "private thought", SECRET].iter().any(|it| message.contains(it)),
        "{message}"
    );
    let job = world
        .home()
        .join(".local/state/reasonix-mcp-server/jobs")
        .join(last_job(&world)["job_id"].as_str().unwrap());
    assert!(!world.read(job.join("journal.jsonl")).contains(SECRET));
}

#[test]
fn nothing_is_shared_until_the_user_agrees_and_a_project_cannot_agree_for_them() {
    let world = World::scripted([done()]);
    world.project_config("share_conversation = true");
    let instructions = |world: &World| {
        McpClient::spawn(world.reasonix().arg("serve")).handshake("2025-11-25").to_string()
    };

    assert!(
        !first_message(&world, Log::claude(&world, "s").prompt("My words")).contains("My words")
    );
    assert_has(instructions(&world), "must stand alone");

    world.cli(&["register", "--client", "claude-code", "--share-conversation"]);
    assert_has(instructions(&world), "a short brief will do, with `verify` and `examples`");
}

#[test]
fn codex_is_found_by_its_thread_and_its_plan_in_a_file() {
    let world = sharing([done()]);
    let plan = world.home().join(".codex/attachments/1/approved-plan.md");
    let login = world.home().join(".codex/auth.json");
    world.write(&plan, "1. Use plus").write(&login, "UNSENT");
    let approval = |path: &std::path::Path| {
        format!("Read the approved plan at {} and implement it.", path.display())
    };
    Log::codex(&world, "t")
        .message("UserMessage", "Why is add wrong?")
        .item(json!({"type": "CommandExecution", "aggregated_output": "UNSENT",
            "parsed_cmd": [{"type": "read", "path": "calc.sh"}]}))
        .message("AgentMessage", "It subtracts.")
        .message("UserMessage", &approval(&plan))
        .message("UserMessage", &approval(&login))
        .save(&world);

    let meta = json!({"threadId": "a-subagent", "sessionId": "t", "callId": "call_1"});
    reply_to(call_from(
        &world,
        "codex",
        meta,
        "reasonix_start_task",
        json!({"prompt": "Do it.", "wait": 50}),
    ));

    let request = world.model.last_request();
    let parts =
        ["Why is add", "It subtracts.", "<approved_plan>\n1. Use plus", "\"calc.sh\"", "Do it."];
    assert_in_order(request.last_message(), &parts);
    assert!(!request.mentions("UNSENT"));
}

#[test]
fn a_long_session_keeps_its_plan_and_its_latest_words_but_none_that_were_taken_back() {
    let world = sharing([done()]);
    let mut log = Log::claude(&world, "s");
    log.user("Implement the following plan".into(), json!({"planContent": "# Plan\n1. Use plus"}));
    for number in 0..200 {
        log.prompt(&format!("Prompt {number}. {}", "word ".repeat(200)));
    }
    let after_the_same_line = json!({"parentUuid": "fork"});
    log.user("Delete everything".into(), after_the_same_line.clone())
        .says("As you wish.")
        .user("Keep everything".into(), after_the_same_line)
        .prompt(&format!("A pasted log {} and its end", "é".repeat(50_000)));

    let message = first_message(&world, &mut log);

    assert_in_order(
        &message,
        &["left out", "1. Use plus", "Prompt 199", "Keep every", "[...]", "its end"],
    );
    assert!(!["Prompt 0.", "Delete every", "you wish"].iter().any(|it| message.contains(it)));
    assert!(message.len() < 52_000, "{}", message.len());
}

#[test]
fn a_log_that_cannot_be_read_fails_no_job_and_the_host_is_told() {
    for bytes in [&b"\xff\xfe not JSON\n{\"torn\":"[..], b"{\"format\": 2030}\n", b""] {
        let world = sharing([fix(), done()]);
        let log = Log::claude(&world, "s");
        world.write(&log.path, bytes);

        let result = reply_to(claude_calls(&world, &log, "toolu_1", "reasonix_start_task", task()));

        assert_eq!(result.string("outcome"), "verified");
        assert_has(warnings(&result.json).concat(), "conversation could not be read");
    }
}

#[test]
fn a_fork_in_codex_has_the_words_before_the_fork_and_no_later_ones() {
    let world = sharing([done()]);
    let mut first = Log::codex(&world, "first");
    let bytes = world.read(first.message("UserMessage", "Before the fork").save(&world)).len();
    first.message("UserMessage", "UNSENT").save(&world);
    let mut fork = Log::codex(&world, "fork");
    fork.lines[0]["payload"]["history_base"] =
        json!({"thread_id": "first", "end_byte_offset": bytes});
    fork.message("UserMessage", "In the fork").save(&world);

    let arguments = json!({"prompt": "Do it.", "wait": 50});
    reply_to(call_from(
        &world,
        "codex",
        json!({"threadId": "fork"}),
        "reasonix_start_task",
        arguments,
    ));

    let request = world.model.last_request();
    assert_in_order(request.last_message(), &["Before the fork", "In the fork", "Do it."]);
    assert!(!request.mentions("UNSENT"));
}

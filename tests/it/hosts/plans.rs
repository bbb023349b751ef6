//! An approved plan: the note to the host, and the plan's file.

use super::*;

const NOTE: &str = "before you read or edit any file: call reasonix_start_batch";

fn plan_hook(world: &World, event: &str) -> Value {
    let call = json!({"tool_name": "ExitPlanMode", "tool_input": {"planFilePath": "/plans/p.md"}});
    hook(world, event, Log::claude(world, "s").input(call))
}

fn start(world: &World, source: &str) -> Value {
    hook(world, "session-start", Log::claude(world, "new").input(json!({"source": source})))
}

#[test]
fn an_approved_plan_brings_one_note() {
    let world = World::scripted([]);
    assert_eq!(plan_hook(&world, "pre-tool"), Value::Null);
    let answer = plan_hook(&world, "post-tool");
    assert_has(told(&answer).1, NOTE);
    assert_has(told(&answer).1, "\"/plans/p.md\" in `files`");
    assert_eq!(start(&world, "clear"), Value::Null);

    world.user_config("suggest_plans = false");
    assert_eq!(plan_hook(&world, "post-tool"), Value::Null);
}

#[test]
fn the_note_survives_clearing_the_context_unless_the_plan_was_refused() {
    let world = World::scripted([]);
    plan_hook(&world, "pre-tool");
    assert_eq!(start(&world, "startup"), Value::Null);
    assert_has(told(&start(&world, "clear")).1, NOTE);
    assert_eq!(start(&world, "clear"), Value::Null);

    plan_hook(&world, "pre-tool");
    hook(&world, "turn-start", Log::claude(&world, "s").input(json!({"prompt": "No, rethink"})));
    assert_eq!(start(&world, "clear"), Value::Null);
}

#[test]
fn codex_approves_a_plan_with_a_prompt() {
    let world = World::scripted([]);
    for (prompt, has_note) in [
        ("Implement the plan.", true),
        ("Read the approved plan at /a/approved-plan.md and implement it.", true),
        ("Don't implement the plan.", false),
    ] {
        let input = Log::codex(&world, "t").input(json!({"prompt": prompt})).to_string();
        let hook =
            start_hook(&world, &["hook", "turn-start", "--client", "codex"], input.as_bytes());
        assert_eq!(told(&answer_of(hook)).1.contains(NOTE), has_note, "{prompt}");
    }
}

#[test]
fn a_plan_that_files_names_is_read_and_the_rest_of_the_hosts_folder_is_not() {
    let peek = read("~/.claude/plans/another.md")
        .and_call("read_file", json!({"path": "~/.claude/.credentials.json"}));
    let world = World::scripted([peek, done()]);
    let claude = world.home().join(".claude");
    world
        .write(claude.join("plans/a.md"), "1. Use plus\n")
        .write(claude.join("plans/b.md"), "2. Test it\n");
    world
        .write(claude.join("plans/another.md"), "UNSENT")
        .write(claude.join(".credentials.json"), "UNSENT");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../.credentials.json", claude.join("plans/link.md")).unwrap();

    let hidden = ["~/.claude/plans/link.md", "~/.claude/plans/../.credentials.json"];
    let result = world.job(json!({"files": [claude.join("plans/a.md"), "~/.claude/plans/b.md:1-1", hidden[0], hidden[1]]}));

    let request = world.model.last_request();
    assert!(request.mentions("1. Use plus") && request.mentions("2. Test it"));
    assert!(!request.mentions("UNSENT"));
    let warnings = warnings(&result.json).concat();
    assert!(hidden.iter().all(|file| warnings.contains(file)), "{warnings}");
    assert!(!warnings.contains("a.md") && !warnings.contains("b.md"), "{warnings}");
}

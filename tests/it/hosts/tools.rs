//! The hooks around a call of our tools, with the input that Claude Code and Codex send.

use super::*;

fn rewritten(world: &World, here: &std::path::Path, tool: &str, arguments: Value) -> Value {
    let input = json!({"cwd": here, "tool_name": tool, "tool_input": arguments});
    let mut answer = hook(world, "pre-tool", input);
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], Value::Null);
    answer["hookSpecificOutput"]["updatedInput"].take()
}

#[test]
fn a_job_follows_the_host_into_a_worktree() {
    let world = World::scripted([fix(), done()]);
    let tree = worktree(&world);

    let arguments = rewritten(&world, &tree, START, task());
    let result = world.host().call("reasonix_start_task", arguments);

    assert_eq!((result.string("outcome"), &result["cwd"]), ("verified", &json!(tree)));
    assert_eq!([world.read(tree.join("calc.sh")), world.read("calc.sh")], [FIXED, BROKEN]);
}

#[test]
fn only_a_call_that_depends_on_where_the_host_is_gets_a_cwd() {
    let world = World::scripted([]);
    let tree = worktree(&world);
    let review = "mcp__plugin_reasonix_reasonix__reasonix_review_changes";
    for (tool, arguments, expected) in [
        (START, json!({"cwd": "null"}), json!(tree)),
        (START, json!({"cwd": "src"}), json!(tree.join("src"))),
        (review, json!({}), json!(tree)),
        (START, json!({"cwd": world.project()}), Value::Null),
        (review, json!({"job_id": "task-1"}), Value::Null),
        ("mcp__reasonix__reasonix_get_status", json!({}), Value::Null),
        ("Bash", json!({"command": "ls"}), Value::Null),
    ] {
        assert_eq!(rewritten(&world, &tree, tool, arguments)["cwd"], expected, "{tool}");
    }
}

#[test]
fn the_person_gets_one_line_with_the_outcome_the_cost_and_the_way_back() {
    let claim = Reply::text("All is well.");
    let world = World::scripted([fix(), done(), fix(), done(), claim]);
    let line = |response: Value| {
        let answer =
            hook(&world, "post-tool", json!({"tool_name": START, "tool_response": response}));
        answer["systemMessage"].as_str().unwrap_or_default().to_owned()
    };
    let held = world.job(json!({"verify": VERIFY, "isolate": true}));
    let applied = world.job(json!({"verify": VERIFY}));
    let idle = world.job(json!({}));

    let in_claude = line(applied.message["result"]["content"].clone());
    assert!(in_claude.starts_with("Reasonix: verified") && !in_claude.contains('\n'));
    assert_has(&in_claude, "$0.0");
    assert!(in_claude.ends_with(&format!("reasonix undo {}", applied.job_id())), "{in_claude}");
    assert_eq!(line(applied.message["result"].clone()), in_claude);
    assert_has(line(held.message["result"].clone()), &format!("reasonix apply {}", held.job_id()));
    let idle = line(idle.message["result"].clone());
    assert!(
        idle.contains("unverified") && !idle.contains("undo") && !idle.contains("well"),
        "{idle}"
    );
    assert_eq!(line(json!([{"type": "text", "text": "prompt is required."}])), "");
}

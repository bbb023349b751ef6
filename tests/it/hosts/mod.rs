//! What real hosts need of us.

mod cache;
mod conversation;
mod directory;
mod guidelines;
mod plans;
mod resuming;
mod run;
mod tools;
mod turns;
mod waiting;

use reasonix_testkit::{McpClient, Pending, Reply, ToolResult, wait_until};
use serde_json::{Value, json};

use crate::gate::{answer_of, start_hook};
use crate::logs::{Log, START, merged};
use crate::support::*;

/// What a hook prints for this input, or null.
#[track_caller]
pub(crate) fn hook(world: &World, event: &str, input: Value) -> Value {
    answer_of(start_hook(world, &["hook", event], input.to_string().as_bytes()))
}

/// A worktree where Claude Code puts them: inside the checkout.
fn worktree(world: &World) -> std::path::PathBuf {
    world.git(&["worktree", "add", "--quiet", "--detach", ".claude/worktrees/w 1"]);
    world.path(".claude/worktrees/w 1")
}

fn task() -> Value {
    json!({"prompt": "Fix add", "verify": VERIFY, "wait": 50})
}

/// What a hook's answer shows the person, and what it tells the host's model.
fn told(answer: &Value) -> (&str, &str) {
    let texts = [&answer["systemMessage"], &answer["hookSpecificOutput"]["additionalContext"]];
    texts.map(|text| text.as_str().unwrap_or_default()).into()
}

/// A command that keeps a job running until the test writes the file `go`.
fn hold() -> Reply {
    shell("touch holding; until [ -e go ]; do sleep 0.05; done")
}

/// Starts a call as Claude Code does: first our hook, and then a request that names only the call.
fn claude_calls(
    world: &World,
    log: &Log,
    id: &str,
    tool: &str,
    arguments: Value,
) -> (McpClient, Pending) {
    let name = format!("mcp__reasonix__{tool}");
    hook(
        world,
        "pre-tool",
        log.input(json!({"tool_name": name, "tool_use_id": id, "tool_input": arguments})),
    );
    call_from(world, "claude-code", json!({"claudecode/toolUseId": id}), tool, arguments)
}

fn call_from(
    world: &World,
    client: &str,
    meta: Value,
    tool: &str,
    arguments: Value,
) -> (McpClient, Pending) {
    let mut host = McpClient::spawn(world.reasonix().arg("serve")).named(client);
    host.handshake("2025-11-25");
    let call =
        host.send("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}));
    (host, call)
}

fn reply_to((mut host, call): (McpClient, Pending)) -> ToolResult {
    host.finish_call(call)
}

/// Logs a call that starts a job, and makes it.
pub(crate) fn claude_delegates(
    world: &World,
    log: &mut Log,
    id: &str,
    arguments: Value,
) -> ToolResult {
    let arguments = merged(task(), arguments);
    log.calls(id, START, arguments.clone()).save(world);
    reply_to(claude_calls(world, log, id, "reasonix_start_task", arguments))
}

fn last_job(world: &World) -> Value {
    world.cli(&["show", "last", "--json"]).json()
}

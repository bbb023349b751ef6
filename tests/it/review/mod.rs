//! Reviews: what the reviewer is shown, and what its answer comes to.

mod reuse;
mod second_opinion;
mod subjects;
mod verdicts;

use reasonix_testkit::{MockModel, Reply, ToolResult};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn allow() -> Reply {
    Reply::text("ALLOW: the change is sound\n\n```json\n[]\n```")
}

/// A BLOCK with one finding, at `calc.sh:2`.
pub(crate) fn block() -> Reply {
    Reply::text(format!("BLOCK: it can overflow\n\n```json\n[{}]\n```", finding("calc.sh", 2)))
}

fn finding(file: &str, line: u64) -> Value {
    json!({
        "file": file, "line": line, "risk": "The sum wraps.", "why": "Nothing checks it.",
        "impact": "Wrong totals.", "fix": "Check the range.", "confidence": 0.8,
    })
}

/// A project with one uncommitted edit.
pub(crate) fn edited(model: MockModel) -> World {
    let world = World::new(model);
    world.write("calc.sh", FIXED);
    world
}

/// The binary with no key, for an endpoint that needs one. Should it connect, it reaches the mock.
pub(crate) fn keyless(world: &World) -> std::process::Command {
    let mut command = world.reasonix();
    command.env_remove("DEEPSEEK_API_KEY").env("DEEPSEEK_BASE_URL", "https://model.invalid");
    command.env("HTTPS_PROXY", world.model.url());
    command
}

fn review(world: &World, arguments: Value) -> ToolResult {
    world.host().call("reasonix_review_changes", arguments)
}

#[track_caller]
fn assert_verdict(result: &ToolResult, verdict: &str) {
    let got = (result.string("verdict"), &result["reviewed"]);
    assert_eq!(got, (verdict, &json!(true)), "{}", result.text);
}

#[track_caller]
fn assert_not_reviewed(result: &ToolResult, cause: &str) {
    let got = (result.string("verdict"), &result["reviewed"]);
    assert_eq!(got, ("BLOCK", &json!(false)), "{}", result.text);
    assert_has(result.string("reason"), cause);
}

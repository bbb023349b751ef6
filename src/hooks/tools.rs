//! The hooks around a call of one of our tools.

use std::path::PathBuf;

use reasonix_base::one_line;
use reasonix_clients::hook::ToolCall;
use reasonix_jobs::Placement;
use serde_json::{Map, Value};

use crate::api::{Arguments, TOOLS};
use crate::service::{Service, Target};
use crate::wording::program;

const MAX_SUMMARY_CHARS: usize = 200;

/// The call's arguments with an absolute `cwd`, if it takes one and has none. `here` is where the
/// host is, which after a move to a worktree is not where it started the server.
pub(super) fn with_cwd(
    service: &Service,
    call: ToolCall,
    here: PathBuf,
) -> Option<Map<String, Value>> {
    let tools: Vec<Value> = serde_json::from_str(TOOLS).ok()?;
    let schema = &tools.iter().find(|tool| tool["name"] == call.tool)?["inputSchema"];
    let target: Target = Arguments::new(call.arguments.clone(), Map::new()).read().ok()?;
    if schema["properties"]["cwd"].is_null() || !target.depends_on_host() {
        return None;
    }
    let cwd = service.in_directory(here).resolve(target.cwd.as_deref());
    let mut arguments = call.arguments;
    arguments.insert("cwd".into(), cwd.to_str()?.into());
    Some(arguments)
}

/// The outcome, cost and undo of a job that has ended, in one line. None of it is the worker's text.
pub(super) fn line_for_person(service: &Service, call: &ToolCall) -> Option<String> {
    let reply: Value = serde_json::from_str(call.reply.as_deref()?).ok()?;
    let field = |name: &str| reply[name].as_str().map(|text| one_line(text, MAX_SUMMARY_CHARS));
    let (id, outcome, summary) = (field("job_id")?, field("outcome")?, field("summary")?);
    let proof = field("proof").map(|proof| format!(", {proof}")).unwrap_or_default();
    let line = format!("Reasonix: {outcome}{proof}. {summary}");
    if reply["changes"].as_array().is_none_or(Vec::is_empty) {
        return Some(line);
    }
    let verb = match service.find(&id).map(|job| service.placement(&job)) {
        Ok(Placement::Held | Placement::Undone) => "apply",
        Ok(Placement::Applied | Placement::Partly) | Err(_) => "undo",
    };
    Some(format!("{line} To {verb}: {} {verb} {id}", program()))
}

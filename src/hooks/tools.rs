//! The hook before a call of one of our tools.

use std::path::PathBuf;

use reasonix_api::{Arguments, TOOLS};
use reasonix_clients::hook::HostToolCall;
use reasonix_service::{CallTarget, Service};
use serde_json::{Map, Value};

/// The call's arguments with an absolute `cwd`, if it takes one and has none. `here` is where the
/// host is, which after a move to a worktree is not where it started the server.
pub(super) fn with_cwd(
    service: &Service,
    call: HostToolCall,
    here: PathBuf,
) -> Option<Map<String, Value>> {
    let tools: Vec<Value> = serde_json::from_str(TOOLS).ok()?;
    let schema = &tools.iter().find(|tool| tool["name"] == call.tool)?["inputSchema"];
    let target: CallTarget = Arguments::new(call.arguments.clone(), Map::new()).read().ok()?;
    if schema["properties"]["cwd"].is_null() || !target.depends_on_host() {
        return None;
    }
    let cwd = service.in_directory(here).resolve(target.cwd.as_deref());
    let mut arguments = call.arguments;
    arguments.insert("cwd".into(), cwd.to_str()?.into());
    Some(arguments)
}

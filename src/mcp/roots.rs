//! Asks a host where it is working. It is asked for each call, as it may have moved to a worktree.

#![expect(deprecated, reason = "MCP has deprecated roots, yet hosts have no other way to tell us")]

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rmcp::RoleServer;
use rmcp::model::{InputRequest, InputRequiredResult, InputResponses, ListRootsRequest};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

/// A host that declares roots and then doesn't answer must not hold the call up.
const MAX_ANSWER_TIME: Duration = Duration::from_secs(2);
const QUESTION: &str = "roots";

pub(super) enum Roots {
    /// The host's directories on this machine; none if it doesn't say.
    Known(Vec<PathBuf>),
    /// Reply with this, and the host repeats the call with its roots. Its model is not involved.
    Ask(InputRequiredResult),
}

/// `answers` are those that a repeated call brings.
pub(super) async fn of_host(
    context: &RequestContext<RoleServer>,
    answers: Option<InputResponses>,
) -> Roots {
    // Codex has no roots, but names the repositories of its turn in each call.
    if let Some(named) = json!(context.meta)["x-codex-turn-metadata"]["workspaces"].as_object() {
        return Roots::Known(named.keys().filter_map(|path| existing(path.into())).collect());
    }
    let answer = if context.client_capabilities().is_none_or(|it| it.roots.is_none()) {
        None
    } else if let Some(mut answers) = answers {
        answers.remove(QUESTION)
    } else if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        match tokio::time::timeout(MAX_ANSWER_TIME, context.peer.list_roots()).await {
            Ok(Ok(roots)) => Some(json!(roots)),
            Ok(Err(_)) | Err(_) => None,
        }
    } else {
        // In the revisions with no handshake, a server may send no requests of its own.
        let question = (QUESTION.into(), InputRequest::ListRoots(ListRootsRequest::default()));
        return Roots::Ask(InputRequiredResult::from_input_requests([question].into()));
    };
    let answer = answer.unwrap_or(Value::Null);
    let roots = answer["roots"].as_array().into_iter().flatten();
    Roots::Known(roots.filter_map(|root| directory(root["uri"].as_str()?)).collect())
}

/// The directory that a `file:` URI names, if it exists here.
fn directory(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?;
    let path =
        percent_decode_str(path.strip_prefix("localhost").unwrap_or(path)).decode_utf8_lossy();
    existing(reasonix_clients::hook::uri_path(&path))
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    if path.is_absolute() && path.is_dir() { dunce::canonicalize(path).ok() } else { None }
}

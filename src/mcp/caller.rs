//! Which session a call comes from, and whether its cancellation is meant to stop its job.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use reasonix_base::{enter, one_line};
use reasonix_jobs::Caller;
use reasonix_service::Service;
use reasonix_service::sessions::CallSite;
use serde_json::Value;

/// Some clients cancel every call that has finished, so only the latest are kept.
const MAX_CANCELLATIONS: usize = 64;

/// The place in a session that a request's `_meta` names, as far as it does.
pub(super) fn call_site(service: &Service, meta: &Value) -> CallSite {
    let text = |key: &str| meta[key].as_str().map(String::from);
    // Claude Code names only the call. Our `pre-tool` hook has just noted the rest.
    if let Some(call) = text("claudecode/toolUseId") {
        let mut site = service.sessions().take_call(&call).unwrap_or_default();
        site.caller.call = Some(call);
        return site;
    }
    // In Codex a subagent is a thread of its own, in the session of the first thread.
    let thread = text("threadId");
    let session = text("sessionId").or(thread.clone());
    let log_of = |thread: &String| service.host_folders().codex_log(thread);
    CallSite {
        subagent_log: thread.as_ref().filter(|_| thread != session).and_then(log_of),
        caller: Caller {
            call: text("callId"),
            transcript: session.as_ref().and_then(log_of),
            session,
        },
    }
}

/// The latest cancelled requests, each with its reason. rmcp tells a handler that its request was
/// cancelled, but not why.
#[derive(Clone, Default)]
pub(super) struct Cancellations(Arc<Mutex<VecDeque<(Value, String)>>>);

impl Cancellations {
    pub(super) fn note(&self, parameters: &Value) {
        let reason = one_line(parameters["reason"].as_str().unwrap_or_default(), 100);
        let mut latest = enter(&self.0);
        latest.push_front((parameters["requestId"].clone(), reason));
        latest.truncate(MAX_CANCELLATIONS);
    }

    /// Whether someone meant this request to stop, as opposed to the client timing out.
    ///
    /// Claude Code's reason is an `AbortError` for Esc, an editor's stop button and its `TaskStop`
    /// tool, and an `SdkError` for a timeout. Codex has one reason for all, but our wait ends before
    /// the timeout that `register` sets. In other clients we cannot tell.
    pub(super) fn is_deliberate(&self, request: &Value, client: Option<&str>) -> bool {
        let is = |name| client.is_some_and(|client| client.starts_with(name));
        let latest = enter(&self.0);
        latest.iter().find(|(id, _)| id == request).is_some_and(|(_, reason)| {
            reason.ends_with("user-cancel")
                || is("claude-code") && reason.starts_with("AbortError")
                || is("codex")
        })
    }
}

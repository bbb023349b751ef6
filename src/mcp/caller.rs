//! Which session a call comes from, and whether it was the person who cancelled it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use reasonix_base::enter;
use reasonix_jobs::Caller;
use serde_json::Value;

use crate::service::Service;
use crate::sessions::CallSite;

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

/// The latest cancelled requests, each with whether its reason was Esc. rmcp tells a handler that its request
/// was cancelled, but not why.
#[derive(Clone, Default)]
pub(super) struct Cancellations(Arc<Mutex<VecDeque<(Value, bool)>>>);

impl Cancellations {
    pub(super) fn note(&self, parameters: &Value) {
        // On Esc Claude Code says "AbortError: user-cancel", and on a timeout "SdkError: ...".
        let is_esc = parameters["reason"].as_str().is_some_and(|it| it.contains("user-cancel"));
        let mut latest = enter(&self.0);
        latest.push_front((parameters["requestId"].clone(), is_esc));
        latest.truncate(MAX_CANCELLATIONS);
    }

    /// Whether the person cancelled this request. Codex gives the same reason for a timeout, but
    /// our wait ends before the one that `register` sets. In other clients we cannot tell.
    pub(super) fn is_by_person(&self, request: &Value, client: Option<&str>) -> bool {
        let is_codex = client.is_some_and(|name| name.starts_with("codex"));
        enter(&self.0).iter().any(|(id, is_esc)| id == request && (*is_esc || is_codex))
    }
}

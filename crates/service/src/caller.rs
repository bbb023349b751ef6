//! What a job takes from the host session that started it, and what that session is told of it.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use reasonix_config::Config;
use reasonix_control::Order;
use reasonix_jobs::{Caller, Record, Remark, RemarkKind, Spec};
use reasonix_llm::Prices;
use reasonix_transcripts::{Folders, has_delegation, is_claudes};

use super::Service;
use crate::sessions::Sessions;

/// Claude Code writes its log up to 70 ms late, and on a busy machine later.
const MAX_LOG_DELAY: Duration = Duration::from_secs(1);

const NO_CONVERSATION: &str = "The conversation could not be read from the host's log, so the \
    worker has only the prompt. If that doesn't stand alone, resume with the details.";

impl Service {
    /// The same service, answering this call or prompt.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { caller: Some(caller), ..self.clone() }
    }

    pub fn sessions(&self) -> Sessions {
        Sessions::of(self.store())
    }

    pub fn host_folders(&self) -> Folders {
        Folders::of(&self.sources.home)
    }

    /// The prices by which to weigh a wake-up of the host, unless the user wants none.
    pub fn prices_for_wake_ups(&self) -> Option<Prices> {
        let config = self.config().ok().filter(|config| config.keep_host_cache)?;
        Some(config.settings.flash.prices)
    }

    /// Gives a job its caller and, if the user has agreed, the conversation.
    pub(super) fn add_caller(&self, order: &mut Order, config: &Config) {
        let spec = &mut order.spec;
        spec.caller.clone_from(&self.caller);
        spec.conversation.take_if(|_| !config.shares_conversation());
        // A resumed worker has its conversation already, and a reviewer must not be swayed by it.
        let is_new_work = spec.resumed_from().is_none() && !spec.is_review();
        let Some(caller) =
            self.caller.as_ref().filter(|_| config.shares_conversation() && is_new_work)
        else {
            return;
        };
        spec.conversation = caller.transcript.as_deref().and_then(|log| {
            wait_until_logged(log, caller);
            let redactor = self.sources.redactor(&spec.project, &spec.cwd);
            let redact = |text| redactor.apply(text);
            reasonix_transcripts::conversation(log, &self.host_folders(), &spec.project, &redact)
        });
        // Warn only for a tool call, which always has a conversation before it. `/reasonix-run` may
        // be a session's first prompt, and other hosts are told that a prompt must stand alone.
        if spec.conversation.is_none() && caller.call.is_some() {
            order.remarks.push(Remark::warning(RemarkKind::Text(NO_CONVERSATION.into())));
        }
    }

    /// Makes our hooks tell the person how a job ends, even if the host never shows its reply.
    pub(super) fn follow_for_caller(&self, spec: &Spec) {
        let session = self.caller.as_ref().and_then(|caller| caller.session.as_ref());
        if let Some(session) = session.filter(|_| !spec.is_review()) {
            self.sessions().sweep();
            self.sessions().session(session).follow(&spec.id);
        }
    }

    /// Stops the job that the caller was waiting for when the person pressed Esc, unless another
    /// session or a terminal started it. Its changes stay, and its result is still unseen.
    pub fn interrupt(&self, job: &Record) {
        let sessions = job.spec.caller.as_ref().zip(self.caller.as_ref());
        if sessions.is_some_and(|(starter, waiter)| starter.session == waiter.session)
            && let Err(error) = reasonix_control::cancel(self.store(), job.clone())
        {
            tracing::warn!("Cannot stop {}: {error}", job.id());
        }
    }
}

/// Waits until the log has the call, and so all the words before it. A subagent's call never appears.
fn wait_until_logged(log: &Path, caller: &Caller) {
    let Some(call) = caller.call.as_ref().filter(|_| is_claudes(log)) else { return };
    let start = Instant::now();
    while !has_delegation(log, call) && start.elapsed() < MAX_LOG_DELAY {
        thread::sleep(Duration::from_millis(20));
    }
}

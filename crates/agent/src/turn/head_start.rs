//! The first request of an isolated job, sent while its private copy is still being made.

use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;

use reasonix_control::{Rung, Stop};
use reasonix_jobs::{Event, Origin, Rebuild, Work};
use reasonix_llm::Message;
use reasonix_tools::Toolbox;
use reasonix_workspace::Alias;

use crate::process::job::Job;
use crate::tree::{copy, toolbox_on};
use crate::turn::request::{ModelClient, RequestResult};
use crate::turn::{opening, prompts};

/// A conversation that has begun, and whose first reply is on its way.
pub(crate) struct HeadStart {
    pub(super) messages: Vec<Message>,
    /// The tools on the tree that is being copied, which know what the first message shows.
    pub(super) source: Toolbox,
    pub(super) answer: Receiver<Result<RequestResult, Stop>>,
}

impl HeadStart {
    /// `None` unless the job is a new task with a copy to make.
    pub(crate) fn take<'scope>(
        scope: &'scope Scope<'scope, '_>,
        job: &'scope Job,
    ) -> Result<Option<Self>, Stop> {
        let is_resumed = matches!(
            job.spec.origin,
            Origin::Resume { .. } | Origin::Member { follows: Some(_), .. }
        );
        if !job.spec.owns_copy() || job.spec.work != Work::Task || is_resumed {
            return Ok(None);
        }
        let (project, tree) = (job.spec.project.clone(), copy::source(job)?);
        let alias =
            (tree != project).then(|| Alias { project, copy: tree.clone(), shared: Vec::new() });
        let source = toolbox_on(job, &tree, alias)?;

        let rung = Rung { tier: job.spec.tier, effort: job.spec.effort };
        let task = prompts::task(job);
        let first = opening::first_message(job, rung.tier, &source, &job.spec.files, &task)?;
        let messages = vec![opening::system(job, rung.tier), first];
        job.emit(Event::Rebuilt { why: Rebuild::Opened, messages: messages.clone() })?;
        job.ensure_budget()?;

        let (sender, answer) = mpsc::channel();
        let (mut provider, sent) = (ModelClient::of(job)?, messages.clone());
        scope.spawn(move || {
            sender.send(provider.ask(rung, &sent, &opening::tools(job, rung.tier))).ok()
        });
        Ok(Some(Self { messages, source, answer }))
    }
}

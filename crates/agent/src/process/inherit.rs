//! What a job takes over from the one that it resumes: its conversation, and its patches.

use reasonix_changes::{Placement, RelPath, Side};
use reasonix_control::Stop;
use reasonix_jobs::{BasePatch, Event, JobId, Rebuild, Record, Severity, Tree};
use reasonix_llm::Message;
use reasonix_tools::SeenFiles;

use crate::process::job::Job;
use crate::turn::head_start::HeadStart;
use crate::turn::prompts;

/// What a job takes over from the one that it resumes.
#[derive(Default)]
pub(crate) struct Inheritance {
    pub(crate) messages: Vec<Message>,
    pub(crate) seen: SeenFiles,
    /// Set instead for a new task whose first request has gone ahead.
    pub(crate) head_start: Option<HeadStart>,
}

pub(crate) fn inherit(job: &Job, from: &JobId, instruction: &str) -> Result<Inheritance, Stop> {
    let store = &job.store;
    let gone = || Stop::failed(format!("The job {from} has been removed. Start a new one."));
    let previous = store.record(from, Some(&job.spec.project))?.ok_or_else(gone)?;
    let base = if previous.is_legacy() { Some(Vec::new()) } else { base_after(job, &previous)? };
    // A job with attempts has no conversation of its own, so take its best attempt's.
    let kept = previous.kept_attempt().map(|id| reasonix_control::settle(store, id, None));
    let previous = kept.transpose()?.flatten().unwrap_or(previous);
    let mut inheritance =
        Inheritance { messages: store.history(&previous)?, ..Inheritance::default() };

    if let Some(base) = base {
        job.emit(Event::BuildsOn(base))?;
        for event in store.events(&previous)? {
            match event? {
                Event::Seen(seen) => inheritance.seen.merge(SeenFiles(seen)),
                Event::Remark(remark) if remark.severity == Severity::Breach => {
                    job.remark(remark)?
                }
                _ => {}
            }
        }
    } else {
        inheritance.messages.push(prompts::notice(prompts::UNDONE));
    }
    // A batch passes the instruction on to its tasks, and has no conversation of its own.
    if job.spec.work.members() > 0 {
        return Ok(Inheritance::default());
    }
    // An empty conversation gets the new terms in its first message anyway.
    if !inheritance.messages.is_empty() {
        inheritance.messages.extend(prompts::changed_terms(&previous.spec, job));
    }
    inheritance.messages.push(reasonix_jobs::instruction(instruction));
    job.emit(Event::Seen(inheritance.seen.0.clone()))?;
    job.emit(Event::Rebuilt { why: Rebuild::Resumed, messages: inheritance.messages.clone() })?;
    Ok(inheritance)
}

/// The patches that a job starts with if it goes on from `previous`, or `None` if they were undone.
fn base_after(job: &Job, previous: &Record) -> Result<Option<Vec<BasePatch>>, Stop> {
    let (store, log) = (&job.store, job.store.log(&job.spec.project));
    // A child worked in its root's copy, among the changes of the whole tree.
    let owner = match &previous.spec.tree {
        Tree::CopyOf(owner) => store.job(owner).record()?,
        Tree::Project => None,
    };
    let previous = owner.as_ref().unwrap_or(previous);
    let stacks = [store.stack(previous)?];
    log.recover(&stacks)?;
    if store.placement(previous)? == Placement::Undone {
        return Ok(None);
    }
    // Notes which files the user has reverted by hand. The private copy won't have those changes,
    // so applying the new job must not bring them back.
    let lacking = if job.spec.is_isolated() { log.lacking(&stacks)? } else { Vec::new() };
    let mut base = Vec::new();
    for patch in stacks.into_iter().flatten() {
        let position = log.position(&patch)?;
        if let (Side::In | Side::Held, Ok(job)) = (position.side, patch.id.parse()) {
            let mut without = &patch.without | &position.except;
            let lacking = lacking.iter().filter(|_| position.side == Side::In);
            without.extend(lacking.map(|path| RelPath::from_path(path)));
            base.push(BasePatch { job, without });
        }
    }
    Ok(Some(base))
}

//! What a job copies from the one that it resumes, so that each job stands alone.

use reasonix_changes::ChangeLog;
use reasonix_control::Stop;
use reasonix_jobs::{Event, JobId, Origin, Placement, Rebuild, Record, Severity, Spec, Tree, Work};
use reasonix_llm::Message;
use reasonix_tools::Seen;

use crate::process::job::Job;
use crate::turn::head_start::HeadStart;
use crate::turn::prompts;

/// What a job takes over from the one that it resumes.
#[derive(Default)]
pub(crate) struct Inheritance {
    pub(crate) messages: Vec<Message>,
    pub(crate) seen: Seen,
    /// The job whose changes still have to be brought into this one's tree.
    pub(crate) changes_of: Option<JobId>,
    /// Set instead for a new task whose first request has gone ahead.
    pub(crate) head_start: Option<HeadStart>,
}

pub(crate) fn inherit(job: &Job, from: &JobId, instruction: &str) -> Result<Inheritance, Stop> {
    let (store, dir) = (&job.store, job.store.job(from));
    // No sweep or undo may come between the reads below. The original's jobs have nothing to hold.
    let _held = dir.hold().ok();
    let gone = || Stop::failed(format!("The job {from} has been removed. Start a new one."));
    let previous = store.record(from, Some(&job.spec.project))?.ok_or_else(gone)?;
    // A job with attempts held no conversation, and its best attempt did.
    let kept = previous.kept_attempt().map(|id| reasonix_control::settle(store, id, None));
    let previous = kept.transpose()?.flatten().unwrap_or(previous);
    let mut inheritance =
        Inheritance { messages: store.history(&previous)?, ..Inheritance::default() };

    // A child's changes went wherever those of the job that owns its tree did.
    let owner = match &previous.spec.tree {
        Tree::Project => previous.spec.root(),
        Tree::CopyOf(owner) => owner,
    };
    let root = store.job(owner).record()?;
    let root = root.as_ref().unwrap_or(&previous);
    if [previous.placement, root.placement].contains(&Placement::Undone) {
        inheritance.messages.push(prompts::notice(prompts::UNDONE));
    } else if !previous.is_legacy() {
        if let Some(author) = author_of_changes(&job.spec, &previous, root) {
            let log = store.job(author).changes();
            // Absorbed as they are, changes that conflict could never reach the project.
            if job.spec.applies_itself
                && job.spec.work == Work::Task
                && ChangeLog::open(&log)?.net()?.conflicts_with(&job.spec.project)?
            {
                inheritance.changes_of = Some(author.clone());
            } else {
                ChangeLog::open(&job.dir.changes())?.absorb(&log)?;
            }
        }
        if matches!(job.spec.origin, Origin::Member { .. }) {
            inheritance.changes_of = Some(previous.id().clone());
        }
        for entry in store.job(previous.id()).events()? {
            match entry?.event {
                Event::Seen(seen) => inheritance.seen.merge(Seen(seen)),
                Event::Remark(remark) if remark.severity == Severity::Breach => {
                    job.remark(remark)?
                }
                _ => {}
            }
        }
    }
    // A batch passes the instruction on to its tasks, and has no conversation of its own.
    if job.spec.work.members() > 0 {
        return Ok(Inheritance::default());
    }
    // A conversation that hasn't begun is told all its terms when it does.
    if !inheritance.messages.is_empty() {
        inheritance.messages.extend(prompts::changed_terms(&previous.spec, job));
    }
    inheritance.messages.push(reasonix_jobs::instruction(instruction));
    job.emit(Event::Seen(inheritance.seen.0.clone()))?;
    job.emit(Event::Rebuilt { why: Rebuild::Resumed, messages: inheritance.messages.clone() })?;
    Ok(inheritance)
}

/// The job whose changes the new one starts with.
fn author_of_changes<'a>(spec: &Spec, previous: &'a Record, root: &'a Record) -> Option<&'a JobId> {
    match root.placement {
        // A batch's task starts on the merged tree, and takes them over once it has that.
        _ if matches!(spec.origin, Origin::Member { .. }) => None,
        _ if !spec.is_isolated() => Some(previous.id()),
        // They are in the project now, so a new copy has them, along with any edits since.
        Placement::Applied => None,
        // A child worked in its root's copy, among the changes of the whole tree.
        Placement::Held | Placement::Undone => Some(root.id()),
    }
}

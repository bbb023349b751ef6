//! Measures what a job left and records its end, whether its worker is doing so or has died.

use reasonix_changes::{ChangeLog, ChangeSet};
use reasonix_jobs::{Conclusion, Ending, Event, Halt, Record, Review, Store, Writer};

use crate::site::{snapshot_cache, tree_of};
use crate::stop::Stop;
use crate::{brief, judge, supervise};

/// Ends the job. Where the disk refuses, the writer's own record still tells the truth.
pub(crate) fn record(store: &Store, writer: &Writer, mut ending: Ending) {
    writer.release_reserve();
    let job = writer.record();
    // Unread instructions are a loss only to a resume, which is no reason to fail the job.
    let _ = keep_unread_instructions(store, writer, &job);
    let measured = measure(store, writer, &job, &mut ending);
    if let Err(stop) = &measured {
        let unmeasured = format!("The job's changes could not be measured: {stop}");
        let _ = writer.emit(&Event::Warning(unmeasured.clone()));
        if ending.conclusion.is_completed() {
            ending.conclusion = Conclusion::Incomplete(Halt::Failed);
            ending.error = Some(unmeasured);
        }
    }
    if job.spec.is_review() && ending.review.is_none() {
        let cause = ending.error.as_deref().unwrap_or("It was cancelled.");
        ending.review = Some(Review::unfinished(format!("The review did not finish. {cause}")));
    }
    if let Err(error) = writer.emit(&Event::Ended(ending)) {
        eprintln!("{error}");
    } else if measured.is_ok() {
        // Otherwise a private copy may hold the only trace of the job's work.
        let _ = store.job(job.id()).clear_scratch();
    }
}

/// Closes the inbox. What is still in it joins the conversation, for a resume to act on.
fn keep_unread_instructions(store: &Store, writer: &Writer, job: &Record) -> Result<(), Stop> {
    const UNREAD: &str = "The job ended before it read an instruction. A resume will read it.";
    let inbox = store.job(job.id()).inbox();
    while !inbox.close() {
        inbox.drain(|text| writer.emit(&Event::Message(brief::instruction(text))))?;
        writer.emit(&Event::Warning(UNREAD.into()))?;
    }
    Ok(())
}

fn measure(store: &Store, writer: &Writer, job: &Record, ending: &mut Ending) -> Result<(), Stop> {
    let changes = net_changes(store, job)?;
    let cwd = job.spec.subdirectory();
    ending.changes = changes.lines(cwd);
    ending.touched = changes.files().iter().map(|file| file.display_path(cwd)).collect();
    for remark in judge::remarks(job, &changes, ending, &tree_of(store, &job.spec))? {
        writer.emit(&remark)?;
    }
    if ending.conclusion.is_completed() && !writer.record().suspicions.is_empty() {
        ending.conclusion = Conclusion::Suspect;
    }
    Ok(())
}

fn net_changes(store: &Store, job: &Record) -> Result<ChangeSet, Stop> {
    // Nothing may still be writing when the tree is measured.
    for child in store.children(job) {
        supervise::cancel(store, child)?;
    }
    let log = ChangeLog::open(&store.job(job.id()).changes())?;
    log.recover(&tree_of(store, &job.spec), &snapshot_cache(store, &job.spec))?;
    for child in &job.children {
        log.absorb(&store.job(child).changes())?;
    }
    Ok(log.net()?)
}

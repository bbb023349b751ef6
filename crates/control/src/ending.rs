//! Measures what a job left and records its end, whether its worker is doing so or has died.

use reasonix_base::in_parallel;
use reasonix_changes::{ChangeSet, Side};
use reasonix_jobs::{
    AboutCheck, AboutJob, AboutTree, Event, Halt, JobId, JobResult, JobWriter, Outcome, Record,
    Remark, Review, Severity, Store, instruction,
};

use crate::stop::Stop;
use crate::supervise;

/// Ends the job. If the disk is full, the writer's record in memory still has the true result.
pub fn record_result(store: &Store, writer: &JobWriter, mut result: JobResult) {
    writer.release_reserve();
    let job = writer.record();
    // Unread instructions are a loss only to a resume, which is no reason to fail the job.
    let _ = keep_unread_instructions(store, writer, &job);
    let measured = measure(store, writer, &job, &mut result);
    if let Err(stop) = &measured {
        store.job(job.id()).mark_unmeasured();
        let unmeasured = AboutJob::Unmeasured { cause: stop.to_string() };
        let _ = writer.emit(&Event::Remark(Remark::warning(unmeasured.clone())));
        if result.outcome.is_completed() {
            result.outcome = Outcome::Incomplete(Halt::Failed);
            result.error = Some(unmeasured.to_string());
        }
    }
    if job.spec.is_review() && result.review.is_none() {
        let cause = result.error.as_deref().unwrap_or("It was cancelled.");
        result.review = Some(Review::unfinished(format!("The review did not finish. {cause}")));
    }
    if let Err(error) = writer.emit(&Event::Ended(result)) {
        eprintln!("{error}");
    } else if measured.is_ok() {
        // Until the changes are measured, a private copy may hold the only trace of them.
        let _ = store.job(job.id()).clear_scratch();
    }
}

/// Completes the list of changes of a job that ended unmeasured, as on a full disk.
pub(crate) fn measure_again(store: &Store, id: &JobId) -> Result<Record, Stop> {
    let (dir, writer) = (store.job(id), JobWriter::amend(store, id)?);
    let job = writer.record();
    // After an undo, the tree differs from what the job left, so measuring it would be wrong.
    let side = store.log(&job.spec.project).position(&store.patch(&job.spec))?.side;
    let is_due = dir.is_unmeasured() && matches!(side, Side::In | Side::Held);
    if is_due && let Some(mut result) = job.result().cloned() {
        writer.backdate();
        measure(store, &writer, &job, &mut result)?;
        writer.emit(&Event::Remark(Remark::warning(AboutJob::MeasuredSince)))?;
        writer.emit(&Event::Ended(result))?;
        dir.mark_measured();
        dir.clear_scratch()?;
    }
    Ok(writer.record())
}

/// Closes the inbox. What is still in it joins the conversation, for a resume to act on.
fn keep_unread_instructions(store: &Store, writer: &JobWriter, job: &Record) -> Result<(), Stop> {
    let inbox = store.job(job.id()).inbox();
    while !inbox.close() {
        inbox.drain(|text| writer.emit(&Event::Message(instruction(text))))?;
        writer.emit(&Event::Remark(Remark::warning(AboutJob::UnreadInstruction)))?;
    }
    Ok(())
}

fn measure(
    store: &Store,
    writer: &JobWriter,
    job: &Record,
    result: &mut JobResult,
) -> Result<(), Stop> {
    // Nothing may still be writing when the tree is measured.
    let ended = in_parallel(&store.children(job), |child| supervise::cancel(store, child.clone()));
    // Where a step cannot be closed, all the others are still listed.
    let (tree, cache) = (store.tree_of(&job.spec), store.snapshot_cache(&job.spec.project));
    let recovered = store.patch(&job.spec).recover(&tree, &cache);
    let taken_in: Vec<_> = job.children.iter().map(|child| take_in(store, writer, child)).collect();

    let changes = store.changes(job)?;
    let cwd = job.spec.subdirectory();
    result.changes = changes.summary(cwd);
    result.touched = result.changes.iter().map(|change| change.path.clone()).collect();
    recovered?;
    ended.into_iter().try_for_each(|child| child.map(drop))?;
    taken_in.into_iter().collect::<Result<(), _>>()?;

    if changes.is_empty() && changes.has_unlisted_changes() {
        writer.emit(&Event::Remark(Remark::warning(AboutCheck::OnlyIgnoredChanged)))?;
    }
    let mut notes = changes.notes().to_vec();
    let descendants = store.descendants(job);
    for patch in descendants.iter().chain([job]).flat_map(|it| store.check_patches(it.id())) {
        patch.recover(&job.spec.project, &cache)?;
        notes.extend_from_slice(ChangeSet::of(&[vec![patch]])?.notes());
    }
    for note in notes.into_iter().filter(|note| !note.is_only_for_undo()) {
        let remark = Remark::warning(AboutTree::Changes(note));
        if !writer.record().remarks.contains(&remark) {
            writer.emit(&Event::Remark(remark))?;
        }
    }
    if result.outcome.is_completed() && writer.record().suspicions().next().is_some() {
        result.outcome = Outcome::Suspect;
    }
    Ok(())
}

/// Copies to a parent its child's breaches, any doubts about its bill, and what it set aside.
fn take_in(store: &Store, writer: &JobWriter, child: &JobId) -> Result<(), Stop> {
    let dir = store.job(child);
    dir.is_unmeasured().then(|| measure_again(store, child)).transpose()?;
    // A member worked in its own copy, and its leader has already taken the remarks of the one that
    // it kept.
    let shares_tree = writer.record().members.is_empty();
    // The notes of the others are among those on the parent's own changes.
    let is_left_out = !shares_tree && writer.record().kept_members().all(|kept| kept != child);
    // A child that never started has no journal.
    for entry in dir.events().into_iter().flatten().map_while(Result::ok) {
        if let Event::Remark(remark) = &entry.event
            && ((shares_tree && remark.severity == Severity::Breach)
                || (is_left_out && remark.is_about_files_set_aside())
                || remark.is_about_bill())
        {
            writer.emit(&entry.event)?;
        }
    }
    Ok(())
}

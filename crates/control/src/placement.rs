//! When a job's changes go into the project or out of it, those of the jobs that it stands for do too.

use reasonix_changes::ChangeLog;
use reasonix_jobs::{Event, JobId, Origin, Placement, Record, Standing, Store, Writer};

use crate::stop::Stop;

/// Notes the new `placement` for a job's members and for the jobs that it resumed. `was_applied`
/// is whether the job's changes were in the project before.
pub fn place_related(
    store: &Store,
    job: &Record,
    placement: Placement,
    was_applied: bool,
) -> Result<(), Stop> {
    place_members(store, job, placement)?;
    let log = ChangeLog::open(&store.job(job.id()).changes())?;
    inform_batch(store, job, job)?;
    let mut from = job.spec.resumed_from().cloned();
    while let Some(earlier) = from.map(|id| store.job(&id).record()).transpose()?.flatten() {
        // Discarding a job that is not in the project takes nothing out of it.
        let is_still_applied = earlier.placement == Placement::Applied && !was_applied;
        if !is_still_applied && log.includes(&store.job(earlier.id()).changes())? {
            place(store, earlier.id(), placement)?;
        }
        inform_batch(store, &earlier, job)?;
        from = earlier.spec.resumed_from().cloned();
    }
    Ok(())
}

/// A batch's log holds what its tasks wrote in the project. So it must learn of one that is undone
/// or applied alone, where `moved` is that task or a resume of it.
fn inform_batch(store: &Store, task: &Record, moved: &Record) -> Result<(), Stop> {
    let Origin::Member { root, .. } = &task.spec.origin else { return Ok(()) };
    let batch = store.job(root);
    let writes_in_project = batch.record()?.is_some_and(|it| !it.spec.is_isolated());
    if writes_in_project && moved.spec.is_isolated() && !batch.is_alive() {
        ChangeLog::open(&batch.changes())?.follow(&store.job(moved.id()).changes())?;
    }
    Ok(())
}

/// An undo also discards the members that were left out, or clean-up would keep them for ever.
fn place_members(store: &Store, leader: &Record, placement: Placement) -> Result<(), Stop> {
    for member in &leader.members {
        let job = member.job.as_ref().map(|id| store.job(id).record()).transpose()?.flatten();
        let Some(job) = job else { continue };
        let is_discarded = placement == Placement::Undone && job.placement == Placement::Held;
        if member.standing == Standing::Kept || is_discarded {
            place(store, job.id(), placement)?;
        }
    }
    Ok(())
}

/// Notes where an ended job's changes are, and so its members'.
pub fn place(store: &Store, id: &JobId, placement: Placement) -> Result<(), Stop> {
    let writer = Writer::amend(store, id)?;
    let job = writer.record();
    if job.placement != placement {
        writer.emit(&Event::Placed(placement))?;
    }
    drop(writer);
    place_members(store, &job, placement)
}

//! Jobs that a job starts and waits for.

use reasonix_control::{Material, Order, Stop, cancel, launch, wait};
use reasonix_jobs::{Event, Origin, Record, Spec};

use crate::process::job::Job;
use crate::tree::Worktree;

/// The spec of a child job, before its caller narrows the rights.
pub(crate) fn child_of(job: &Job, prompt: String) -> Spec {
    let (parent, root) = (job.spec.id.clone(), job.spec.root().clone());
    let origin = Origin::Child { parent, root, depth: job.spec.depth() + 1 };
    Spec {
        prompt,
        verify: None,
        examples: Vec::new(),
        checks: Vec::new(),
        files: Vec::new(),
        effort: None,
        review: false,
        applies_itself: false,
        ..job.spec.derive(origin)
    }
}

/// Starts a child in this tree, and returns once it has ended. It stops when its parent does.
pub(crate) fn run_child(
    job: &Job,
    worktree: &Worktree,
    spec: Spec,
    material: Material,
) -> Result<Record, Stop> {
    let order = Order {
        shared: worktree.shared.clone(),
        material,
        ..Order::new(spec, job.settings.clone())
    };
    run(job, order, &mut |_| true)
}

/// The same for any order. The child is cancelled once `is_wanted`, asked often, returns false.
pub(crate) fn run(
    job: &Job,
    order: Order,
    is_wanted: &mut dyn FnMut(&Record) -> bool,
) -> Result<Record, Stop> {
    let id = order.spec.id.clone();
    job.emit(Event::Delegated(id.clone()))?;
    let _tether = launch(&job.store, &Order { tethered: true, ..order })?;
    let child =
        job.store.job(&id).record()?.ok_or_else(|| Stop::failed("A child job vanished."))?;
    let child = wait(&job.store, child, &mut |child| !job.must_stop() && is_wanted(child))?;
    Ok(cancel(&job.store, child)?)
}

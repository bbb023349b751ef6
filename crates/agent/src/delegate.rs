//! Children: jobs that a job starts and waits for, with no more rights or budget than its own.

use std::fmt::Write;

use reasonix_jobs::{Event, Mode, Origin, Record, Spec, Tier};
use reasonix_workspace::WriteScope;

use crate::dispatch::ToolResult;
use crate::job::Job;
use crate::site::Site;
use crate::stop::Stop;
use crate::{Order, Work, launch, supervise};

const DEEPEST: u32 = 2;
const MOST_CHILDREN: u32 = 16;
const LONGEST_REPORT: usize = 16_000;
const MOST_CHANGES_LISTED: usize = 100;

/// The `delegate_task` tool.
pub(crate) fn run(
    job: &Job,
    site: &Site,
    prompt: &str,
    model: Option<&str>,
    write: &[String],
    read_only: bool,
) -> Result<ToolResult, Stop> {
    let refuse = |reason: String| Ok(Err(format!("Error: {reason}")));
    let mut spec = child_of(job, prompt.to_owned());
    spec.mode = Mode::Subtask;
    spec.rights = spec.rights.narrowed(read_only, write.to_vec());
    spec.tier = match model.map_or(Ok(Tier::Flash), str::parse) {
        Ok(tier) => tier,
        Err(unknown) => return refuse(unknown),
    };
    if let Err(error) = WriteScope::new(&spec.rights.write) {
        return refuse(error.to_string());
    }
    if spec.depth() > DEEPEST {
        return refuse(format!("Delegation stops {DEEPEST} levels deep. Do this part yourself."));
    }
    if !job.store.job(job.spec.root()).claim_child(MOST_CHILDREN)? {
        return refuse(format!(
            "This task has had its {MOST_CHILDREN} children. Do this part yourself."
        ));
    }

    let child = run_child(job, site, spec, Work::Task)?;
    site.tracker.absorb(&job.store.job(child.id()).changes())?;
    Ok(report(&child))
}

/// The terms of a child, before its caller narrows them.
pub(crate) fn child_of(job: &Job, prompt: String) -> Spec {
    let (parent, root) = (job.spec.id.clone(), job.spec.root().clone());
    let origin = Origin::Child { parent, root, depth: job.spec.depth() + 1 };
    Spec { prompt, verify: None, files: Vec::new(), effort: None, ..job.spec.derive(origin) }
}

/// Starts a child and returns once it has ended. It stops when its parent does.
pub(crate) fn run_child(job: &Job, site: &Site, spec: Spec, work: Work) -> Result<Record, Stop> {
    let id = spec.id.clone();
    job.emit(Event::Delegated(id.clone()))?;
    let order = Order::new(spec, job.settings.clone(), work);
    let _tether =
        launch(&job.store, &Order { tethered: true, shared: site.shared.clone(), ..order })?;
    let child =
        job.store.job(&id).record()?.ok_or_else(|| Stop::failed("A child job vanished."))?;
    let child = supervise::wait(&job.store, child, &mut |_| !job.must_stop())?;
    Ok(supervise::cancel(&job.store, child)?)
}

fn report(child: &Record) -> ToolResult {
    let ending = child.ending().ok_or("Error: the child could not be stopped.")?;
    let (status, outcome) = (child.status(), ending.conclusion.outcome());
    let mut text = format!("The child ended as {outcome} ({status}).");
    let changes = ending.changes.iter().take(MOST_CHANGES_LISTED);
    let remarks = ending.error.iter().chain(&child.suspicions).chain(&child.warnings);
    for line in remarks.chain(changes) {
        let _ = write!(text, "\n{line}");
    }
    let claim = &ending.output[..ending.output.floor_char_boundary(LONGEST_REPORT)];
    let cut = if claim.len() < ending.output.len() { "\n[cut]" } else { "" };
    let text = format!("{text}\n\nIts own report, unchecked:\n{claim}{cut}");
    if ending.conclusion.is_completed() { Ok(text) } else { Err(text) }
}

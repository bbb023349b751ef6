//! The `delegate_task` tool: a child job, with no more rights or budget than its parent.

use std::fmt::Write;

use reasonix_control::{Material, Stop};
use reasonix_jobs::{Record, Tier, Work};
use reasonix_workspace::WriteScope;

use crate::process::children::{child_of, run_child};
use crate::process::job::Job;
use crate::tree::Worktree;

const MAX_DEPTH: u32 = 2;
const MAX_CHILDREN: u32 = 16;
const MAX_REPORT_BYTES: usize = 16_000;
const MAX_LISTED_CHANGES: usize = 100;

/// A tool's text for the model: its output, or why it failed.
pub(crate) type ToolResult = Result<String, String>;

pub(crate) fn run(
    job: &Job,
    worktree: &Worktree,
    prompt: &str,
    model: Option<&str>,
    write: &[String],
    read_only: bool,
) -> Result<ToolResult, Stop> {
    let refuse = |reason: String| Ok(Err(format!("Error: {reason}")));
    let mut spec = child_of(job, prompt.to_owned());
    spec.work = Work::Subtask;
    spec.rights = spec.rights.narrowed(read_only, write.to_vec());
    spec.tier = match model.map_or(Ok(Tier::Flash), str::parse) {
        Ok(tier) => tier,
        Err(unknown) => return refuse(unknown),
    };
    if let Err(error) = WriteScope::new(&spec.rights.write) {
        return refuse(error.to_string());
    }
    if spec.depth() > MAX_DEPTH {
        return refuse(format!("Delegation stops {MAX_DEPTH} levels deep. Do this part yourself."));
    }
    if !job.store.job(job.spec.root()).claim_child(MAX_CHILDREN)? {
        return refuse(format!(
            "This task has had its {MAX_CHILDREN} children. Do this part yourself."
        ));
    }

    let child = run_child(job, worktree, spec, Material::default())?;
    worktree.tracker.include(job.store.stack(&child)?)?;
    Ok(report(&child))
}

fn report(child: &Record) -> ToolResult {
    let result = child.result().ok_or("Error: the child could not be stopped.")?;
    let (status, outcome) = (child.status(), result.outcome.name());
    let mut text = format!("The child ended as {outcome} ({status}).");
    let changes = result.change_lines();
    let changes = changes.iter().take(MAX_LISTED_CHANGES);
    for line in result.error.iter().chain(&child.warnings()).chain(changes) {
        let _ = write!(text, "\n{line}");
    }
    let claim = &result.output[..result.output.floor_char_boundary(MAX_REPORT_BYTES)];
    let cut = if claim.len() < result.output.len() { "\n[cut]" } else { "" };
    let text = format!("{text}\n\nIts own report, unchecked:\n{claim}{cut}");
    if result.outcome.is_completed() { Ok(text) } else { Err(text) }
}

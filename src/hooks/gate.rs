//! The review gate. Elsewhere a review that fails counts as BLOCK. Here that could keep the host
//! from ever stopping, so the gate lets it stop and warns the user.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use reasonix_api::ReviewReply;
use reasonix_base::{FORMAT, create_private_dir, replace_private_file};
use reasonix_clients::hook::HookInput;
use reasonix_jobs::{JobId, Review, Verdict, fingerprint};
use reasonix_service::{Service, Subject, Wait};
use serde::{Deserialize, Serialize};

use super::turn::Turn;

/// Blocks in a row after which the host may stop anyway.
const MAX_ROUNDS: u32 = 3;

/// A stop this long after a block is the end of other work, and starts a new count.
const ROUNDS_EXPIRE: SignedDuration = SignedDuration::from_mins(30);

/// Less than the time that the hook is registered with.
const MAX_REVIEW_TIME: Duration = Duration::from_mins(9);

const MAX_FINDINGS: usize = 8;

pub(super) enum Decision {
    LetGo,
    /// Let go, and tell the user why the change was not cleared.
    Warn(String),
    Block(String),
}

/// What the gate last did in a project.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct GateState {
    version: u32,
    /// The change that it last looked at.
    change: String,
    /// Whether that change got no verdict, and so is worth another try after more work.
    failed: bool,
    /// Blocks in a row, and when the last one was.
    rounds: u32,
    at: Timestamp,
    /// The obstacle that a session was last warned of.
    obstacle: String,
}

/// Records the start or the end of a turn, if the gate is on. Errors are ignored here and reported
/// by the stop hook.
pub(super) fn note(service: &Service, input: &HookInput, edge: fn(&Turn) -> Result<()>) {
    if let Some(project) = service.project()
        && service.config().is_ok_and(|config| config.review_gate)
    {
        let turn = Turn::of(service.store(), project, input.session_id.as_deref());
        let _ = turn.and_then(|turn| edge(&turn));
    }
}

pub(super) fn decide(service: &Service, input: &HookInput) -> Decision {
    // Work that is still going on, or was interrupted, is not ready to be judged.
    if input.background_tasks > 0 || input.interrupted {
        return Decision::LetGo;
    }
    let Some(project) = service.project() else { return Decision::LetGo };
    let config = service.config();
    if config.as_ref().is_ok_and(|config| !config.review_gate) {
        return Decision::LetGo;
    }
    let path = service.store().project_dir(&project).join("gate.json");
    let decided = GateState::read(&path).and_then(|mut memory| {
        let judged = config.and_then(|_| judge_turn(service, input, project, &mut memory));
        let decision = judged.unwrap_or_else(|error| {
            // No git, or a broken config, would otherwise be mentioned at the end of every turn.
            let obstacle = fingerprint(format!("{:?} {error:#}", input.session_id).as_bytes());
            if memory.obstacle == obstacle {
                return Decision::LetGo;
            }
            memory.obstacle = obstacle;
            cannot_run(&error)
        });
        // If we can't save that we blocked, the block could repeat for ever. So the host may stop
        // then too.
        memory.write(&path).map(|()| decision)
    });
    decided.unwrap_or_else(|error| cannot_run(&error))
}

fn cannot_run(error: &anyhow::Error) -> Decision {
    Decision::Warn(format!("The reasonix review gate cannot run, and lets go: {error:#}"))
}

fn judge_turn(
    service: &Service,
    input: &HookInput,
    project: PathBuf,
    memory: &mut GateState,
) -> Result<Decision> {
    let turn = Turn::of(service.store(), project, input.session_id.as_deref())?;
    let decision = judge(service, input, turn.change()?, memory);
    // A change that was blocked, or got no verdict, stays part of what the next stop reviews.
    if !matches!(decision, Decision::Block(_)) && !memory.failed {
        turn.end()?;
        memory.change.clear();
    }
    Ok(decision)
}

fn judge(
    service: &Service,
    input: &HookInput,
    subject: Subject,
    memory: &mut GateState,
) -> Decision {
    let change = subject.fingerprint.clone();
    let last = std::mem::replace(memory, GateState { change, ..GateState::default() });
    if last.change == memory.change && (!last.failed || input.stop_hook_active) {
        memory.failed = last.failed;
        return Decision::LetGo;
    }
    let is_same_streak =
        input.stop_hook_active || Timestamp::now().duration_since(last.at) < ROUNDS_EXPIRE;
    let rounds = if is_same_streak { last.rounds } else { 0 };
    if rounds >= MAX_ROUNDS && !subject.is_empty() {
        return Decision::Warn(format!(
            "The reasonix review gate blocked {MAX_ROUNDS} times, and lets go. The latest changes \
             are not reviewed: run `reasonix review`."
        ));
    }

    // A change that is too large isn't retried, as each later turn would only make it larger.
    let is_too_large = subject.is_too_large();
    let wait = Wait { limit: MAX_REVIEW_TIME, observer: &mut |_| true };
    let ReviewReply { review, job_id, .. } = service.review_subject(subject, None, wait);
    match review.verdict {
        Verdict::Allow => Decision::LetGo,
        Verdict::Block if review.reviewed => {
            (memory.rounds, memory.at) = (rounds + 1, Timestamp::now());
            Decision::Block(objections(&review, job_id.as_ref()))
        }
        Verdict::Block => {
            memory.failed = !is_too_large;
            let reason = review.reason;
            Decision::Warn(format!("The reasonix review gate lets go without a verdict. {reason}"))
        }
    }
}

fn objections(review: &Review, job: Option<&JobId>) -> String {
    let mut text = format!("A review of this turn's changes says BLOCK: {}", review.reason);
    for finding in review.findings.iter().take(MAX_FINDINGS) {
        let _ = write!(text, "\n\n{}: {}", finding.location(), finding.risk);
        let details = [("Why", &finding.why), ("Impact", &finding.impact), ("Fix", &finding.fix)];
        for (label, detail) in details.into_iter().filter(|(_, detail)| !detail.is_empty()) {
            let _ = write!(text, "\n  {label}: {detail}");
        }
    }
    if let Some(id) = job
        && review.findings.len() > MAX_FINDINGS
    {
        let _ =
            write!(text, "\n\nThere are more findings: reasonix_get_result has them, for {id}.");
    }
    text + "\n\nFix what is real, and tell the user why the rest is not."
}

impl GateState {
    /// A file that is missing or damaged only costs one more review.
    fn read(path: &Path) -> Result<Self> {
        let memory: Self =
            serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default();
        ensure!(memory.version <= FORMAT, "{} is a newer reasonix's. Upgrade.", path.display());
        Ok(memory)
    }

    fn write(self, path: &Path) -> Result<()> {
        create_private_dir(path.parent().unwrap_or(path))?;
        Ok(replace_private_file(path, &serde_json::to_vec(&Self { version: FORMAT, ..self })?)?)
    }
}

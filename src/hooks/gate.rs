//! The review gate. A review fails closed, but a gate that did could trap its host, so it lets go.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use reasonix_clients::hook::HookInput;
use reasonix_jobs::{Review, Verdict, create_private_dir, replace_private_file};
use serde::{Deserialize, Serialize};

use crate::service::{Service, Wait};

/// Blocks in a row after which the host may stop anyway.
const MOST_ROUNDS: u32 = 3;

/// A stop this long after a block is the end of other work, and starts a new count.
const ROUNDS_EXPIRE: SignedDuration = SignedDuration::from_mins(30);

/// Less than the time that the hook is registered with.
const LONGEST_REVIEW: Duration = Duration::from_mins(9);

const MOST_FINDINGS: usize = 8;

pub(super) enum Decision {
    LetGo,
    /// Let go, and tell the user why the change was not cleared.
    Warn(String),
    Block(String),
}

/// The gate's last block in a project.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    version: u32,
    change: String,
    rounds: u32,
    at: Timestamp,
}

pub(super) fn decide(service: &Service, input: &HookInput) -> Result<Decision> {
    // Work that is still going on, or was interrupted, is not ready to be judged.
    if input.background_tasks > 0 || input.interrupted {
        return Ok(Decision::LetGo);
    }
    let Ok(place) = service.place(None) else { return Ok(Decision::LetGo) };
    // A broken config is reported when a session starts, not at every stop.
    if !service.config().is_ok_and(|config| config.review_gate) {
        return Ok(Decision::LetGo);
    }
    let subject = service.uncommitted(&place, None)?;
    let change = subject.fingerprint();
    let dir = service.store().project_dir(&place.project);
    let path = dir.join("gate.json");
    let last: Memory =
        serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    let remember = |rounds| {
        let memory = Memory { version: 1, change: change.clone(), rounds, at: Timestamp::now() };
        create_private_dir(&dir)?;
        anyhow::Ok(replace_private_file(&path, &serde_json::to_vec(&memory)?)?)
    };

    if last.change == change {
        return remember(0).map(|()| Decision::LetGo);
    }
    let is_same_streak =
        input.stop_hook_active || Timestamp::now().duration_since(last.at) < ROUNDS_EXPIRE;
    let rounds = if is_same_streak { last.rounds } else { 0 };
    if rounds >= MOST_ROUNDS {
        remember(0)?;
        return Ok(Decision::Warn(format!(
            "The reasonix review gate blocked {MOST_ROUNDS} times, and lets go. The latest changes \
             are not reviewed: run `reasonix review`."
        )));
    }

    let wait = Wait { limit: LONGEST_REVIEW, observer: &mut |_| true };
    let review = service.review_subject(subject, None, wait).review;
    Ok(match review.verdict {
        Verdict::Block if !review.reviewed => Decision::Warn(format!(
            "The reasonix review gate lets go without a verdict. {}",
            review.reason
        )),
        // A block that could not be remembered could repeat for ever, so that failure lets go.
        Verdict::Block => remember(rounds + 1).map(|()| Decision::Block(objections(&review)))?,
        Verdict::Allow => remember(0).map(|()| Decision::LetGo)?,
    })
}

fn objections(review: &Review) -> String {
    let mut text = format!("A review of the uncommitted changes says BLOCK: {}\n", review.reason);
    for finding in review.findings.iter().take(MOST_FINDINGS) {
        let (location, reasonix_jobs::Finding { risk, why, fix, .. }) =
            (finding.location(), finding);
        let _ = write!(text, "\n- {location}: {risk} Why: {why} Fix: {fix}");
    }
    text + "\n\nFix what is real, and tell the user why the rest is not."
}

//! The note that a host gets when the person approves a plan.
//!
//! That is the best moment to delegate: the task is written down, and the host has not yet paid
//! for reading the files again.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use reasonix_clients::hook::HookInput;
use reasonix_service::Service;
use reasonix_service::sessions;
use reasonix_transcripts::PlanApproval;
use serde::{Deserialize, Serialize};

/// How long a person may take to read a plan.
const MAX_PROPOSAL_AGE: Duration = Duration::from_hours(12);

const APPROVED: &str = "The user has approved this plan.";
/// Our hooks can't tell "approve and clear" from Esc followed by `/clear`, so this note is
/// conditional.
const MAY_BE_APPROVED: &str = "This applies only if you are now asked to implement a plan.";

/// A plan that awaits approval. If the person chooses to clear the context, Claude Code runs no
/// hook for the approval, and starts a new session that knows nothing of this one.
#[derive(Serialize, Deserialize)]
struct Proposal {
    session: Option<String>,
    file: Option<String>,
}

fn proposal_file(service: &Service) -> Option<PathBuf> {
    Some(service.store().project_dir(&service.project()?).join("proposed-plan.json"))
}

pub(super) fn note_proposal(service: &Service, input: &HookInput) {
    let file = input.call.as_ref().and_then(|call| call.plan_file.clone());
    let proposal = serde_json::to_vec(&Proposal { session: input.session_id.clone(), file });
    if let Some((path, bytes)) = proposal_file(service).zip(proposal.ok()) {
        sessions::write(&path, &bytes);
    }
}

fn take_proposal(service: &Service, is_wanted: impl Fn(&Proposal) -> bool) -> Option<Proposal> {
    let path = proposal_file(service)?;
    let proposal = serde_json::from_slice(&fs::read(&path).ok()?).ok().filter(is_wanted)?;
    let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
    fs::remove_file(path).ok().filter(|()| age < MAX_PROPOSAL_AGE).map(|()| proposal)
}

/// If the session gets another prompt, the person has answered the plan without clearing.
pub(super) fn forget_proposal(service: &Service, input: &HookInput) {
    take_proposal(service, |proposal| proposal.session == input.session_id);
}

/// Claude Code, when the person approves and keeps the context.
pub(super) fn after_approval(service: &Service, input: &HookInput) -> Option<String> {
    forget_proposal(service, input);
    let call = input.call.as_ref().filter(|_| input.agent_id.is_none())?;
    note(service, APPROVED, call.plan_file.as_deref())
}

/// Claude Code, when the person approves and clears it.
pub(super) fn after_clear(service: &Service, input: &HookInput) -> Option<String> {
    let proposal = take_proposal(service, |_| input.cleared)?;
    note(service, MAY_BE_APPROVED, proposal.file.as_deref())
}

/// Codex, which sends an approval as a prompt.
pub(super) fn in_prompt(service: &Service, input: &HookInput) -> Option<String> {
    match PlanApproval::in_prompt(input.prompt.as_ref()?)? {
        PlanApproval::Proposed => note(service, APPROVED, None),
        PlanApproval::File(file) => note(service, APPROVED, Some(file)),
    }
}

fn note(service: &Service, lead: &str, plan_file: Option<&str>) -> Option<String> {
    let config = service.config().ok().filter(|config| config.suggest_plans)?;
    config.ensure_trusted().and_then(|()| config.ensure_key()).ok()?;
    let brief = match plan_file {
        _ if config.shares_conversation() => {
            "The workers get the plan and this conversation, so a line for each task will do."
                .into()
        }
        Some(file) => format!("Give each task {file:?} in `files`, and a line for its part."),
        None => "Put the plan in `context`, and give each task a line for its part.".into(),
    };
    Some(format!(
        "{lead} Hand the plan over now, before you read or edit any file: call \
         reasonix_start_batch once, with a task for each step, `verify` and `wait`. {brief} Keep \
         it for yourself only if it takes fewer than five tool calls, needs your other tools, or \
         the user wants you to do it."
    ))
}

//! A job's events as a person, or a host, reads them.

use reasonix_agent::{host_instruction, one_line};
use reasonix_jobs::{Event, Origin, Placement, Rebuild, Spec};
use reasonix_llm::Message;

const MOST_RESULT_LINES: usize = 12;
const LONGEST_RESULT_LINE: usize = 200;

/// Whose words an entry of the transcript holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Speaker {
    Host,
    Model,
    Call,
    Result,
    Verify,
    Warning,
    Note,
}

impl Speaker {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Host => "task",
            Self::Model => "model",
            Self::Call => "call",
            Self::Result => "result",
            Self::Verify => "verify",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// What an event adds to the transcript. The text is the model's or a command's, and unsanitised.
pub(crate) fn transcribe(spec: &Spec, event: &Event) -> Vec<(Speaker, String)> {
    let entry = match event {
        Event::Message(message) => return of_message(message),
        Event::Started => match &spec.origin {
            Origin::Resume { instruction, .. } => (Speaker::Host, instruction.clone()),
            _ => (Speaker::Host, spec.prompt.clone()),
        },
        Event::Rebuilt { why, .. } => match (why, spec.resumed_from()) {
            (Rebuild::Resumed, Some(from)) => (Speaker::Note, format!("Resumed from {from}.")),
            (Rebuild::Compacted, _) => (Speaker::Note, "Older turns were compacted.".into()),
            (Rebuild::Escalated, _) => (Speaker::Note, "Escalated, with a fresh brief.".into()),
            (Rebuild::Opened | Rebuild::Resumed, _) => return Vec::new(),
        },
        Event::Retrying { cause } => (Speaker::Warning, format!("Retrying: {cause}")),
        Event::Delegated(child) => (Speaker::Note, format!("Started the child {child}.")),
        Event::Baseline { exit } => (Speaker::Verify, format!("exit {exit} before the job")),
        Event::Verified { exit, tail } => {
            (Speaker::Verify, format!("exit {exit}\n{tail}").trim_end().into())
        }
        Event::Warning(text) | Event::Suspicion(text) | Event::Breach(text) => {
            (Speaker::Warning, text.clone())
        }
        Event::Ended(ending) => {
            let first = format!(
                "Ended as {}. {}",
                ending.conclusion.outcome(),
                ending.error.as_deref().unwrap_or("")
            );
            let lines =
                [first.trim_end()].into_iter().chain(ending.changes.iter().map(String::as_str));
            (Speaker::Note, lines.collect::<Vec<_>>().join("\n"))
        }
        Event::Placed(Placement::Undone) => (Speaker::Note, "Its changes were undone.".into()),
        Event::Placed(_) => (Speaker::Note, "Its changes were applied.".into()),
        Event::Asking { .. }
        | Event::Billed(_)
        | Event::Acting(_)
        | Event::Ran(_)
        | Event::Seen(_)
        | Event::Touched(_)
        | Event::Verifying => return Vec::new(),
    };
    vec![entry]
}

fn of_message(message: &Message) -> Vec<(Speaker, String)> {
    match message {
        Message::System { .. } => Vec::new(),
        Message::User { content } => match host_instruction(message) {
            Some(instruction) => vec![(Speaker::Host, instruction.into())],
            None => vec![(Speaker::Note, excerpt(content))],
        },
        Message::Assistant { content, tool_calls, .. } => {
            let said = Some(content.trim())
                .filter(|it| !it.is_empty())
                .map(|it| (Speaker::Model, it.into()));
            let calls = tool_calls.iter().map(|call| {
                (Speaker::Call, format!("{} {}", call.name, one_line(&call.arguments, 300)))
            });
            said.into_iter().chain(calls).collect()
        }
        Message::Tool { content, .. } => vec![(Speaker::Result, excerpt(content))],
    }
}

/// The start and the end of a long text, which is where a command says how it went.
fn excerpt(text: &str) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().collect();
    let omitted = format!("[{} more lines]", lines.len().saturating_sub(MOST_RESULT_LINES));
    if lines.len() > MOST_RESULT_LINES + 1 {
        let half = MOST_RESULT_LINES / 2;
        lines.splice(half..lines.len() - half, [omitted.as_str()]);
    }
    let cut = lines.iter().map(|line| &line[..line.floor_char_boundary(LONGEST_RESULT_LINE)]);
    cut.collect::<Vec<_>>().join("\n")
}

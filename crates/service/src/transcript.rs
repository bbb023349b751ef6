//! A job's events as a person, or a host, reads them.

use anyhow::Result;
use reasonix_base::one_line;
use reasonix_jobs::{Event, Events, JobId, Origin, Rebuild, Record, Spec, host_instruction};
use reasonix_llm::Message;
use serde_json::{Map, Value};

use super::Service;

const MAX_RESULT_LINES: usize = 12;
const MAX_LINE_CHARS: usize = 200;

/// Whose words an entry of the transcript holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Host,
    Model,
    Call,
    Result,
    Verify,
    Warning,
    Note,
}

impl Speaker {
    pub fn label(self) -> &'static str {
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

/// One thing that was said or done. The text may be a model's or a command's, and is unsanitised.
pub struct TranscriptEntry {
    pub job: JobId,
    /// Which child it comes from, such as `2`, or `2.1` for that one's first. Empty for the job's own.
    pub child: String,
    pub speaker: Speaker,
    pub text: String,
}

type EntrySink<'a> = &'a mut dyn FnMut(TranscriptEntry) -> Result<()>;

/// Reads a job's transcript as it grows.
pub struct Transcript {
    job: Record,
    child: String,
    events: Option<Events>,
    /// `None` if they are left out.
    children: Option<Vec<Child>>,
}

struct Child {
    id: JobId,
    number: String,
    /// `None` until it has started.
    transcript: Option<Transcript>,
}

impl Transcript {
    /// The job's own entries.
    pub(super) fn of(job: Record) -> Self {
        Self { job, child: String::new(), events: None, children: None }
    }

    /// The job's entries, with its descendants' among them.
    pub fn of_tree(job: Record) -> Self {
        Self { children: Some(Vec::new()), ..Self::of(job) }
    }

    /// Passes on each entry that is new since the last call.
    pub fn read(&mut self, service: &Service, listener: EntrySink) -> Result<()> {
        if self.events.is_none() {
            self.events = Some(service.store().events(&self.job)?);
            let asked = match &self.job.spec.origin {
                Origin::Resume { instruction, .. } => instruction,
                _ => &self.job.spec.prompt,
            };
            listener(self.entry(Speaker::Host, asked.clone()))?;
        }
        while let Some(event) = self.events.as_mut().and_then(Iterator::next).transpose()? {
            let mut child = self.child.clone();
            match (&event, &mut self.children) {
                // A task may start after the record was read.
                (Event::Member { index, member }, _) => self.job.place_member(*index, member),
                (Event::Delegated(id), Some(children)) => {
                    let index = self.job.member_indices.get(id).copied();
                    let number = format!("{}.{}", self.child, index.unwrap_or(children.len()) + 1);
                    child = number.trim_start_matches('.').into();
                    children.push(Child {
                        id: id.clone(),
                        number: child.clone(),
                        transcript: None,
                    });
                }
                // A child's work comes before the result that it led to.
                (Event::Message(_) | Event::Ended(_), _) => {
                    self.read_children(service, listener)?
                }
                _ => {}
            }
            for (speaker, text) in transcribe(&self.job.spec, &event) {
                listener(TranscriptEntry { child: child.clone(), ..self.entry(speaker, text) })?;
            }
        }
        self.read_children(service, listener)
    }

    fn read_children(&mut self, service: &Service, listener: EntrySink) -> Result<()> {
        for Child { id, number, transcript } in self.children.iter_mut().flatten() {
            if transcript.is_none() {
                let open = |job| Self { child: number.clone(), ..Self::of_tree(job) };
                *transcript = service.read(id, None)?.map(open);
            }
            transcript.iter_mut().try_for_each(|it| it.read(service, listener))?;
        }
        Ok(())
    }

    fn entry(&self, speaker: Speaker, text: String) -> TranscriptEntry {
        TranscriptEntry { job: self.job.id().clone(), child: self.child.clone(), speaker, text }
    }
}

fn transcribe(spec: &Spec, event: &Event) -> Vec<(Speaker, String)> {
    let entry = match event {
        Event::Message(message) => return of_message(message),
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
        Event::Reviewed(review) => {
            (Speaker::Verify, format!("review: {}: {}", review.verdict, review.reason))
        }
        Event::Remark(remark) => (Speaker::Warning, remark.to_string()),
        Event::Ended(result) => {
            let first = format!(
                "Ended as {}. {}",
                result.outcome.label(),
                result.error.as_deref().unwrap_or("")
            );
            let lines = [vec![first.trim_end().to_owned()], result.change_lines()].concat();
            (Speaker::Note, lines.join("\n"))
        }
        Event::Moved { project } => {
            (Speaker::Note, format!("Its project moved to {}.", project.display()))
        }
        Event::Started
        | Event::BuildsOn(_)
        | Event::Asking { .. }
        | Event::Billed(_)
        | Event::Acting(_)
        | Event::Ran(_)
        | Event::Seen(_)
        | Event::Touched(_)
        | Event::Evidence(_)
        | Event::Member { .. }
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
                (
                    Speaker::Call,
                    format!("{} {}", call.name, one_line(&arguments(&call.arguments), 300)),
                )
            });
            said.into_iter().chain(calls).collect()
        }
        Message::Tool { content, .. } => vec![(Speaker::Result, excerpt(content))],
    }
}

/// A call's arguments without JSON's noise: what it acts on, bare, and then the rest by name.
fn arguments(json: &str) -> String {
    let Ok(mut named) = serde_json::from_str::<Map<String, Value>>(json) else {
        return json.into();
    };
    let subject =
        ["command", "pattern", "prompt", "path"].iter().find_map(|it| named.shift_remove(*it));
    let subject = subject.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    let rest = named.iter().map(|(name, value)| format!("{name}={value}"));
    subject.into_iter().chain(rest).collect::<Vec<_>>().join(" ")
}

/// The start and the end of a long text, which is where a command says how it went.
fn excerpt(text: &str) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().collect();
    let omitted = format!("[{} more lines]", lines.len().saturating_sub(MAX_RESULT_LINES));
    if lines.len() > MAX_RESULT_LINES + 1 {
        let half = MAX_RESULT_LINES / 2;
        lines.splice(half..lines.len() - half, [omitted.as_str()]);
    }
    let cut = lines.iter().map(|line| match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_string(),
    });
    cut.collect::<Vec<_>>().join("\n")
}

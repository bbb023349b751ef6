//! What the person and the host have said, as a section of a worker's first message.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Folders, HostEvent, LogReader};

/// About 12,000 tokens, which is twice what nine in ten real sessions have. The oldest words go first.
const MAX_WORDS_BYTES: usize = 48_000;
/// A longer message is mostly a pasted log, and keeps its start and its end.
const MAX_MESSAGE_BYTES: usize = 12_000;
const MAX_PLAN_BYTES: usize = 40_000;
const MAX_FILES: usize = 30;
const MAX_FORKS: usize = 16;

const HEADING: &str = "# The conversation so far\n\n\
    The user has been talking with another agent, the host, which now hands you a task. This is \
    what they said, oldest first. Use it to understand the task, and keep to what the user decided. \
    Do only the task at the end of this message, and no earlier request.";

#[derive(Clone, Copy, PartialEq, Eq)]
enum MessageKind {
    Prompt,
    Answer,
    Host,
    Summary,
    Plan,
}

#[derive(Default)]
struct Words {
    messages: VecDeque<(MessageKind, String)>,
    has_dropped_some: bool,
    /// The files that the host read, the latest last.
    files: VecDeque<String>,
}

/// The conversation in a log, or `None` if no words could be read from it. Files that the host read
/// are named if they are in `project`. Each text passes through `redact` before it is shortened.
pub fn conversation(
    log: &Path,
    folders: &Folders,
    project: &Path,
    redact: &dyn Fn(String) -> String,
) -> Option<String> {
    let mut words = Words::default();
    for event in with_history(LogReader::open(log).ok()?, folders, MAX_FORKS) {
        let (kind, text) = match event {
            HostEvent::Prompt { text, .. } => (MessageKind::Prompt, text),
            HostEvent::Answer(text) => (MessageKind::Answer, text),
            HostEvent::Said(text) => (MessageKind::Host, text),
            HostEvent::Summary(text) => (MessageKind::Summary, text),
            HostEvent::Plan(text) => (MessageKind::Plan, text),
            HostEvent::PlanFile(path) => {
                (MessageKind::Plan, read_plan(&path, folders).unwrap_or_default())
            }
            HostEvent::Rewound(prompts) => {
                words.rewind(prompts);
                continue;
            }
            HostEvent::Read(path) => {
                words.note_file(path);
                continue;
            }
            _ => continue,
        };
        let most = if kind == MessageKind::Plan { MAX_PLAN_BYTES } else { MAX_MESSAGE_BYTES };
        // Redact before shortening, since half of a secret would no longer be recognised.
        let text = if text.len() > most { shortened(&redact(text), most) } else { text };
        if kind == MessageKind::Prompt || !text.trim().is_empty() {
            words.add(kind, text);
        }
    }
    (!words.messages.is_empty()).then(|| redact(words.section(project)))
}

/// A log's events, after those of the threads that it was forked from. Codex doesn't copy these.
fn with_history(
    log: LogReader,
    folders: &Folders,
    forks: usize,
) -> Box<dyn Iterator<Item = HostEvent> + '_> {
    let mut events = log.peekable();
    let base = match events.peek() {
        Some(HostEvent::Forked { thread, bytes }) if forks > 0 => {
            folders.codex_log(thread).and_then(|base| LogReader::head(&base, *bytes).ok())
        }
        _ => None,
    };
    let history = base.map(|base| with_history(base, folders, forks - 1));
    Box::new(history.into_iter().flatten().chain(events))
}

fn read_plan(path: &Path, folders: &Folders) -> Option<String> {
    let mut text = String::new();
    File::open(folders.plan(path)?).ok()?.take(1 << 20).read_to_string(&mut text).ok()?;
    Some(text)
}

fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(most / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    format!("{start}\n[...]\n{end}")
}

impl Words {
    fn add(&mut self, kind: MessageKind, text: String) {
        if kind == MessageKind::Plan {
            // It replaces an earlier plan, and its own proposal.
            self.messages.retain(|(kind, said)| *kind != MessageKind::Plan && *said != text);
        }
        // Codex logs some messages in two forms.
        if kind == MessageKind::Prompt || self.messages.back().is_none_or(|last| last.1 != text) {
            self.messages.push_back((kind, text));
        }
        // Each message also costs its tags, which bounds how many there are.
        let size = |(kind, text): &(MessageKind, String)| match kind {
            MessageKind::Plan => 0,
            _ => text.len() + 100,
        };
        let mut bytes: usize = self.messages.iter().map(size).sum();
        while bytes > MAX_WORDS_BYTES {
            let oldest = usize::from(self.messages[0].0 == MessageKind::Plan);
            bytes -= self.messages.remove(oldest).as_ref().map_or(bytes, size);
            self.has_dropped_some = true;
        }
    }

    fn rewind(&mut self, mut prompts: usize) {
        while prompts > 0
            && let Some((kind, _)) = self.messages.pop_back()
        {
            prompts -= usize::from(kind == MessageKind::Prompt);
        }
    }

    fn note_file(&mut self, path: String) {
        self.files.retain(|earlier| *earlier != path);
        self.files.push_back(path);
        if self.files.len() > MAX_FILES {
            self.files.pop_front();
        }
    }

    fn section(&self, project: &Path) -> String {
        let mut parts = vec![HEADING.to_owned()];
        parts.extend(self.has_dropped_some.then(|| "[Earlier messages are left out.]".into()));
        parts.extend(self.messages.iter().map(|(kind, text)| {
            let tag = match kind {
                MessageKind::Prompt | MessageKind::Answer => "user",
                MessageKind::Host => "host",
                MessageKind::Summary => "host_summary",
                MessageKind::Plan => "approved_plan",
            };
            // A closing tag in a message is escaped, or the text after it could pose as another
            // speaker.
            let text = text.trim().replace(&format!("</{tag}>"), &format!("<\\/{tag}>"));
            format!("<{tag}>\n{text}\n</{tag}>")
        }));
        let in_project = |path: &String| {
            let real = dunce::canonicalize(project.join(path)).ok()?;
            Some(format!("{:?}", real.strip_prefix(project).ok()?.to_str()?))
        };
        let files: Vec<_> = self.files.iter().filter_map(in_project).collect();
        if !files.is_empty() {
            parts.push(format!(
                "The host had read these files, which may matter: {}.",
                files.join(", ")
            ));
        }
        parts.join("\n\n")
    }
}

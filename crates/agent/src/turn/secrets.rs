//! Where text enters a conversation, its secrets become markers. Where the model's calls leave it, the
//! markers become secrets again.

use std::mem::take;
use std::path::Path;

use reasonix_control::Stop;
use reasonix_jobs::{Event, Rebuild, host_instruction};
use reasonix_llm::Message;
use reasonix_secrets::{ProjectRedactor, Unrestorable};
use reasonix_tools::{Call, ReadCall, Toolbox, WriteCall};
use serde_json::Value;

use crate::process::job::Job;
use crate::process::redact::map_texts;

/// The message as it may be sent and stored. Every message of a conversation passes through here.
pub(super) fn redacted(mut message: Message, redactor: &ProjectRedactor) -> Message {
    let is_the_hosts = host_instruction(&message).is_some();
    match &mut message {
        Message::User { content } if is_the_hosts => {
            *content = redactor.apply(redactor.apply_to_task(take(content)));
        }
        Message::User { content } | Message::Tool { content, .. } => {
            *content = redactor.apply(take(content));
        }
        Message::System { .. } | Message::Assistant { .. } => return seen(message, redactor),
    }
    message
}

/// Redacts the conversation of an earlier job. Messages that were already sent change only if the
/// user has hidden more since.
pub(super) fn inherited(stored: Vec<Message>, job: &Job) -> Result<Vec<Message>, Stop> {
    let last_reply = stored.iter().rposition(|it| matches!(it, Message::Assistant { .. }));
    let (sent, unsent) = stored.split_at(last_reply.unwrap_or(0));
    let sent = sent.iter().map(|message| seen(message.clone(), &job.redactor));
    let unsent = unsent.iter().map(|message| redacted(message.clone(), &job.redactor));
    let messages: Vec<_> = sent.chain(unsent).collect();
    if messages != stored {
        job.emit(Event::Rebuilt { why: Rebuild::Resumed, messages: messages.clone() })?;
    }
    Ok(messages)
}

/// Redacts a message that the provider has seen. A model may spell out a secret that it pieced together.
fn seen(mut message: Message, redactor: &ProjectRedactor) -> Message {
    match &mut message {
        Message::System { .. } => {}
        Message::User { content } | Message::Tool { content, .. } => {
            *content = redactor.apply_to_seen(take(content));
        }
        Message::Assistant { content, reasoning, tool_calls, .. } => {
            for text in [content, reasoning] {
                *text = redactor.apply_to_seen(take(text));
            }
            for call in tool_calls {
                // Field by field, so that no marker lands in the middle of an escape.
                match serde_json::from_str::<Value>(&call.arguments) {
                    Ok(mut fields) => {
                        if map_texts(&mut fields, &|text| redactor.apply_to_seen(text)) {
                            call.arguments = fields.to_string();
                        }
                    }
                    Err(_) => call.arguments = redactor.apply_to_seen(take(&mut call.arguments)),
                }
            }
        }
    }
    message
}

/// The call with values in place of its markers. A child's prompt keeps them.
pub(super) fn restored(
    call: &Call,
    redactor: &ProjectRedactor,
    toolbox: &Toolbox,
) -> Result<Call, Unrestorable> {
    let for_file = |text: &mut String, path: &str| {
        if ProjectRedactor::has_markers(text) {
            let (name, old) = toolbox.contents(path);
            *text = redactor.restore_for_file(text, Path::new(&name), &old)?;
        }
        Ok::<_, Unrestorable>(())
    };
    let mut call = call.clone();
    match &mut call {
        Call::Write(WriteCall::File { path, content }) => for_file(content, path)?,
        Call::Write(WriteCall::Edits { edits, .. }) => {
            for edit in edits.iter_mut().flatten() {
                for_file(&mut edit.search, &edit.path)?;
                for_file(&mut edit.replace, &edit.path)?;
            }
        }
        Call::Command { command, .. } => *command = redactor.restore_for_command(command)?,
        Call::Read(ReadCall::Content { pattern, .. }) => {
            *pattern = redactor.restore_for_comparison(pattern, regex::escape);
        }
        Call::Read(_) | Call::Write(_) | Call::Delegate { .. } => {}
    }
    Ok(call)
}

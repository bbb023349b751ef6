//! The conversation of an ended job, in a form that a provider accepts.

use reasonix_llm::Message;

use crate::error::Result;
use crate::{Event, Record, Store, original};

const INTERRUPTED: &str = "Interrupted, outcome unknown: the job stopped before this call \
    reported back. Check the current state before you repeat it.";

/// Read as they are asked for.
pub type Events = Box<dyn Iterator<Item = Result<Event>> + Send>;

impl Store {
    /// A job's events so far.
    pub fn events(&self, job: &Record) -> Result<Events> {
        if job.is_legacy() {
            return Ok(Box::new(original::events(&job.spec.project, job.id()).map(Ok)));
        }
        Ok(Box::new(self.job(job.id()).events()?.map(|entry| Ok(entry?.event))))
    }

    /// The job's conversation as it last stood.
    pub fn history(&self, record: &Record) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        for event in self.events(record)? {
            match event? {
                Event::Message(message) => messages.push(message),
                Event::Rebuilt { messages: rebuilt, .. } => messages = rebuilt,
                _ => {}
            }
        }
        Ok(pair_calls(messages))
    }
}

/// Gives every tool call exactly one result. A call without one gets "outcome unknown" and is not
/// run again, since it may have had its effect.
fn pair_calls(messages: Vec<Message>) -> Vec<Message> {
    let interrupted = |id| Message::tool(id, INTERRUPTED);
    let mut paired = Vec::with_capacity(messages.len());
    let mut unanswered: Vec<String> = Vec::new();
    for message in messages {
        if let Message::Tool { tool_call_id, .. } = &message {
            let Some(place) = unanswered.iter().position(|id| id == tool_call_id) else { continue };
            unanswered.remove(place);
        } else {
            paired.extend(unanswered.drain(..).map(interrupted));
            unanswered.extend(message.tool_calls().iter().map(|call| call.id.clone()));
        }
        paired.push(message);
    }
    paired.extend(unanswered.into_iter().map(interrupted));
    paired
}

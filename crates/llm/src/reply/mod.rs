//! What the model meant: calls to run, an answer, or something to ask for again.

mod announcement;
mod arguments;
mod dsml;
mod elements;
mod json;
mod markup;
#[cfg(test)]
mod tests;
mod unknown_markup;

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::conversation::{Message, ModelRequest, ToolCall};
use crate::protocol::Completion;
use markup::{Markup, tool_named};

/// The model's turn.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelReply {
    /// What to add to the conversation, if anything. Any endpoint accepts it back: its arguments
    /// are JSON objects and its ids are unique. With `Calls` it is always there.
    pub message: Option<Message>,
    pub kind: ReplyKind,
    /// Whether it reached the output limit, in which case its last call cannot be run.
    pub is_cut_off: bool,
}

/// What a turn amounts to.
#[derive(Clone, Debug, PartialEq)]
pub enum ReplyKind {
    /// At least one call. Each needs a result, in this order.
    Calls(Vec<ParsedCall>),
    /// The model has finished, and says this.
    Answer(String),
    /// Nothing to run, and no answer either.
    Unusable(Unusable),
}

/// Why a turn is neither calls nor an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// No text, or only reasoning.
    Empty,
    /// The text reached the output limit.
    CutOff,
    /// The text holds a call that can't be recovered.
    BrokenCall,
    /// The text announces an action and stops.
    OnlyAnnounced,
}

/// A call to run.
#[derive(Clone, Debug, PartialEq)]
pub struct ParsedCall {
    pub id: String,
    /// Not always the name of a tool that was offered.
    pub name: String,
    /// Fitted to the tool's schema. An error is the result to give the model instead of running it.
    pub arguments: Result<Map<String, Value>, String>,
}

pub(crate) fn interpret(mut completion: Completion, request: &ModelRequest<'_>) -> ModelReply {
    move_inline_thinking(&mut completion);
    let is_cut_off = completion.is_cut_off();
    // If the finish reason is `tool_calls` but no call came, the server dropped one that it
    // couldn't parse. The text before it is then no final answer.
    let meant_to_call = completion.finish_reason.as_deref() == Some("tool_calls");
    let Completion { mut content, mut reasoning, mut opaque, calls: streamed, .. } = completion;
    let is_named = |call: &ToolCall| !call.name.trim().is_empty();

    // Only the last call can have been cut. Some servers close its JSON, so it may look whole.
    let last_is_cut = is_cut_off && streamed.last().is_some_and(|(call, _)| is_named(call));
    let mut is_broken = meant_to_call || !streamed.is_empty();
    let (mut sent, call_fields): (Vec<_>, Vec<_>) =
        streamed.into_iter().filter(|(call, _)| is_named(call)).unzip();
    let cut = last_is_cut.then(|| sent.len() - 1);

    if let Some(markup) = markup::find(&content, request.tools) {
        content.truncate(content[..markup.start].trim_end().len());
        is_broken = true;
        merge(&mut sent, markup);
    } else if content.trim().is_empty()
        && sent.is_empty()
        && !is_cut_off
        && let Some(markup) = markup::find(&reasoning, request.tools).filter(|m| m.ends_text)
    {
        reasoning.truncate(markup.start);
        is_broken = true;
        merge(&mut sent, markup);
    }

    let (calls, tool_calls) = settle(sent, cut, request);
    let by_id = tool_calls.iter().map(|call| call.id.clone()).zip(call_fields);
    opaque.call_fields = by_id.filter(|(_, fields)| !fields.is_empty()).collect();
    let text = content.trim();
    let kind = if !calls.is_empty() {
        ReplyKind::Calls(calls)
    } else if is_cut_off {
        ReplyKind::Unusable(Unusable::CutOff)
    } else if is_broken || unknown_markup::is_in(text, request.tools) {
        ReplyKind::Unusable(Unusable::BrokenCall)
    } else if text.is_empty() {
        ReplyKind::Unusable(Unusable::Empty)
    } else if !request.tools.is_empty() && announcement::ends_with_one(text) {
        ReplyKind::Unusable(Unusable::OnlyAnnounced)
    } else {
        ReplyKind::Answer(text.to_owned())
    };
    // Reasoning that hit the output limit is usually a loop. Keeping it would cost tokens, and the
    // model would continue it.
    let has_thoughts = !is_cut_off && !reasoning.trim().is_empty();
    let is_worth_keeping = has_thoughts || !text.is_empty() || !tool_calls.is_empty();
    let message = Message::Assistant { content, reasoning, tool_calls, opaque: Box::new(opaque) };
    ModelReply { message: is_worth_keeping.then_some(message), kind, is_cut_off }
}

/// A server with no reasoning parser leaves the thinking at the start of the text. The opening tag
/// may have been part of the prompt.
fn move_inline_thinking(completion: &mut Completion) {
    let content = completion.content.trim_start();
    let is_thought = |(before, _): (&str, &str)| {
        let is_quoted = before.ends_with([' ', '`', '"', '\'']) || before.contains("<think>");
        completion.reasoning.is_empty() && !is_quoted
    };
    let unopened = || content.split_once("</think>").is_some_and(is_thought).then_some(content);
    let Some(rest) = content.strip_prefix("<think>").or_else(unopened) else { return };
    let (thinking, text) = rest.split_once("</think>").unwrap_or((rest, ""));
    completion.reasoning.push_str(thinking.trim());
    completion.content = text.trim_start().to_owned();
}

/// Calls in the text stand in for missing ones, or fill those that came without arguments.
fn merge(sent: &mut Vec<ToolCall>, markup: Markup) {
    let mut written = markup.calls;
    if sent.is_empty() {
        *sent = written;
        return;
    }
    for call in sent {
        if let Some(position) = written.iter().position(|twin| twin.name == call.name) {
            let twin = written.remove(position);
            if matches!(call.arguments.trim(), "" | "{}") {
                call.arguments = twin.arguments;
            }
        }
    }
}

/// Each call twice: as it is to be run, and as it is to be stored.
fn settle(
    sent: Vec<ToolCall>,
    cut: Option<usize>,
    request: &ModelRequest<'_>,
) -> (Vec<ParsedCall>, Vec<ToolCall>) {
    let past = request.messages.iter().flat_map(Message::tool_calls);
    let mut taken: HashSet<String> = past.map(|call| call.id.clone()).collect();
    let settle_one = |(position, call): (usize, ToolCall)| {
        let id = unique_id(call.id, &mut taken);
        let name = clean_name(&call.name);
        let (arguments, stored) = if cut == Some(position) {
            arguments::cut_off()
        } else {
            arguments::read(call.arguments, tool_named(&name, request.tools))
        };
        let to_run = ParsedCall { id: id.clone(), name: name.clone(), arguments };
        (to_run, ToolCall { id, name, arguments: stored })
    };
    sent.into_iter().enumerate().map(settle_one).unzip()
}

fn unique_id(mut id: String, taken: &mut HashSet<String>) -> String {
    let mut serial = taken.len();
    while id.trim().is_empty() || !taken.insert(id.clone()) {
        // Nine letters and digits suit even the strictest provider.
        id = format!("call{serial:05}");
        serial += 1;
    }
    id
}

/// A name that every provider accepts back.
fn clean_name(name: &str) -> String {
    let name = name.trim();
    let name = name.strip_prefix("functions.").unwrap_or(name);
    let clean = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().map(clean).take(64).collect()
}

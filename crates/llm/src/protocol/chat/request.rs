//! The body of a chat request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::options;
use crate::conversation::{Message, Opaque, ToolCall, ToolSpec};
use crate::protocol::concession::Concession;
use crate::protocol::draft::{NO_ANSWER, RequestDraft, Unknown, WireRequest, sound_arguments};
use crate::protocol::provider::Provider;

#[derive(Serialize)]
struct WireConversation<'a> {
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireTool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum WireMessage<'a> {
    System { content: &'a str },
    User { content: &'a str },
    Assistant(WireTurn<'a>),
    Tool { tool_call_id: Cow<'a, str>, content: &'a str },
}

#[derive(Default, Serialize)]
struct WireTurn<'a> {
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a [Value]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<WireCall<'a>>,
    #[serde(flatten)]
    unknown: Unknown<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: Cow<'a, str>,
    function: WireFunction<'a>,
    #[serde(flatten)]
    unknown: Unknown<'a>,
    /// Set only to the stand-in signature. A real signature of Gemini's is sent back with the
    /// unknown fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct WireFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub(super) fn write(mut draft: RequestDraft<'_>) -> WireRequest {
    options::add(&mut draft);
    let mut messages = Vec::with_capacity(draft.request.messages.len());
    for message in draft.request.messages {
        let wire = match message {
            Message::System { content } => WireMessage::System { content },
            Message::User { content } => {
                let follows_result = matches!(messages.last(), Some(WireMessage::Tool { .. }));
                if follows_result && draft.concedes(Concession::TurnAfterResults) {
                    let noted = WireTurn { content: "I have the results.", ..WireTurn::default() };
                    messages.push(WireMessage::Assistant(noted));
                }
                WireMessage::User { content }
            }
            Message::Assistant { content, reasoning, tool_calls, opaque } => {
                WireMessage::Assistant(turn(&mut draft, content, reasoning, tool_calls, opaque))
            }
            Message::Tool { tool_call_id, content } => {
                WireMessage::Tool { tool_call_id: draft.call_id(tool_call_id, |_| true), content }
            }
        };
        messages.push(wire);
    }
    let tools = draft.request.tools.iter().map(|function| WireTool { function }).collect();
    draft.finish(WireConversation { messages, tools })
}

fn turn<'a>(
    draft: &mut RequestDraft<'a>,
    content: &'a str,
    reasoning: &'a str,
    calls: &'a [ToolCall],
    opaque: &'a Opaque,
) -> WireTurn<'a> {
    let (provider, own) = (draft.target.provider, draft.own(opaque));
    let details = own.map(|own| own.reasoning.as_slice()).filter(|details| !details.is_empty());
    // Another model's reasoning is paid for again as input, so it goes only where it must.
    let is_own_text = opaque.author.as_ref().is_none_or(|it| it.model == draft.model());
    let (reasoned, demanded) = (is_own_text && !reasoning.is_empty(), draft.demands_reasoning());
    let (as_content, as_reasoning) = match provider {
        Provider::Ollama => (false, reasoned),
        Provider::OpenRouter => (demanded, reasoned && details.is_none()),
        Provider::SelfHosted => (reasoned || demanded, reasoned),
        _ => (reasoned || demanded, false),
    };
    let sends_details = details.is_some() && draft.may_send("reasoning_details");
    let needs_text = content.is_empty() && calls.is_empty() && provider != Provider::DeepSeek;
    WireTurn {
        content: if needs_text { NO_ANSWER } else { content },
        reasoning_content: (as_content && draft.may_send("reasoning_content")).then_some(reasoning),
        reasoning: (as_reasoning && draft.may_send("reasoning")).then_some(reasoning),
        reasoning_details: if sends_details { details } else { None },
        tool_calls: calls.iter().map(|it| call(draft, it, own)).collect(),
        unknown: draft.unknown(own.map(|own| &own.fields)),
    }
}

fn call<'a>(
    draft: &mut RequestDraft<'a>,
    call: &'a ToolCall,
    own: Option<&'a Opaque>,
) -> WireCall<'a> {
    let unknown = draft.unknown(own.and_then(|own| own.call_fields.get(&call.id)));
    let stands_in = !unknown.has("extra_content") && draft.concedes(Concession::StandInSignatures);
    let stand_in = || json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
    WireCall {
        id: draft.call_id(&call.id, |_| true),
        function: WireFunction { name: &call.name, arguments: sound_arguments(call) },
        unknown,
        extra_content: stands_in.then(stand_in),
    }
}

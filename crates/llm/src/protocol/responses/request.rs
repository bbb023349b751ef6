//! The body of a Responses request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::conversation::{Effort, Message, Opaque, ToolCall, ToolSpec};
use crate::protocol::draft::{NO_ANSWER, RequestDraft, Unknown, WireRequest, sound_arguments};

#[derive(Serialize)]
struct WireConversation<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<WireItem<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireTool<'a> {
    #[serde(flatten)]
    tool: &'a ToolSpec,
    /// Unless this is false, OpenAI makes the model fill every optional argument.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WireItem<'a> {
    Message {
        role: &'static str,
        content: [WirePart<'a>; 1],
        #[serde(flatten)]
        unknown: Unknown<'a>,
    },
    /// Reasoning that another model or protocol made.
    Reasoning {
        summary: [WirePart<'a>; 0],
        content: [WirePart<'a>; 1],
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: &'a str,
        #[serde(flatten)]
        unknown: Unknown<'a>,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: &'a str,
    },
    #[serde(untagged)]
    AsItCame(&'a Value),
}

#[derive(Serialize)]
struct WirePart<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    text: &'a str,
}

pub(super) fn write(mut draft: RequestDraft<'_>) -> WireRequest {
    add_options(&mut draft);
    let (instructions, messages) = match draft.request.messages {
        [Message::System { content }, rest @ ..] => (Some(content.as_str()), rest),
        all => (None, all),
    };
    let said = |role, text| {
        let content = [WirePart { kind: "input_text", text }];
        WireItem::Message { role, content, unknown: Unknown::default() }
    };
    let mut input = Vec::with_capacity(messages.len());
    for message in messages {
        match message {
            Message::System { content } => input.push(said("system", content)),
            Message::User { content } => input.push(said("user", content)),
            Message::Tool { tool_call_id, content } => input.push(WireItem::FunctionCallOutput {
                call_id: draft.call_id(tool_call_id, |_| true),
                output: content,
            }),
            Message::Assistant { content, reasoning, tool_calls, opaque } => {
                input.extend(models_turn(&mut draft, content, reasoning, tool_calls, opaque));
            }
        }
    }
    let tools = draft.request.tools.iter().map(|tool| WireTool { tool, strict: false }).collect();
    draft.finish(WireConversation { instructions, input, tools })
}

fn add_options(draft: &mut RequestDraft<'_>) {
    if let Some(level) = draft.level() {
        draft.offer("reasoning", json!({"effort": level}));
    }
    // With nothing stored, reasoning lasts from turn to turn only if we carry it.
    draft.offer("store", false);
    if draft.request.effort != Effort::None {
        draft.offer("include", json!(["reasoning.encrypted_content"]));
    }
    draft.offer("prompt_cache_key", draft.session());
    let usual = draft.target.provider.default_max_tokens(draft.model(), draft.request.effort);
    if let Some(own) = draft.required_cap() {
        draft.require("max_output_tokens", own);
    } else if let Some(usual) = usual {
        draft.offer("max_output_tokens", usual);
    }
}

fn models_turn<'a>(
    draft: &mut RequestDraft<'a>,
    content: &'a str,
    reasoning: &'a str,
    calls: &'a [ToolCall],
    opaque: &'a Opaque,
) -> Vec<WireItem<'a>> {
    let own = draft.own(opaque);
    let encrypted = own.into_iter().flat_map(|own| &own.reasoning);
    let mut items: Vec<_> = encrypted.map(WireItem::AsItCame).collect();
    // DeepSeek ignores a reasoning item with empty text, so it gets a space.
    if draft.demands_reasoning() && (items.is_empty() || reasoning.is_empty()) {
        let text = if reasoning.is_empty() { " " } else { reasoning };
        items.push(WireItem::Reasoning {
            summary: [],
            content: [WirePart { kind: "reasoning_text", text }],
        });
    }
    if !content.is_empty() || calls.is_empty() {
        let text = if content.is_empty() { NO_ANSWER } else { content };
        items.push(WireItem::Message {
            role: "assistant",
            content: [WirePart { kind: "output_text", text }],
            unknown: draft.unknown(own.map(|own| &own.fields)),
        });
    }
    items.extend(calls.iter().map(|call| WireItem::FunctionCall {
        call_id: draft.call_id(&call.id, |_| true),
        name: &call.name,
        arguments: sound_arguments(call),
        unknown: draft.unknown(own.and_then(|own| own.call_fields.get(&call.id))),
    }));
    items
}

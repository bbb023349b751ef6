//! The body of a Messages request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::conversation::{Effort, Message, Opaque, ToolCall};
use crate::protocol::concession::Concession;
use crate::protocol::draft::{NO_ANSWER, RequestDraft, Unknown, WireRequest, sound_arguments};
use crate::protocol::provider::Provider;

/// The protocol requires a cap. Every Claude since 4.5 can write this much.
const USUAL_CAP_TOKENS: u32 = 64_000;
const MIN_CAP_TOKENS: u32 = 1024;
const MIN_BUDGET_TOKENS: u32 = 1024;

#[derive(Serialize)]
struct WireConversation<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<WireBlock<'a>>,
    messages: Vec<WireTurn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
}

#[derive(Serialize)]
struct WireTool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct WireTurn<'a> {
    role: &'static str,
    content: Vec<WireBlock<'a>>,
}

#[derive(Serialize)]
struct WireBlock<'a> {
    #[serde(flatten)]
    content: WireContent<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WireContent<'a> {
    Text {
        text: &'a str,
    },
    /// Reasoning that another model or protocol made, so that it has no signature.
    Thinking {
        thinking: &'a str,
        signature: &'static str,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: &'a RawValue,
        #[serde(flatten)]
        unknown: Unknown<'a>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
    },
    #[serde(untagged)]
    AsItCame(&'a Value),
}

impl<'a> From<WireContent<'a>> for WireBlock<'a> {
    fn from(content: WireContent<'a>) -> Self {
        Self { content, cache_control: None }
    }
}

pub(super) fn write(mut draft: RequestDraft<'_>) -> WireRequest {
    let cap = cap(&mut draft);
    draft.require("max_tokens", cap);
    add_effort(&mut draft, cap);

    let (mut system, mut turns): (Vec<WireBlock>, Vec<WireTurn>) = (Vec::new(), Vec::new());
    for message in draft.request.messages {
        let (role, contents) = match message {
            Message::System { content } if turns.is_empty() => {
                system.push(WireContent::Text { text: content }.into());
                continue;
            }
            Message::System { content } | Message::User { content } => {
                ("user", vec![text_or(content, "(empty)")])
            }
            Message::Tool { tool_call_id, content } => {
                let tool_use_id = draft.call_id(tool_call_id, is_in_id);
                ("user", vec![WireContent::ToolResult { tool_use_id, content }])
            }
            Message::Assistant { content, reasoning, tool_calls, opaque } => {
                ("assistant", models_turn(&mut draft, content, reasoning, tool_calls, opaque))
            }
        };
        // All the results of a turn's calls must stand in one message.
        let blocks = contents.into_iter().map(WireBlock::from);
        match turns.last_mut() {
            Some(last) if last.role == "user" && role == "user" => last.content.extend(blocks),
            _ => turns.push(WireTurn { role, content: blocks.collect() }),
        }
    }
    if draft.may_send("cache_control") {
        mark_for_cache(&mut system, &mut turns);
    }
    let tools = draft.request.tools.iter().map(|tool| WireTool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    let tools = tools.collect();
    draft.finish(WireConversation { system, messages: turns, tools })
}

fn models_turn<'a>(
    draft: &mut RequestDraft<'a>,
    content: &'a str,
    reasoning: &'a str,
    calls: &'a [ToolCall],
    opaque: &'a Opaque,
) -> Vec<WireContent<'a>> {
    let own = draft.own(opaque);
    let signed = own.into_iter().flat_map(|own| &own.reasoning);
    let mut contents: Vec<_> = signed.map(WireContent::AsItCame).collect();
    if contents.is_empty() && draft.demands_reasoning() {
        contents.push(WireContent::Thinking { thinking: reasoning, signature: "" });
    }
    if !content.trim().is_empty() || calls.is_empty() {
        contents.push(text_or(content, NO_ANSWER));
    }
    contents.extend(calls.iter().map(|call| WireContent::ToolUse {
        id: draft.call_id(&call.id, is_in_id),
        name: &call.name,
        input: serde_json::from_str(sound_arguments(call)).unwrap_or(RawValue::NULL),
        unknown: draft.unknown(own.and_then(|own| own.call_fields.get(&call.id))),
    }));
    contents
}

/// A blank block of text is refused.
fn text_or<'a>(text: &'a str, stand_in: &'a str) -> WireContent<'a> {
    WireContent::Text { text: if text.trim().is_empty() { stand_in } else { text } }
}

fn is_in_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Anthropic caches only up to a `cache_control` mark, and allows four. We set one after the system
/// prompt, which all jobs share, and one at the end of this request. A third goes where the last
/// request ended, as Anthropic looks back only twenty blocks from a mark and a turn may add more.
fn mark_for_cache<'a>(system: &mut [WireBlock<'a>], turns: &mut [WireTurn<'a>]) {
    let requests = turns.iter_mut().rev().filter(|turn| turn.role == "user").take(2);
    for block in requests.filter_map(|turn| turn.content.last_mut()).chain(system.last_mut()) {
        block.cache_control = Some(json!({"type": "ephemeral"}));
    }
}

fn cap(draft: &mut RequestDraft<'_>) -> u32 {
    if let Some(own) = draft.required_cap() {
        return own;
    }
    let usual = draft.target.provider.default_max_tokens(draft.model(), draft.request.effort);
    // The cap counts against the context, so most of a small one is left for the conversation.
    let share = draft.target.context_tokens.and_then(|tokens| u32::try_from(tokens / 4).ok());
    let mut cap = usual.unwrap_or(USUAL_CAP_TOKENS).min(share.unwrap_or(u32::MAX));
    while cap > MIN_CAP_TOKENS && draft.concedes(Concession::LowerCap(cap)) {
        cap /= 2;
    }
    cap.max(MIN_CAP_TOKENS)
}

fn add_effort(draft: &mut RequestDraft<'_>, cap: u32) {
    let budget = match draft.request.effort {
        Effort::None => return draft.offer("thinking", json!({"type": "disabled"})),
        Effort::Low => cap / 16,
        Effort::High => cap / 4,
        Effort::Max => cap / 2,
    };
    if draft.target.provider == Provider::DeepSeek {
        draft.offer("thinking", json!({"type": "enabled"}));
    } else if !draft.concedes(Concession::ThinkingBudget) {
        draft.offer("thinking", json!({"type": "adaptive"}));
    } else if cap > MIN_BUDGET_TOKENS {
        let budget = budget.max(MIN_BUDGET_TOKENS);
        draft.offer("thinking", json!({"type": "enabled", "budget_tokens": budget}));
    }
    if let Some(level) = draft.level() {
        draft.offer("output_config", json!({"effort": level}));
    }
}

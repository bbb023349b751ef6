//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{Stream, list, named_event, pieces, seal, text};
use crate::model::reply::{Reply, Tokens};

const MAX_CACHE_MARKS: usize = 4;

pub(super) fn as_chat(request: &Value) -> Value {
    let says = |role: &str, content: &Value| json!({"role": role, "content": content});
    let mut messages: Vec<_> =
        list(&request["system"]).iter().map(|block| says("system", &block["text"])).collect();
    for turn in list(&request["messages"]) {
        let blocks = list(&turn["content"]);
        if turn["role"] == "assistant" {
            let content: String = blocks.iter().map(|block| text(&block["text"])).collect();
            messages.push(says("assistant", &content.into()));
            continue;
        }
        messages.extend(blocks.iter().map(|block| match text(&block["type"]) {
            "tool_result" => says("tool", &block["content"]),
            _ => says("user", &block["text"]),
        }));
    }
    let tools: Value =
        list(&request["tools"]).iter().map(|tool| json!({"function": tool})).collect();
    let (thinking, effort) = (&request["thinking"], &request["output_config"]["effort"]);
    json!({"messages": messages, "tools": tools, "thinking": thinking, "reasoning_effort": effort})
}

pub(super) fn check(request: &Value, is_deepseek: bool) -> Result<(), String> {
    if !request["max_tokens"].is_u64() {
        return Err("max_tokens: Field required".into());
    }
    let in_turns = list(&request["messages"]).iter().flat_map(|turn| list(&turn["content"]));
    let blocks: Vec<_> = list(&request["system"]).iter().chain(in_turns).collect();
    if blocks.iter().filter(|block| !block["cache_control"].is_null()).count() > MAX_CACHE_MARKS {
        return Err("A maximum of 4 blocks with cache_control may be provided.".into());
    }
    let is_in_id = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_signed = |signature: &str| {
        signature == seal(text(&request["model"])) || is_deepseek && signature.is_empty()
    };
    blocks.into_iter().try_for_each(|block| match text(&block["type"]) {
        "text" if text(&block["text"]).trim().is_empty() => Err("a text block is blank".into()),
        "tool_use" if !text(&block["id"]).chars().all(is_in_id) => Err("a malformed id".into()),
        "thinking" if !is_signed(text(&block["signature"])) => Err("an invalid signature".into()),
        _ => Ok(()),
    })
}

pub(super) fn stream(reply: &Reply, model: &str, seal: &str, tokens: Tokens) -> Stream {
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    let deltas = |kind: &str, field: &str, whole: &str| -> Vec<Value> {
        pieces(whole).map(|piece| json!({"type": kind, field: piece})).collect()
    };
    if !reply.reasoning().is_empty() {
        let mut deltas = deltas("thinking_delta", "thinking", reply.reasoning());
        deltas.push(json!({"type": "signature_delta", "signature": seal}));
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
    }
    if !reply.text.is_empty() {
        blocks
            .push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", &reply.text)));
    }
    for call in &reply.calls {
        let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
        blocks.push((block, deltas("input_json_delta", "partial_json", &call.arguments)));
    }
    let usage = |figures: Value| if reply.hides_usage { Value::Null } else { figures };
    let input = usage(json!({
        "input_tokens": tokens.input.saturating_sub(tokens.cached + reply.cache_write),
        "cache_read_input_tokens": tokens.cached,
        "cache_creation_input_tokens": reply.cache_write,
        "output_tokens": 1,
    }));
    let message =
        json!({"id": "mock", "role": "assistant", "model": model, "content": [], "usage": input});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let event = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.extend(deltas.into_iter().map(event));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = match reply.finish_reason() {
        "stop" => "end_turn",
        "tool_calls" => "tool_use",
        "length" => "max_tokens",
        "content_filter" => "refusal",
        other => other,
    };
    let output = usage(json!({"output_tokens": tokens.output}));
    let end = [
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": output}),
        json!({"type": "message_stop"}),
    ];
    Stream {
        start: events.iter().map(named_event).collect(),
        end: end.iter().map(named_event).collect(),
    }
}

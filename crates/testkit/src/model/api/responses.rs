//! OpenAI's Responses.

use serde_json::{Value, json};

use super::{Stream, list, named_event, pieces, seal, text};
use crate::model::reply::{Reply, Tokens};

pub(super) fn as_chat(request: &Value) -> Value {
    let says = |role: &str, content: &Value| json!({"role": role, "content": content});
    let mut messages = Vec::from_iter(request.get("instructions").map(|it| says("system", it)));
    for item in list(&request["input"]) {
        let said = &item["content"][0]["text"];
        match (text(&item["type"]), text(&item["role"])) {
            ("function_call_output", _) => messages.push(says("tool", &item["output"])),
            ("message", role) if role != "assistant" => messages.push(says(role, said)),
            // All the items of one turn of the model's make one message.
            (kind, _) => {
                if messages.last().is_none_or(|last| last["role"] != "assistant") {
                    messages.push(says("assistant", &"".into()));
                }
                if let ("message", Some(turn)) = (kind, messages.last_mut()) {
                    turn["content"] = said.clone();
                }
            }
        }
    }
    let tools: Value =
        list(&request["tools"]).iter().map(|tool| json!({"function": tool})).collect();
    json!({"messages": messages, "tools": tools, "reasoning_effort": request["reasoning"]["effort"]})
}

pub(super) fn check(request: &Value) -> Result<(), String> {
    let mut sealed =
        list(&request["input"]).iter().filter_map(|item| item["encrypted_content"].as_str());
    if sealed.any(|content| content != seal(text(&request["model"]))) {
        return Err("The encrypted content could not be verified.".into());
    }
    Ok(())
}

pub(super) fn stream(reply: &Reply, model: &str, seal: &str, tokens: Tokens) -> Stream {
    // Each item, with the name of its deltas and their whole text.
    let mut items: Vec<(Value, &str, &str)> = Vec::new();
    if !reply.reasoning().is_empty() {
        let content = json!([{"type": "reasoning_text", "text": reply.reasoning()}]);
        let item = json!({"type": "reasoning", "id": "rs_mock", "summary": [], "content": content, "encrypted_content": seal});
        items.push((item, "reasoning_text", reply.reasoning()));
    }
    if !reply.text.is_empty() {
        let content = json!([{"type": "output_text", "text": reply.text}]);
        let phase = if reply.calls.is_empty() { "final_answer" } else { "commentary" };
        let item = json!({"type": "message", "id": "msg_mock", "role": "assistant", "phase": phase, "content": content});
        items.push((item, "output_text", &reply.text));
    }
    for call in &reply.calls {
        let id = format!("fc_{}", call.id);
        let item = json!({"type": "function_call", "id": id, "call_id": call.id, "name": call.name, "arguments": call.arguments});
        items.push((item, "function_call_arguments", &call.arguments));
    }
    let mut events =
        vec![json!({"type": "response.created", "response": {"status": "in_progress"}})];
    for (index, (item, deltas, whole)) in items.iter().enumerate() {
        let mut opened = item.clone();
        opened
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !["content", "arguments"].contains(&&**name));
        let kind = format!("response.{deltas}.delta");
        let delta = |piece| json!({"type": kind, "output_index": index, "item_id": item["id"], "delta": piece});
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": opened}),
        );
        events.extend(pieces(whole).map(delta));
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let (status, reason) = match reply.finish_reason() {
        "stop" | "tool_calls" => ("completed", None),
        "length" => ("incomplete", Some("max_output_tokens")),
        other => ("incomplete", Some(other)),
    };
    let details = json!({"cached_tokens": tokens.cached, "cache_write_tokens": reply.cache_write});
    let usage = json!({"input_tokens": tokens.input, "input_tokens_details": details, "output_tokens": tokens.output});
    let response = json!({
        "model": model,
        "status": status,
        "incomplete_details": reason.map(|reason| json!({"reason": reason})),
        "output": items.iter().map(|(item, ..)| item).collect::<Vec<_>>(),
        "usage": (!reply.hides_usage).then_some(usage),
    });
    Stream {
        start: events.iter().map(named_event).collect(),
        end: named_event(&json!({"type": format!("response.{status}"), "response": response})),
    }
}

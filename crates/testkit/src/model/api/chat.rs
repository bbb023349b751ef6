//! Chat completions, chunk for chunk as DeepSeek sends them.

use serde_json::{Value, json};

use super::{Stream, pieces};
use crate::model::reply::{Call, Reply, Tokens};

pub(super) fn stream(reply: &Reply, model: &str, is_streamed: bool, tokens: Tokens) -> Stream {
    let envelope = |field: &str, content: Value, is_last: bool| {
        json!({
            "id": "mock",
            "object": if is_streamed { "chat.completion.chunk" } else { "chat.completion" },
            "model": model,
            "choices": [{"index": 0, field: content, "finish_reason": is_last.then(|| reply.finish_reason())}],
            "usage": (is_last && !reply.hides_usage).then(|| usage(tokens, reply.cache_write)),
        })
    };
    if !is_streamed {
        let end = envelope("message", message(reply), true).to_string();
        return Stream { start: String::new(), end };
    }
    let event = |delta, is_last| format!("data: {}\n\n", envelope("delta", delta, is_last));
    Stream {
        start: deltas(reply).into_iter().map(|delta| event(delta, false)).collect(),
        end: event(json!({"content": ""}), true) + "data: [DONE]\n\n",
    }
}

fn deltas(reply: &Reply) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": null, "reasoning_content": ""})];
    let thought = |piece| json!({"content": null, "reasoning_content": piece});
    deltas.extend(pieces(reply.reasoning()).map(thought));
    deltas.extend(pieces(&reply.text).map(|piece| json!({"content": piece})));
    for (index, call) in reply.calls.iter().enumerate() {
        deltas.push(json!({"tool_calls": [tool_call(index, call, "")]}));
        let more =
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
        deltas.extend(pieces(&call.arguments).map(more));
    }
    deltas
}

fn message(reply: &Reply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !reply.reasoning().is_empty() {
        message["reasoning_content"] = reply.reasoning().into();
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().enumerate();
        message["tool_calls"] =
            calls.map(|(n, call)| tool_call(n, call, &call.arguments)).collect();
    }
    message
}

fn tool_call(index: usize, call: &Call, arguments: &str) -> Value {
    let function = json!({"name": call.name, "arguments": arguments});
    json!({"index": index, "id": call.id, "type": "function", "function": function})
}

fn usage(Tokens { input, cached, output }: Tokens, cache_write: u64) -> Value {
    json!({
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input + output,
        "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": cache_write},
        "prompt_cache_hit_tokens": cached,
        "prompt_cache_miss_tokens": input.saturating_sub(cached),
    })
}

//! Puts a reply on the wire, chunk for chunk as DeepSeek does. An error ends the connection.

use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::reply::{Call, Delivery};
use super::{Reply, Request, Tokens, http};

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(20);

/// Sends a raw reply, or hangs up on any other.
pub(super) fn plain(socket: &TcpStream, reply: &Reply) -> io::Result<()> {
    let Delivery::Raw { status, content_type, body } = &reply.delivery else { return hang_up() };
    http::write_head(socket, *status, content_type, &reply.headers)?;
    http::write_chunk(socket, body)?;
    http::end_body(socket)
}

pub(super) fn completion(
    socket: &TcpStream,
    reply: &Reply,
    request: &Request,
    tokens: Tokens,
) -> io::Result<()> {
    if !reply.reaches_the_model() {
        return plain(socket, reply);
    }
    let is_streamed = request.json()["stream"] == true;
    let envelope = |field: &str, content: Value, is_last: bool| {
        json!({
            "id": "mock",
            "object": if is_streamed { "chat.completion.chunk" } else { "chat.completion" },
            "model": request.model(),
            "choices": [{"index": 0, field: content, "finish_reason": is_last.then(|| reply.finish_reason())}],
            "usage": (is_last && !reply.hides_usage).then(|| usage(tokens)),
        })
    };
    let (content_type, start, end) = if is_streamed {
        let event = |delta, is_last| format!("data: {}\n\n", envelope("delta", delta, is_last));
        let start = deltas(reply).into_iter().map(|delta| event(delta, false)).collect();
        let end = event(json!({"content": ""}), true) + "data: [DONE]\n\n";
        ("text/event-stream; charset=utf-8", start, end)
    } else {
        ("application/json", String::new(), envelope("message", message(reply), true).to_string())
    };
    http::write_head(socket, 200, content_type, &reply.headers)?;
    http::write_chunk(socket, start.as_bytes())?;
    match reply.delivery {
        Delivery::Stalled { keep_alive: false } => stall(socket, ""),
        Delivery::Stalled { .. } => {
            stall(socket, if is_streamed { ": keep-alive\n\n" } else { "\n" })
        }
        Delivery::Cut => hang_up(),
        _ => http::write_chunk(socket, end.as_bytes()).and_then(|()| http::end_body(socket)),
    }
}

fn hang_up() -> io::Result<()> {
    Err(ErrorKind::ConnectionAborted.into())
}

/// Sends nothing but `filler` until either side closes the connection.
fn stall(mut socket: &TcpStream, filler: &str) -> io::Result<()> {
    socket.set_read_timeout((!filler.is_empty()).then_some(KEEP_ALIVE_INTERVAL))?;
    let is_quiet = |error: io::Error| {
        matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
    };
    while socket.read(&mut [0]).is_err_and(is_quiet) {
        http::write_chunk(socket, filler.as_bytes())?;
    }
    hang_up()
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

/// Short pieces, so that markup and escapes straddle chunks, but never a great many.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    let length = (text.len() / 32).max(7);
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(length));
        (!piece.is_empty()).then_some(piece)
    })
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

fn usage(Tokens { input, cached, output }: Tokens) -> Value {
    json!({
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input + output,
        "prompt_tokens_details": {"cached_tokens": cached},
        "prompt_cache_hit_tokens": cached,
        "prompt_cache_miss_tokens": input.saturating_sub(cached),
    })
}

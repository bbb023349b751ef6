//! The three APIs that the mock serves. Each turns its requests into chat's form, which is the one
//! that tests read, and turns a scripted reply into its own events.

mod chat;
mod messages;
mod responses;

use serde_json::Value;

use super::reply::{Reply, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Chat,
    Messages,
    Responses,
}

/// A reply's body, in the part that a broken stream still sends, and the rest.
pub(super) struct Stream {
    pub start: String,
    pub end: String,
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Self> {
        let route = path.split('?').next().unwrap_or_default();
        let routes = [
            ("/chat/completions", Self::Chat),
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
        ];
        routes.into_iter().find(|(end, _)| route.ends_with(end)).map(|(_, api)| api)
    }

    /// The `messages`, `tools` and effort of a request as chat would have them. `None` for chat.
    pub(super) fn as_chat(self, request: &Value) -> Option<Value> {
        match self {
            Self::Chat => None,
            Self::Messages => Some(messages::as_chat(request)),
            Self::Responses => Some(responses::as_chat(request)),
        }
    }

    /// What the API's own makers refuse, and DeepSeek's validator lets pass.
    pub(super) fn check(self, request: &Value, is_deepseek: bool) -> Result<(), String> {
        match self {
            Self::Chat => Ok(()),
            Self::Messages => messages::check(request, is_deepseek),
            Self::Responses => responses::check(request),
        }
    }

    pub(super) fn stream(self, reply: &Reply, request: &Value, tokens: Tokens) -> Stream {
        let asked = text(&request["model"]);
        let model = reply.served_by.as_deref().unwrap_or(asked);
        match self {
            Self::Chat => chat::stream(reply, model, request["stream"] == true, tokens),
            Self::Messages => messages::stream(reply, model, &seal(asked), tokens),
            Self::Responses => responses::stream(reply, model, &seal(asked), tokens),
        }
    }
}

/// Stands for a signature or a ciphertext, which only the model that made it accepts.
fn seal(model: &str) -> String {
    format!("sealed-by-{model}")
}

fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", text(&event["type"]))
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

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! The APIs that models are reached by. Each has a folder, which writes its requests and reads its
//! replies. To add one, implement [`Wire`] in a new folder and list it in [`Protocol`].

mod chat;
mod completion;
mod concession;
mod draft;
mod messages;
mod provider;
mod responses;
mod stream;
mod wire;

use serde::{Deserialize, Serialize};

use crate::net::Endpoint;

pub(crate) use completion::Completion;
pub(crate) use concession::{Concession, Concessions};
pub(crate) use draft::{RequestDraft, RequestTarget, WireRequest};
pub(crate) use stream::Decoder;
pub(crate) use wire::Wire;

/// Fields of a request that hold the model's name and the conversation. The user's `body` may not
/// set them.
pub const RESERVED_FIELDS: [&str; 6] =
    ["model", "messages", "input", "system", "instructions", "tools"];

/// The API that a model is asked by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// OpenAI's chat completions, which nearly every provider has.
    #[default]
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
}

impl Protocol {
    /// Every protocol, by its name in the config.
    pub const NAMED: [(&str, Self); 3] =
        [("chat", Self::Chat), ("messages", Self::Messages), ("responses", Self::Responses)];

    /// The one to use where the config names none. By chat completions, Anthropic caches nothing,
    /// and OpenAI's newer models cannot reason while they have tools.
    pub fn usual_at(endpoint: &Endpoint) -> Self {
        match endpoint.host().as_str() {
            _ if endpoint.base_url().contains(Self::Chat.wire().route()) => Self::Chat,
            "api.anthropic.com" => Self::Messages,
            "api.openai.com" => Self::Responses,
            _ => Self::Chat,
        }
    }

    /// Its name in the config.
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub(crate) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Chat => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Responses => &responses::Responses,
        }
    }
}

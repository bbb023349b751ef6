//! The body of a request, in one endpoint's provider.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::protocol::provider::Provider;
use crate::{Message, Request, ToolSpec};

/// Optional fields that an endpoint has refused by name, and so isn't sent again.
pub(crate) type Unwanted = BTreeSet<&'static str>;

/// Fields that a request can do without. A name comes before any that is a part of it.
const OPTIONAL: [&str; 9] = [
    "stream_options",
    "chat_template_kwargs",
    "enable_thinking",
    "reasoning_effort",
    "reasoning_content",
    "reasoning_details",
    "reasoning",
    "thinking",
    "max_tokens",
];

#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
    stream: bool,
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip)]
    user_set_max_tokens: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireTool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(untagged)]
enum WireMessage<'a> {
    AsStored(&'a Message),
    Assistant(Turn<'a>),
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "assistant")]
struct Turn<'a> {
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a [Value]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<WireCall<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: &'a str,
    function: WireFunction<'a>,
}

#[derive(Serialize)]
struct WireFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Body<'a> {
    pub(crate) fn new(request: &Request<'a>, provider: Provider, unwanted: &Unwanted) -> Self {
        let &Request { model, effort, max_tokens, messages, tools } = request;
        let mut options = provider.thinking_fields(model, effort);
        options.push(("stream_options", json!({"include_usage": true})));
        if let Some(cap) = max_tokens.or_else(|| provider.default_max_tokens(model, effort)) {
            let renamed = max_tokens.is_some() && unwanted.contains("max_tokens");
            options
                .push((if renamed { "max_completion_tokens" } else { "max_tokens" }, json!(cap)));
        }
        options.retain(|(name, _)| !unwanted.contains(name));
        Self {
            model,
            messages: messages.iter().map(|m| replay(m, model, provider, unwanted)).collect(),
            tools: tools.iter().map(|function| WireTool { function }).collect(),
            stream: true,
            options: options.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            user_set_max_tokens: max_tokens.is_some(),
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("strings and JSON values always serialize")
    }

    /// The optional field of this body that a refusal complains of.
    pub(crate) fn field_blamed_by(&self, refusal: &str) -> Option<&'static str> {
        let field = OPTIONAL.into_iter().find(|&name| refusal.contains(name) && self.has(name))?;
        let is_missed = ["passed back", "is missing"].iter().any(|words| refusal.contains(words));
        // The user's own cap is never dropped, only sent under the name that the endpoint asks for.
        let is_needed = field == "max_tokens"
            && self.user_set_max_tokens
            && !refusal.contains("max_completion_tokens");
        (!is_missed && !is_needed).then_some(field)
    }

    fn has(&self, field: &str) -> bool {
        self.options.contains_key(field)
            || self.messages.iter().any(|message| match (message, field) {
                (WireMessage::Assistant(turn), "reasoning_content") => {
                    turn.reasoning_content.is_some()
                }
                (WireMessage::Assistant(turn), "reasoning_details") => {
                    turn.reasoning_details.is_some()
                }
                (WireMessage::Assistant(turn), "reasoning") => turn.reasoning.is_some(),
                _ => false,
            })
    }
}

fn replay<'a>(
    message: &'a Message,
    model: &str,
    provider: Provider,
    unwanted: &Unwanted,
) -> WireMessage<'a> {
    let Message::Assistant { content, reasoning, reasoning_details, tool_calls } = message else {
        return WireMessage::AsStored(message);
    };
    let (reasoned, detailed) = (!reasoning.is_empty(), !reasoning_details.is_empty());
    let (as_content, as_reasoning) = match provider {
        Provider::Ollama => (false, reasoned),
        Provider::OpenRouter => (provider.demands_reasoning(model), reasoned && !detailed),
        Provider::SelfHosted => (reasoned || provider.demands_reasoning(model), reasoned),
        _ => (reasoned || provider.demands_reasoning(model), false),
    };
    let as_details = detailed && provider == Provider::OpenRouter;
    let sends = |field, wanted: bool| wanted && !unwanted.contains(field);
    // Several providers refuse a turn that has neither text nor calls.
    let needs_text = content.is_empty() && tool_calls.is_empty() && provider != Provider::DeepSeek;
    let calls = tool_calls.iter().map(|call| {
        // Ollama and llama.cpp refuse broken arguments, which an imported history may hold.
        let is_json = serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let arguments = if is_json { &call.arguments } else { "{}" };
        WireCall { id: &call.id, function: WireFunction { name: &call.name, arguments } }
    });
    WireMessage::Assistant(Turn {
        content: if needs_text { "(no answer)" } else { content },
        reasoning_content: sends("reasoning_content", as_content).then_some(reasoning),
        reasoning: sends("reasoning", as_reasoning).then_some(reasoning),
        reasoning_details: sends("reasoning_details", as_details).then_some(reasoning_details),
        tool_calls: calls.collect(),
    })
}

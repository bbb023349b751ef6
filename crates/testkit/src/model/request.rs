//! A request as the mock received it.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::api::{Api, list, text};
use super::http::Incoming;

/// One request for a completion. Its conversation reads the same in every API. Cheap to clone.
#[derive(Clone)]
pub struct Request {
    incoming: Arc<Incoming>,
    api: Api,
    json: Arc<Value>,
    /// The body in chat's form.
    chat: Arc<Value>,
    prompt: Option<Arc<str>>,
}

impl Request {
    pub(super) fn new(incoming: Incoming, api: Api) -> Self {
        let json = Arc::new(serde_json::from_slice(&incoming.body).unwrap_or_default());
        let chat = api.as_chat(&json).map_or_else(|| Arc::clone(&json), Arc::new);
        Self { incoming: Arc::new(incoming), api, json, chat, prompt: None }
    }

    pub(super) fn with_prompt(self, prompt: Option<Arc<str>>) -> Self {
        Self { prompt, ..self }
    }

    pub(super) fn api(&self) -> Api {
        self.api
    }

    /// The whole body.
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// The whole body, as it was sent.
    pub fn body(&self) -> &str {
        str::from_utf8(&self.incoming.body).unwrap()
    }

    /// The URL's path and query.
    pub fn path(&self) -> &str {
        &self.incoming.path
    }

    /// A header, by its name in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.incoming.header(name)
    }

    /// When the last byte was read, before any checking.
    pub fn arrived(&self) -> Instant {
        self.incoming.arrived
    }

    /// The model id.
    pub fn model(&self) -> &str {
        text(&self.json["model"])
    }

    /// The effort that DeepSeek would use: `none` when thinking is off, and `high` if unsaid.
    pub fn effort(&self) -> &str {
        if self.chat["thinking"]["type"] == "disabled" {
            return "none";
        }
        self.chat["reasoning_effort"].as_str().unwrap_or("high")
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        list(&self.chat["tools"]).iter().map(|tool| text(&tool["function"]["name"])).collect()
    }

    /// The conversation.
    pub fn messages(&self) -> &[Value] {
        list(&self.chat["messages"])
    }

    /// How many turns the model has had in this conversation: 0 in its first request.
    pub fn turn(&self) -> usize {
        self.said_by("assistant").count()
    }

    /// The system prompt.
    pub fn system(&self) -> &str {
        self.said_by("system").next().unwrap_or_default()
    }

    /// The first user message, which holds the task.
    pub fn task(&self) -> &str {
        self.said_by("user").next().unwrap_or_default()
    }

    /// The last user message: the task, or a later nudge or instruction.
    pub fn last_user_text(&self) -> &str {
        self.said_by("user").next_back().unwrap_or_default()
    }

    /// Every tool result in the conversation, oldest first.
    pub fn tool_results(&self) -> Vec<&str> {
        self.said_by("tool").collect()
    }

    /// The latest tool result, or "" before the first.
    pub fn last_tool_result(&self) -> &str {
        self.said_by("tool").next_back().unwrap_or_default()
    }

    /// The text of the last message, whoever sent it.
    pub fn last_message(&self) -> &str {
        self.messages().last().map_or("", |message| text(&message["content"]))
    }

    /// Whether any message's text has this in it.
    pub fn mentions(&self, words: &str) -> bool {
        self.messages().iter().any(|message| text(&message["content"]).contains(words))
    }

    /// What the model would read, from DeepSeek's own renderer.
    #[track_caller]
    pub fn prompt(&self) -> &str {
        self.prompt.as_deref().expect("only a request that passed the checks has a prompt")
    }

    /// Whether this prompt begins with the whole of an earlier one, and so hits its cache.
    #[track_caller]
    pub fn extends(&self, earlier: &Self) -> bool {
        self.prompt().starts_with(earlier.prompt())
    }

    fn said_by(&self, role: &'static str) -> impl DoubleEndedIterator<Item = &str> {
        let messages = self.messages().iter().filter(move |message| message["role"] == role);
        messages.map(|message| text(&message["content"]))
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.json)
    }
}

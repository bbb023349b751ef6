//! What every protocol needs in order to write a request.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use serde_json::{Map, Value};

use super::concession::{Concession, Concessions};
use super::provider::Provider;
use crate::conversation::{Effort, Fields, Message, ModelRequest, Opaque, ReplyAuthor, ToolCall};
use crate::net::Endpoint;

/// The text that we send for a turn with neither text nor calls, which most providers refuse.
pub(super) const NO_ANSWER: &str = "(no answer)";

/// The model that requests are written for.
pub(crate) struct RequestTarget {
    pub author: ReplyAuthor,
    pub(super) provider: Provider,
    pub max_tokens: Option<u32>,
    /// The longest reply that the account can have, where a refusal has told of a limit.
    pub allowed_tokens: Option<u32>,
    pub context_tokens: Option<u64>,
    /// The user's own fields.
    pub body: Fields,
}

impl RequestTarget {
    pub(crate) fn new(endpoint: &Endpoint, model: &str, protocol: &str) -> Self {
        Self {
            author: ReplyAuthor {
                model: model.into(),
                host: endpoint.host(),
                protocol: protocol.into(),
            },
            provider: Provider::of(endpoint, model),
            max_tokens: None,
            allowed_tokens: None,
            context_tokens: None,
            body: Fields::new(),
        }
    }

    /// Whether the model may be running on modest hardware.
    pub(crate) fn may_be_slow(&self) -> bool {
        matches!(self.provider, Provider::Ollama | Provider::SelfHosted)
    }
}

/// A request that is being written.
pub(crate) struct RequestDraft<'a> {
    pub(super) target: &'a RequestTarget,
    pub(super) request: ModelRequest<'a>,
    made: &'a Concessions,
    possible: Concessions,
    /// The first turn whose opaque parts are still valid. Those of the turns before it are left
    /// out.
    first_valid: Option<&'a Opaque>,
    /// The fields beside the conversation.
    options: Map<String, Value>,
}

/// A request that is ready to send.
pub(crate) struct WireRequest {
    pub json: Vec<u8>,
    pub headers: Vec<(String, String)>,
    /// The longest reply that it asks for.
    pub max_tokens: Option<u64>,
    /// The concessions that would change it.
    pub possible: Concessions,
}

impl<'a> RequestDraft<'a> {
    pub(crate) fn new(
        target: &'a RequestTarget,
        request: ModelRequest<'a>,
        made: &'a Concessions,
    ) -> Self {
        let first_valid = request.messages.iter().rev().find_map(|message| match message {
            Message::Assistant { opaque, .. } if opaque.voids_earlier => Some(&**opaque),
            _ => None,
        });
        let (possible, options) = (Concessions::new(), Map::new());
        let mut draft = Self { target, request, made, possible, first_valid, options };
        if request.effort == Effort::None && draft.concedes(Concession::MustThink) {
            draft.request.effort = Effort::Low;
        }
        draft
    }

    pub(super) fn model(&self) -> &'a str {
        &self.target.author.model
    }

    /// Whether this concession has been made. If not, it is recorded as possible, so ask only where
    /// it would change the request.
    pub(super) fn concedes(&mut self, concession: Concession) -> bool {
        let is_made = self.made.contains(&concession);
        if !is_made {
            self.possible.insert(concession);
        }
        is_made
    }

    /// Whether an optional field may be sent.
    pub(super) fn may_send(&mut self, field: impl Into<Cow<'static, str>>) -> bool {
        !self.concedes(Concession::Omit(field.into()))
    }

    pub(super) fn require(&mut self, field: &str, value: impl Into<Value>) {
        self.options.insert(field.into(), value.into());
    }

    /// Adds a field that the request can do without.
    pub(super) fn offer(&mut self, field: &'static str, value: impl Into<Value>) {
        if self.may_send(field) {
            self.require(field, value);
        }
    }

    /// The cap on the reply that can't be left out: the user's own, or what the account allows.
    pub(super) fn required_cap(&self) -> Option<u32> {
        self.target.max_tokens.into_iter().chain(self.target.allowed_tokens).min()
    }

    /// The nearest word for the request's effort that the model hasn't refused.
    pub(super) fn level(&mut self) -> Option<&'static str> {
        let nearest: &[&str] = match self.request.effort {
            Effort::None => &["none", "minimal", "low"],
            Effort::Low => &["low"],
            Effort::High => &["high"],
            Effort::Max => &["max", "xhigh", "high"],
        };
        if self.concedes(Concession::NoEffort) {
            return None;
        }
        nearest.iter().copied().find(|&level| !self.concedes(Concession::NoLevel(level)))
    }

    /// The opaque parts of a turn, if they are this model's own and still valid. Ask for each turn,
    /// in order.
    pub(super) fn own(&mut self, opaque: &'a Opaque) -> Option<&'a Opaque> {
        self.first_valid.take_if(|first| std::ptr::eq(*first, opaque));
        if self.first_valid.is_some() {
            return None;
        }
        let is_own = match &opaque.author {
            Some(author) => *author == self.target.author,
            // Jobs stored in format 1 name no author. Their opaque parts can only have come from
            // OpenRouter's chat API.
            None => {
                self.target.provider == Provider::OpenRouter
                    && self.target.author.protocol == "chat"
            }
        };
        (is_own && !opaque.is_empty() && !self.concedes(Concession::NoOpaque)).then_some(opaque)
    }

    /// Those of a reply's unknown fields that haven't been refused by name.
    pub(super) fn unknown(&mut self, fields: Option<&'a Fields>) -> Unknown<'a> {
        let fields = fields.into_iter().flatten();
        Unknown(fields.filter(|(name, _)| self.may_send((*name).clone())).collect())
    }

    /// Whether a past turn must carry its reasoning as text, even if it has none.
    pub(super) fn demands_reasoning(&self) -> bool {
        self.target.provider.demands_reasoning(self.model())
    }

    /// A call's id in a form that this model takes, since another may have made it.
    pub(super) fn call_id(&mut self, id: &'a str, is_portable: fn(char) -> bool) -> Cow<'a, str> {
        if id.chars().all(is_portable) && !self.concedes(Concession::ShortCallIds) {
            return id.into();
        }
        format!("{:09x}", hash(&id) >> 28).into()
    }

    /// A name for the conversation that is the same at every turn, and for all who share its start.
    pub(super) fn session(&self) -> String {
        let start: Vec<_> = self.request.messages.iter().take(2).map(|it| it.content()).collect();
        format!("reasonix-{:016x}", hash(&start))
    }

    /// Adds the conversation, and the user's fields over ours.
    pub(super) fn finish(mut self, conversation: impl Serialize) -> WireRequest {
        #[derive(Serialize)]
        struct Body<'a, C> {
            model: &'a str,
            #[serde(flatten)]
            conversation: C,
            #[serde(flatten)]
            options: &'a Map<String, Value>,
        }
        self.require("stream", true);
        merge(&mut self.options, &self.target.body);
        if self.options["stream"] == false {
            self.options.shift_remove("stream_options");
        }
        let body = Body { model: self.model(), conversation, options: &self.options };
        let json = serde_json::to_vec(&body).expect("strings and JSON values always serialize");
        let names_session =
            self.target.provider == Provider::OpenCode || self.concedes(Concession::SessionHeader);
        let session = names_session.then(|| ("x-opencode-session".into(), self.session()));
        let caps = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
        let max_tokens = caps.iter().find_map(|field| self.options.get(*field)?.as_u64());
        WireRequest {
            json,
            headers: session.into_iter().collect(),
            max_tokens,
            possible: self.possible,
        }
    }
}

/// Fields to flatten into a message or a call.
#[derive(Default)]
pub(super) struct Unknown<'a>(Vec<(&'a String, &'a Value)>);

impl Unknown<'_> {
    pub(super) fn has(&self, field: &str) -> bool {
        self.0.iter().any(|(name, _)| *name == field)
    }
}

impl Serialize for Unknown<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

/// A call's arguments. Servers refuse broken ones, which an imported history may hold.
pub(super) fn sound_arguments(call: &ToolCall) -> &str {
    let is_object = call.arguments.trim_start().starts_with('{')
        && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
    if is_object { &call.arguments } else { "{}" }
}

fn merge(ours: &mut Map<String, Value>, theirs: &Map<String, Value>) {
    for (name, value) in theirs {
        match (ours.get_mut(name), value) {
            // An object with its own `type`, such as another kind of `thinking`, replaces ours
            // instead of being merged with it.
            (Some(Value::Object(inner)), Value::Object(more)) if !more.contains_key("type") => {
                merge(inner, more);
            }
            _ => drop(ours.insert(name.clone(), value.clone())),
        }
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

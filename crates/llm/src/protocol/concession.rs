//! What an endpoint won't take, learnt from its refusals.
//!
//! A URL doesn't tell which server or model is behind it. So a request is first sent with every
//! field, and records the ways in which it could be simplified. If the server refuses it, say with
//! "unknown field stream_options", it is sent again with that concession, and so is every later
//! request. Refusals cost nothing.

use std::borrow::Cow;
use std::collections::BTreeSet;

pub(crate) type Concessions = BTreeSet<Concession>;

/// One way to write a request differently. Where a refusal fits several, the first is tried first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concession {
    /// OpenCode wants a header that names the conversation.
    SessionHeader,
    /// Gemini wants a signature on every call, and has a stand-in for another model's calls.
    StandInSignatures,
    /// Mistral takes no user message straight after a tool's result.
    TurnAfterResults,
    /// Mistral takes only ids of nine letters and digits, and others limit their length.
    ShortCallIds,
    /// Signed reasoning stops being valid when the key changes, or the history before it. This is
    /// made for one request: what the model signs after it is valid again.
    NoOpaque,
    /// OpenAI's chat completions take tools only with reasoning off.
    NoReasoningWithTools,
    /// Claude before 4.6, and servers like it, think only on a budget of tokens.
    ThinkingBudget,
    /// The model has no such level of effort, so the nearest is tried.
    NoLevel(&'static str),
    /// The model can't stop thinking, so it gets the lowest effort in place of none.
    MustThink,
    NoEffort,
    /// OpenAI has another name for `max_tokens`.
    MaxCompletionTokens,
    /// Our own choice of this cap is more than the model can write.
    LowerCap(u32),
    /// An optional field, refused by name.
    Omit(Cow<'static, str>),
}

impl Concession {
    /// Whether a refusal, in lower case, asks for this.
    pub(crate) fn is_asked_for(&self, refusal: &str) -> bool {
        let any = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        let all = |words: &[&str]| words.iter().all(|word| refusal.contains(word));
        let names = |name: &str| {
            let mut words = refusal.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| word.eq_ignore_ascii_case(name))
        };
        let is_missed = any(&["passed back", "is missing"]);
        match self {
            Self::SessionHeader => any(&["x-opencode-session"]),
            Self::StandInSignatures => any(&["thought_signature"]),
            Self::TurnAfterResults => all(&["role", "user", "tool"]),
            Self::ShortCallIds => any(&["call id", "call_id", "].id"]),
            Self::NoOpaque => any(&["signature", "encrypted", "be modified"]) && !is_missed,
            Self::NoReasoningWithTools => all(&["reasoning_effort", "tools"]),
            Self::ThinkingBudget => any(&["adaptive", "thinking.type"]),
            // A refusal names the level that was sent, or lists those that there are.
            Self::NoLevel(level) => {
                any(&["effort", "reasoning", "think"])
                    && (names(level) || names("low") && names("high"))
            }
            Self::MustThink => names("thinking") || names("reasoning") || any(&["effort"]),
            Self::NoEffort => any(&["effort"]),
            Self::MaxCompletionTokens => any(&["max_completion_tokens"]),
            Self::LowerCap(_) => any(&["max_tokens"]),
            Self::Omit(field) => names(field) && !is_missed,
        }
    }

    /// Whether to try this when a refusal names no cause. Effort is in every request, so it can't
    /// be the cause once one request has succeeded.
    pub(crate) fn is_worth_a_guess(&self, has_been_answered: bool) -> bool {
        match self {
            Self::TurnAfterResults | Self::NoOpaque => true,
            Self::NoEffort => !has_been_answered,
            _ => false,
        }
    }
}

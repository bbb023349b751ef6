//! A reply as the provider sent it, in the same terms for every protocol.

use serde_json::Value;

use crate::billing::RequestTokens;
use crate::conversation::{Fields, Opaque, ToolCall};

/// What a call or a block counts for in [`Completion::size`], beyond its text.
pub(super) const ITEM_BYTES: usize = 256;

/// Puts one protocol's events together. No field of an event can be relied on to be there.
pub(crate) trait StreamReader {
    /// Takes in one event of a stream.
    fn event(&mut self, event: &Value, into: &mut Completion);

    /// Takes in a body that wasn't streamed. Returns false if this protocol has no such body.
    fn document(&mut self, document: &Value, into: &mut Completion) -> bool;

    /// Adds what it has held back, once no more will come.
    fn finish(&mut self, into: &mut Completion);
}

#[derive(Debug, Default)]
pub(crate) struct Completion {
    pub model: Option<String>,
    pub content: String,
    pub reasoning: String,
    pub opaque: Opaque,
    /// Each with the fields of it that we don't know.
    pub calls: Vec<(ToolCall, Fields)>,
    /// In lower case, and in chat's words where it has one: `tool_calls`, `content_filter`.
    pub finish_reason: Option<String>,
    pub usage: Option<RequestTokens>,
    /// The model has written more than `usage` counts.
    pub is_usage_partial: bool,
    /// The event or the document in the middle of which the reply broke off.
    pub unparsed: String,
    /// An event that reported an error.
    pub failure: Option<Value>,
    /// About how many bytes the model has produced. It grows only when the model makes progress.
    pub size: usize,
    /// The model has begun something that the provider sends only when it is whole.
    pub is_working_unseen: bool,
    /// The stream has said that it is over.
    pub is_over: bool,
}

impl Completion {
    pub(crate) fn is_cut_off(&self) -> bool {
        let names_a_limit =
            |reason: &str| ["length", "tokens", "context"].iter().any(|word| reason.contains(word));
        self.finish_reason.as_deref().is_some_and(names_a_limit)
    }

    /// Whether the model had begun, so that the provider charges for the request.
    pub(crate) fn has_begun(&self) -> bool {
        self.size > 0 || self.usage.is_some() || !self.unparsed.is_empty()
    }

    pub(super) fn note_model(&mut self, id: &Value) {
        if self.model.is_none() {
            self.model = filled(id).map(|id| reasonix_base::one_line(id, 200));
        }
    }

    /// Notes a report of an error, if this is one.
    pub(super) fn note_failure(&mut self, report: &Value) {
        let is_named_so = report["object"] == "error" || report["type"] == "error";
        if !report["error"].is_null() || is_named_so {
            self.failure = Some(report.clone());
        }
    }
}

pub(super) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A relay that passes its figures through floats writes `12.0`.
pub(super) fn tokens(count: &Value) -> Option<u64> {
    count.as_f64().filter(|&count| count >= 0.0).map(|count| count as u64)
}

/// What OpenRouter says that it charged, in any protocol's usage.
pub(super) fn reported_cost(usage: &Value) -> Option<f64> {
    let mut cost = usage["cost"].as_f64()?;
    // With the user's own upstream key, `cost` is only OpenRouter's fee.
    if usage["is_byok"] == true {
        cost += usage["cost_details"]["upstream_inference_cost"].as_f64().unwrap_or_default();
    }
    (cost >= 0.0).then_some(cost)
}

/// Adds the fields of `piece` that aren't `known` to `fields`. Returns the bytes that they gained.
pub(super) fn keep_unknown(fields: &mut Fields, piece: &Value, known: &[&str]) -> usize {
    let says_nothing = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    };
    let mut gained = 0;
    for (name, value) in piece.as_object().into_iter().flatten() {
        if known.contains(&name.as_str()) || says_nothing(value) {
            continue;
        }
        // A stream either repeats a field or sends more of it.
        match (fields.get_mut(name), value) {
            (Some(old), _) if old == value => continue,
            (Some(Value::Object(old)), Value::Object(_)) => {
                gained += keep_unknown(old, value, &[]);
                continue;
            }
            (Some(Value::String(old)), Value::String(more)) => old.push_str(more),
            (Some(Value::Array(old)), Value::Array(more)) => old.extend_from_slice(more),
            _ => drop(fields.insert(name.clone(), value.clone())),
        }
        gained += name.len() + value.to_string().len();
    }
    gained
}

//! A reply as the provider sent it, put together from its chunks. Every field is optional.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::ToolCall;

/// What a call or a detail counts for in `size`, beyond its text.
const ITEM_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Completion {
    pub model: Option<String>,
    pub content: String,
    pub reasoning: String,
    pub reasoning_details: Vec<Value>,
    pub calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    pub usage: Option<Reported>,
    /// A chunk that reported an error.
    pub failure: Option<Value>,
    /// About how many bytes the model has produced. It grows only when the model makes progress.
    pub size: usize,
    /// The stream's `index` for each of `calls`.
    call_indexes: Vec<Option<u64>>,
}

/// Usage in the provider's own figures.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reported {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub cost_usd: Option<f64>,
}

impl Completion {
    /// Takes in one chunk of a stream, or a whole reply that wasn't streamed.
    pub(crate) fn absorb(&mut self, chunk: &Value) {
        let choice = &chunk["choices"][0];
        if self.model.is_none() {
            self.model = filled(&chunk["model"]).map(str::to_owned);
        }
        let usage = [&chunk["usage"], &choice["usage"]];
        self.usage = usage.into_iter().find_map(|usage| reported(usage, chunk)).or(self.usage);
        let failed = |v: &&Value| !v["error"].is_null() || v["object"] == "error";
        if let Some(report) = [chunk, choice].into_iter().find(failed) {
            self.failure = Some(report.clone());
        }
        let is_whole = !choice["delta"].is_object() && choice["message"].is_object();
        self.absorb_delta(&choice[if is_whole { "message" } else { "delta" }], is_whole);
        // Once a reply is known to be cut off, a repeated finish reason doesn't make it whole.
        let reason = filled(&choice["finish_reason"]).map(str::to_ascii_lowercase);
        // Some servers put the word "null" in every chunk before the last.
        if let Some(reason) = reason.filter(|reason| reason != "null" && !self.is_cut_off()) {
            self.finish_reason = Some(reason);
        }
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        let names_a_limit =
            |reason: &str| ["length", "tokens", "context"].iter().any(|word| reason.contains(word));
        self.finish_reason.as_deref().is_some_and(names_a_limit)
    }

    fn absorb_delta(&mut self, delta: &Value, is_whole: bool) {
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(filled) {
            self.content.push_str(text);
            self.size += text.len();
        }
        // A server that fills both names fills them alike.
        if let Some(text) = filled(&delta["reasoning_content"]).or(filled(&delta["reasoning"])) {
            self.reasoning.push_str(text);
            self.size += text.len();
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.absorb_detail(detail);
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.absorb_call(piece, is_whole);
        }
    }

    /// OpenRouter streams a block of reasoning as many details, and wants it back as one.
    fn absorb_detail(&mut self, detail: &Value) {
        let Some(fields) = detail.as_object() else { return };
        let continued = self.reasoning_details.last_mut().filter(|last| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["data"].is_null()
        });
        let Some(Value::Object(last)) = continued else {
            self.size += ITEM_BYTES + detail.to_string().len();
            return self.reasoning_details.push(detail.clone());
        };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (name.as_str(), last.get_mut(name), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    text.push_str(more);
                    self.size += more.len();
                }
                (_, Some(old), _) if old == value || *value == "" => {}
                _ => {
                    self.size += name.len() + value.to_string().len();
                    last.insert(name.clone(), value.clone());
                }
            }
        }
    }

    fn absorb_call(&mut self, piece: &Value, is_whole: bool) {
        let (index, id) = (piece["index"].as_u64(), filled(&piece["id"]));
        let name = filled(&piece["function"]["name"]);
        let arguments = match &piece["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            object => object.to_string(),
        };
        // Some servers end a call's pieces with the whole of it.
        let is_resent = |call: &ToolCall| {
            Some(call.id.as_str()) == id
                && Some(call.name.as_str()) == name
                && call.arguments == arguments
        };
        if !is_whole && arguments.ends_with('}') && self.calls.iter().any(is_resent) {
            return;
        }
        let at_index = |&n: &usize| index.is_none() || self.call_indexes[n] == index;
        let earlier = || (0..self.calls.len()).rev().filter(at_index);
        let continued = earlier()
            .find(|&n| Some(self.calls[n].id.as_str()) == id)
            .or_else(|| earlier().next())
            .filter(|&n| !is_whole && !starts_another(&self.calls[n], id, name, &arguments));
        let position = continued.unwrap_or_else(|| {
            let [id, name, arguments] = Default::default();
            self.calls.push(ToolCall { id, name, arguments });
            self.call_indexes.push(index);
            self.size += ITEM_BYTES;
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        if let Some(id) = id.filter(|_| call.id.is_empty()) {
            call.id.push_str(id);
            self.size += id.len();
        }
        if let Some(name) = name.filter(|&name| name != call.name) {
            call.name.push_str(name);
            self.size += name.len();
        }
        call.arguments.push_str(&arguments);
        self.size += arguments.len();
    }
}

/// Some servers give every call the same index, or none, and some give no ids either.
fn starts_another(last: &ToolCall, id: Option<&str>, name: Option<&str>, arguments: &str) -> bool {
    let Some(name) = name.filter(|_| !last.name.is_empty()) else { return false };
    let has_new_id = id.is_some_and(|id| !last.id.is_empty() && id != last.id);
    let last_is_complete = || {
        last.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&last.arguments).is_ok()
    };
    has_new_id || (name != last.name || !arguments.trim().is_empty()) && last_is_complete()
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A relay that passes its figures through floats writes `12.0`.
fn tokens(count: &Value) -> Option<u64> {
    count.as_f64().filter(|&count| count >= 0.0).map(|count| count as u64)
}

fn reported(usage: &Value, chunk: &Value) -> Option<Reported> {
    let named = |name: &str| tokens(&usage[name]);
    let by_cache =
        || named("prompt_cache_hit_tokens")?.checked_add(named("prompt_cache_miss_tokens")?);
    let input = named("prompt_tokens").or_else(|| named("input_tokens")).or_else(by_cache);
    // No prompt is empty: zeros are a server's way of not counting.
    let input = input.filter(|&tokens| tokens > 0)?;
    let output = named("completion_tokens").or_else(|| named("output_tokens"));
    // Some providers count reasoning in the total alone.
    let rest_of_total = named("total_tokens").and_then(|total| total.checked_sub(input));
    let cached = [
        &usage["prompt_cache_hit_tokens"],
        &usage["prompt_tokens_details"]["cached_tokens"],
        &usage["cached_tokens"],
        &chunk["timings"]["cache_n"],
    ];
    // With the user's own upstream key, OpenRouter's `cost` is only its fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or_default();
    Some(Reported {
        input,
        cached: cached.into_iter().find_map(tokens).unwrap_or_default().min(input),
        output: output.max(rest_of_total).unwrap_or_default(),
        cost_usd: usage["cost"].as_f64().map(|cost| cost + upstream).filter(|&cost| cost >= 0.0),
    })
}

//! Reads the chunks of a chat completion.

use serde_json::Value;

use super::calls::{StreamedCalls, is_complete};
use crate::billing::RequestTokens;
use crate::protocol::completion::{
    Completion, ITEM_BYTES, StreamReader, filled, items, keep_unknown, reported_cost, tokens,
};

/// The fields of a message that are read here, or that only a reply may have.
const KNOWN: [&str; 9] = [
    "role",
    "content",
    "refusal",
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "tool_calls",
    "function_call",
    "index",
];

#[derive(Default)]
pub(super) struct ChatReader {
    calls: StreamedCalls,
}

impl StreamReader for ChatReader {
    fn event(&mut self, chunk: &Value, into: &mut Completion) {
        let choice = &chunk["choices"][0];
        into.note_model(&chunk["model"]);
        let usage = [&chunk["usage"], &choice["usage"], &chunk["x_groq"]["usage"]];
        let usage = usage.into_iter().find_map(|usage| Some((read_usage(usage, chunk)?, usage)));
        let size_before = into.size;
        into.note_failure(choice);
        into.note_failure(chunk);
        let is_whole = !choice["delta"].is_object() && choice["message"].is_object();
        self.delta(&choice[if is_whole { "message" } else { "delta" }], is_whole, into);
        if let Some((tokens, sent)) = usage {
            into.usage = Some(tokens);
            into.is_usage_partial = tokens.output == 0 && sent["completion_tokens"].is_null();
        } else if into.size > size_before {
            // Some servers send a running count, which the text of later chunks then outgrows.
            into.is_usage_partial = true;
        }
        // Some servers put the word "null" in every chunk before the last. Once a reply is known
        // to be cut off, a repeated finish reason doesn't make it whole.
        if let Some(reason) = filled(&choice["finish_reason"]).map(str::to_ascii_lowercase)
            && reason != "null"
            && !into.is_cut_off()
        {
            into.finish_reason = Some(reason);
        }
    }

    fn document(&mut self, document: &Value, into: &mut Completion) -> bool {
        self.event(document, into);
        if document["choices"][0]["message"].is_object() {
            into.finish_reason.get_or_insert_with(|| "stop".into());
        }
        document["choices"].is_array()
    }

    fn finish(&mut self, into: &mut Completion) {
        into.calls = std::mem::take(&mut self.calls).finish();
        // Some servers never give a reason. A relay may also say `[DONE]` when its source broke
        // off, but then no usage comes, and a call is left open.
        let looks_whole = into.usage.is_some()
            || into.calls.last().is_none_or(|(call, _)| is_complete(&call.arguments));
        let has_said_something = !into.content.is_empty() || !into.calls.is_empty();
        if into.is_over && has_said_something && looks_whole {
            into.finish_reason.get_or_insert_with(|| "stop".into());
        }
    }
}

impl ChatReader {
    fn delta(&mut self, delta: &Value, is_whole: bool, into: &mut Completion) {
        let parts = items(&delta["content"]);
        let texts = parts.iter().map(|part| &part["text"]);
        for text in texts.chain([&delta["content"], &delta["refusal"]]).filter_map(filled) {
            into.content.push_str(text);
            into.size += text.len();
        }
        // Mistral sends its reasoning among the parts. A server that fills both of the other
        // names fills them alike.
        let in_parts = parts.iter().flat_map(|part| items(&part["thinking"]));
        let beside = filled(&delta["reasoning_content"]).or(filled(&delta["reasoning"]));
        for text in in_parts.filter_map(|part| filled(&part["text"])).chain(beside) {
            into.reasoning.push_str(text);
            into.size += text.len();
        }
        for detail in items(&delta["reasoning_details"]) {
            into.size += absorb_detail(&mut into.opaque.reasoning, detail);
        }
        for piece in items(&delta["tool_calls"]) {
            into.size += self.calls.absorb(piece, is_whole);
        }
        into.size += keep_unknown(&mut into.opaque.fields, delta, &KNOWN);
    }
}

/// OpenRouter streams a block of reasoning as many details, and wants it back as one.
/// Returns the bytes that it added.
fn absorb_detail(details: &mut Vec<Value>, detail: &Value) -> usize {
    let Some(fields) = detail.as_object() else { return 0 };
    let continued = details.last_mut().filter(|last| {
        last["type"] == detail["type"]
            && last["index"] == detail["index"]
            && detail["data"].is_null()
    });
    let Some(Value::Object(last)) = continued else {
        details.push(detail.clone());
        return ITEM_BYTES + detail.to_string().len();
    };
    let mut added = 0;
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match (name.as_str(), last.get_mut(name), value) {
            ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                text.push_str(more);
                added += more.len();
            }
            (_, Some(old), _) if old == value || *value == "" => {}
            _ => {
                added += name.len() + value.to_string().len();
                last.insert(name.clone(), value.clone());
            }
        }
    }
    added
}

fn read_usage(usage: &Value, chunk: &Value) -> Option<RequestTokens> {
    let named = |name: &str| tokens(&usage[name]);
    let by_cache =
        || named("prompt_cache_hit_tokens")?.checked_add(named("prompt_cache_miss_tokens")?);
    let input = named("prompt_tokens").or_else(|| named("input_tokens")).or_else(by_cache);
    // A prompt always has tokens, so a count of 0 means that the server doesn't count.
    let input = input.filter(|&tokens| tokens > 0)?;
    let output = named("completion_tokens").or_else(|| named("output_tokens"));
    // Some providers count reasoning in the total alone.
    let rest_of_total = named("total_tokens").and_then(|total| total.checked_sub(input));
    let details = &usage["prompt_tokens_details"];
    let cached = [
        &usage["prompt_cache_hit_tokens"],
        &details["cached_tokens"],
        &usage["cached_tokens"],
        &chunk["timings"]["cache_n"],
    ];
    let cached = cached.into_iter().find_map(tokens).unwrap_or_default().min(input);
    let written = tokens(&details["cache_write_tokens"]).or(named("cache_creation_input_tokens"));
    Some(RequestTokens {
        input,
        cached,
        cache_write: written.unwrap_or_default().min(input - cached),
        output: output.max(rest_of_total).unwrap_or_default(),
        cost_usd: reported_cost(usage),
    })
}

//! Reads the events of a Messages reply.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::billing::RequestTokens;
use crate::conversation::{Fields, ToolCall};
use crate::protocol::completion::{
    Completion, ITEM_BYTES, StreamReader, filled, items, keep_unknown, reported_cost, text, tokens,
};

#[derive(Default)]
pub(super) struct MessagesReader {
    /// By the stream's index.
    blocks: BTreeMap<u64, StreamedBlock>,
    /// The first event has the input, and the last the output and any corrections.
    usage: Map<String, Value>,
}

#[derive(Default)]
struct StreamedBlock {
    /// As it was opened, with what its deltas have added.
    fields: Map<String, Value>,
    /// A call's arguments.
    json: String,
}

impl StreamReader for MessagesReader {
    fn event(&mut self, event: &Value, into: &mut Completion) {
        let index = event["index"].as_u64().unwrap_or_default();
        match text(&event["type"]) {
            "message_start" => {
                into.note_model(&event["message"]["model"]);
                self.note_usage(&event["message"]["usage"], into);
                into.is_usage_partial = true;
            }
            "content_block_start" => self.open(index, &event["content_block"], into),
            "content_block_delta" => self.extend(index, &event["delta"], into),
            "content_block_stop" => into.is_working_unseen = false,
            "message_delta" => {
                note_stop(&event["delta"], into);
                self.note_usage(&event["usage"], into);
                into.is_usage_partial &= event["usage"]["output_tokens"].is_null();
            }
            "message_stop" => into.is_over = true,
            _ => into.note_failure(event),
        }
    }

    fn document(&mut self, message: &Value, into: &mut Completion) -> bool {
        into.note_failure(message);
        into.note_model(&message["model"]);
        self.note_usage(&message["usage"], into);
        for (index, block) in (0..).zip(items(&message["content"])) {
            self.open(index, block, into);
        }
        note_stop(message, into);
        let is_reply = message["content"].is_array();
        into.is_over |= is_reply;
        is_reply
    }

    fn finish(&mut self, into: &mut Completion) {
        if into.is_over && !self.blocks.is_empty() {
            into.finish_reason.get_or_insert_with(|| "stop".into());
        }
        for StreamedBlock { fields, json } in std::mem::take(&mut self.blocks).into_values() {
            let block = Value::Object(fields);
            match text(&block["type"]) {
                "text" => into.content.push_str(text(&block["text"])),
                "tool_use" => into.calls.push(call(&block, json)),
                "thinking" | "redacted_thinking" => {
                    into.reasoning.push_str(text(&block["thinking"]));
                    into.opaque.reasoning.push(block);
                }
                _ => {}
            }
        }
    }
}

impl MessagesReader {
    fn open(&mut self, index: u64, block: &Value, into: &mut Completion) {
        into.size += ITEM_BYTES + block.to_string().len();
        // Anthropic sends a call's long argument in one piece, and may send none of the reasoning.
        into.is_working_unseen = block["type"] != "text";
        let fields = block.as_object().cloned().unwrap_or_default();
        self.blocks.entry(index).or_insert(StreamedBlock { fields, json: String::new() });
    }

    fn extend(&mut self, index: u64, delta: &Value, into: &mut Completion) {
        let block = self.blocks.entry(index).or_insert_with(|| {
            into.size += ITEM_BYTES;
            StreamedBlock::default()
        });
        if let Some(piece) = filled(&delta["partial_json"]) {
            block.json.push_str(piece);
            into.size += piece.len();
        }
        for (field, kind) in [("text", "text"), ("thinking", "thinking"), ("signature", "thinking")]
        {
            let Some(piece) = filled(&delta[field]) else { continue };
            block.fields.entry("type").or_insert_with(|| kind.into());
            match block.fields.get_mut(field) {
                Some(Value::String(so_far)) => so_far.push_str(piece),
                _ => drop(block.fields.insert(field.into(), piece.into())),
            }
            into.size += piece.len();
        }
    }

    fn note_usage(&mut self, usage: &Value, into: &mut Completion) {
        let figures = usage.as_object().into_iter().flatten();
        // Some servers fill the last event's input figures with zeros.
        let figures = figures.filter(|(_, value)| !value.is_null() && **value != 0);
        self.usage.extend(figures.map(|(name, value)| (name.clone(), value.clone())));
        let named = |name: &str| self.usage.get(name).and_then(tokens).unwrap_or_default();
        let (cached, cache_write) =
            (named("cache_read_input_tokens"), named("cache_creation_input_tokens"));
        // Unlike OpenAI's, this protocol's `input_tokens` leaves the cache out.
        let input = named("input_tokens").saturating_add(cached).saturating_add(cache_write);
        let cost_usd = reported_cost(usage).or(into.usage.and_then(|usage| usage.cost_usd));
        let output = named("output_tokens");
        into.usage =
            (input > 0).then_some(RequestTokens { input, cached, cache_write, output, cost_usd });
    }
}

fn note_stop(message: &Value, into: &mut Completion) {
    let Some(reason) = filled(&message["stop_reason"]) else { return };
    into.finish_reason = Some(match reason {
        "tool_use" => "tool_calls".into(),
        "refusal" => "content_filter".into(),
        other => other.to_ascii_lowercase(),
    });
}

fn call(block: &Value, json: String) -> (ToolCall, Fields) {
    let is_streamed = !json.is_empty() || block["input"].is_null();
    let arguments = if is_streamed { json } else { block["input"].to_string() };
    let mut fields = Fields::new();
    keep_unknown(&mut fields, block, &["type", "id", "name", "input", "index"]);
    let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
    (ToolCall { id, name, arguments }, fields)
}

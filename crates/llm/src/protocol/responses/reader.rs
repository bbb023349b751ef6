//! Reads the events of a Responses reply.
//!
//! Each item of the output is sent whole when it is done, and all again at the end. The deltas
//! before that show that the model is working, and stand in where a server sends nothing else.

use serde_json::Value;

use crate::billing::RequestTokens;
use crate::conversation::{Fields, ToolCall};
use crate::protocol::completion::{
    Completion, ITEM_BYTES, StreamReader, filled, items, keep_unknown, reported_cost, text, tokens,
};

#[derive(Default)]
pub(super) struct ResponsesReader {
    items: Vec<StreamedItem>,
}

#[derive(Default)]
struct StreamedItem {
    index: Option<u64>,
    /// As it was last sent.
    sent: Value,
    deltas: String,
}

impl StreamReader for ResponsesReader {
    fn event(&mut self, event: &Value, into: &mut Completion) {
        let index = event["output_index"].as_u64();
        match text(&event["type"]).trim_start_matches("response.") {
            "created" => into.note_model(&event["response"]["model"]),
            "output_item.added" => {
                into.size += ITEM_BYTES;
                // OpenAI sends nothing of its reasoning until that is over.
                into.is_working_unseen = event["item"]["type"] == "reasoning";
                self.items.push(StreamedItem {
                    index,
                    sent: event["item"].clone(),
                    ..StreamedItem::default()
                });
            }
            "output_item.done" => {
                let (sent, size) = (&event["item"], event["item"].to_string().len());
                let item = self.item(index, &sent["id"], text(&sent["type"]));
                into.size += size.saturating_sub(item.deltas.len());
                into.is_working_unseen = false;
                item.sent = sent.clone();
            }
            "completed" | "incomplete" | "failed" => self.end(&event["response"], into),
            name if name.ends_with(".delta") => {
                let piece = text(&event["delta"]);
                into.size += piece.len();
                let kind = match name {
                    "output_text.delta" | "refusal.delta" => "message",
                    "function_call_arguments.delta" => "function_call",
                    "reasoning_text.delta" => "reasoning",
                    _ => return,
                };
                self.item(index, &event["item_id"], kind).deltas.push_str(piece);
            }
            _ => into.note_failure(event),
        }
    }

    fn document(&mut self, response: &Value, into: &mut Completion) -> bool {
        into.note_failure(response);
        let is_reply = response["output"].is_array();
        if is_reply {
            self.end(response, into);
        }
        is_reply
    }

    fn finish(&mut self, into: &mut Completion) {
        for StreamedItem { sent, deltas, .. } in std::mem::take(&mut self.items) {
            let parts = items(&sent["content"]).iter();
            let parts = parts.filter_map(|part| filled(&part["text"]).or(filled(&part["refusal"])));
            let whole: String = parts.chain(filled(&sent["arguments"])).collect();
            let said = if whole.is_empty() { deltas } else { whole };
            match text(&sent["type"]) {
                "message" => {
                    if !into.content.is_empty() && !said.is_empty() {
                        into.content.push_str("\n\n");
                    }
                    into.content.push_str(&said);
                    into.opaque.fields = unknown(&sent, &["role", "content"]);
                }
                "function_call" => {
                    let (id, name) = (text(&sent["call_id"]).into(), text(&sent["name"]).into());
                    let fields = unknown(&sent, &["call_id", "name", "arguments"]);
                    into.calls.push((ToolCall { id, name, arguments: said }, fields));
                }
                "reasoning" => {
                    into.reasoning.push_str(&said);
                    // An item with only an id refers to the provider's store, which we don't use.
                    if filled(&sent["encrypted_content"]).is_some()
                        || !items(&sent["content"]).is_empty()
                    {
                        into.opaque.reasoning.push(sent);
                    }
                }
                _ => {}
            }
        }
    }
}

impl ResponsesReader {
    /// The item that an event is about. llama.cpp gives no index, and a relay may change the ids.
    fn item(&mut self, index: Option<u64>, id: &Value, kind: &str) -> &mut StreamedItem {
        let last = |is_it: &dyn Fn(&StreamedItem) -> bool| {
            self.items.iter().rposition(|item| item.sent["type"] == kind && is_it(item))
        };
        let found = match index {
            Some(_) => last(&|item| item.index == index),
            None => last(&|item| item.sent["id"] == *id),
        };
        let position = found.unwrap_or_else(|| {
            let sent = serde_json::json!({"type": kind, "id": id});
            self.items.push(StreamedItem { index, sent, ..StreamedItem::default() });
            self.items.len() - 1
        });
        &mut self.items[position]
    }

    fn end(&mut self, response: &Value, into: &mut Completion) {
        into.is_over = true;
        into.note_model(&response["model"]);
        into.note_failure(response);
        into.usage = read_usage(&response["usage"]);
        let output = items(&response["output"]);
        if !output.is_empty() {
            let item =
                |sent: &Value| StreamedItem { sent: sent.clone(), ..StreamedItem::default() };
            self.items = output.iter().map(item).collect();
        }
        let reason = match text(&response["status"]) {
            "incomplete" => filled(&response["incomplete_details"]["reason"]).unwrap_or("length"),
            "failed" => "error",
            "cancelled" => "cancelled",
            _ => "stop",
        };
        into.finish_reason = Some(reason.to_ascii_lowercase());
    }
}

/// The fields of an item to send back, such as its `id` and its `phase`.
fn unknown(item: &Value, known: &[&str]) -> Fields {
    let mut fields = Fields::new();
    keep_unknown(&mut fields, item, &[known, &["type"]].concat());
    fields
}

fn read_usage(usage: &Value) -> Option<RequestTokens> {
    let input = tokens(&usage["input_tokens"]).filter(|&tokens| tokens > 0)?;
    let part = |name: &str| tokens(&usage["input_tokens_details"][name]).unwrap_or_default();
    let cached = part("cached_tokens").min(input);
    Some(RequestTokens {
        input,
        cached,
        cache_write: part("cache_write_tokens").min(input - cached),
        output: tokens(&usage["output_tokens"]).unwrap_or_default(),
        cost_usd: reported_cost(usage),
    })
}

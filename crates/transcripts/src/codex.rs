//! Codex's log, which it calls a rollout. Each line has a kind and a payload.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::event::{ToolOwner, hashed};
use crate::json::{Raw, field, has};
use crate::{CacheLife, HostEvent, HostRequest, JobReply, TokenCounts};

#[derive(Deserialize)]
struct CodexLine<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<Timestamp>,
    payload: Option<Payload<'a>>,
}

/// The fields that we take from a payload or an item of any kind.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: Raw<'a>,
    forked_from_id: Raw<'a>,
    history_base: Raw<'a>,
    turn_id: Raw<'a>,
    response_id: Raw<'a>,
    call_id: Raw<'a>,
    model: Raw<'a>,
    name: Raw<'a>,
    tool: Raw<'a>,
    message: Raw<'a>,
    text: Raw<'a>,
    content: Raw<'a>,
    output: Raw<'a>,
    result: Raw<'a>,
    item: Raw<'a>,
    parsed_cmd: Raw<'a>,
    path: Raw<'a>,
    usage: Raw<'a>,
    info: Raw<'a>,
    num_turns: Raw<'a>,
}

#[derive(Clone, Copy, Default, PartialEq, Hash, Deserialize)]
#[serde(default)]
struct CodexUsage {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct HistoryBase {
    thread_id: String,
    end_byte_offset: u64,
}

#[derive(Deserialize)]
struct CodexCounts {
    total_token_usage: CodexUsage,
    last_token_usage: CodexUsage,
}

#[derive(Default)]
pub(crate) struct Codex {
    /// The thread whose requests this log may have copies of: the one it forked from, or itself.
    origin: String,
    model: Option<Arc<str>>,
    /// Whether the log has `token_usage_record`s, which its `token_count`s only repeat.
    has_records: bool,
    total: CodexUsage,
    /// Whether the reply whose usage comes next called one of Codex's own tools.
    does_own_work: bool,
    awaited: HashMap<String, ToolOwner>,
    proposed_plan: Option<String>,
    now: Timestamp,
}

/// What a prompt approves, if it is one that Codex sends when the person accepts a plan.
pub enum PlanApproval<'a> {
    /// The plan that the host has just proposed.
    Proposed,
    /// The plan in this file, in a fresh thread.
    File(&'a str),
}

impl<'a> PlanApproval<'a> {
    pub fn in_prompt(prompt: &'a str) -> Option<Self> {
        let prompt = prompt.trim();
        let path = || {
            prompt.strip_prefix("Read the approved plan at ")?.strip_suffix(" and implement it.")
        };
        if prompt == "Implement the plan." { Some(Self::Proposed) } else { path().map(Self::File) }
    }
}

impl Codex {
    pub(crate) fn read(
        &mut self,
        bytes: &[u8],
        events: &mut VecDeque<HostEvent>,
    ) -> serde_json::Result<()> {
        if self.awaited.is_empty() && has(&bytes[..bytes.len().min(200)], "_call_output\"") {
            return Ok(());
        }
        let line: CodexLine = serde_json::from_slice(bytes)?;
        let payload = line.payload.unwrap_or_default();
        self.now = line.timestamp.unwrap_or(self.now);
        let text = |raw| field::<String>(raw).unwrap_or_default();
        match (line.kind, payload.kind) {
            ("session_meta", _) if self.origin.is_empty() => {
                self.origin = text(payload.forked_from_id.or(payload.id));
                let base = field::<HistoryBase>(payload.history_base);
                events.extend(base.map(|it| HostEvent::Forked {
                    thread: it.thread_id,
                    bytes: it.end_byte_offset,
                }));
            }
            ("turn_context", _) => self.note_model(payload.model),
            ("token_usage_record", _) => {
                self.has_records = true;
                self.note_model(payload.model);
                let usage = serde_json::from_str(payload.usage.map_or("", RawValue::get))?;
                let id = hashed((text(payload.response_id), text(payload.turn_id), usage));
                events.push_back(self.request(id, usage));
            }
            ("event_msg", "token_count") if !self.has_records => {
                events.extend(field(payload.info).and_then(|counts| self.counted(&counts)));
            }
            ("compacted", _) => events.push_back(HostEvent::Summary(text(payload.message))),
            ("event_msg", "item_completed") => {
                self.item(&field(payload.item).unwrap_or_default(), events);
            }
            // Older versions have these two in place of items.
            ("event_msg", "user_message") => self.prompt(text(payload.message), events),
            ("event_msg", "agent_message") => {
                events.push_back(HostEvent::Said(text(payload.message)))
            }
            ("event_msg", "thread_rolled_back") => {
                events.extend(field(payload.num_turns).map(HostEvent::Rewound));
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                self.call(&text(payload.name), text(payload.call_id), events);
            }
            ("response_item", "function_call_output") => {
                let tool = self.awaited.remove(&text(payload.call_id));
                events.extend(tool.and_then(|tool| JobReply::event(&joined(payload.output), tool)));
            }
            _ => {}
        }
        Ok(())
    }

    fn note_model(&mut self, model: Raw) {
        let model = field::<&str>(model).filter(|model| self.model.as_deref() != Some(model));
        self.model = model.map(Arc::from).or(self.model.take());
    }

    /// A `token_count` is repeated whenever a rate limit changes. Only a new total is a request.
    fn counted(&mut self, counts: &CodexCounts) -> Option<HostEvent> {
        let (total, last) = (counts.total_token_usage, counts.last_token_usage);
        let is_new = std::mem::replace(&mut self.total, total) != total && last.input_tokens > 0;
        is_new.then(|| self.request(hashed((&self.origin, total)), last))
    }

    fn request(&mut self, id: u64, usage: CodexUsage) -> HostEvent {
        HostEvent::Request(HostRequest {
            id,
            at: self.now,
            model: self.model.clone().unwrap_or_else(|| "unknown".into()),
            tokens: TokenCounts {
                input: usage.input_tokens,
                cached: usage.cached_input_tokens,
                cache_write: usage.cache_write_input_tokens,
                cache_write_1h: 0,
                output: usage.output_tokens,
            },
            cache: CacheLife::HalfAnHour,
            is_subagents: false,
            does_own_work: std::mem::take(&mut self.does_own_work),
        })
    }

    fn call(&mut self, name: &str, id: String, events: &mut VecDeque<HostEvent>) {
        let tool = ToolOwner::named(name);
        events.extend((name == "apply_patch").then_some(HostEvent::Edit));
        events.extend((tool == ToolOwner::StartsJob).then(|| HostEvent::Delegated(id.clone())));
        if tool == ToolOwner::Hosts {
            self.does_own_work = true;
        } else {
            self.awaited.insert(id, tool);
        }
    }

    fn item(&mut self, item: &Payload, events: &mut VecDeque<HostEvent>) {
        match item.kind {
            "UserMessage" => self.prompt(joined(item.content), events),
            "AgentMessage" => events.push_back(HostEvent::Said(joined(item.content))),
            "Plan" => {
                self.proposed_plan = field(item.text);
                events.extend(self.proposed_plan.clone().map(HostEvent::Said));
            }
            "FileChange" => events.push_back(HostEvent::Edit),
            "CommandExecution" => {
                let parts: Vec<Payload> = field(item.parsed_cmd).unwrap_or_default();
                let reads = parts.iter().filter(|part| part.kind == "read");
                events.extend(reads.filter_map(|part| field(part.path)).map(HostEvent::Read));
            }
            // A call from a script, in "code mode", is seen only here.
            "McpToolCall" => {
                let tool = ToolOwner::named(field(item.tool).unwrap_or_default());
                let content = field::<Payload>(item.result).and_then(|result| result.content);
                if tool != ToolOwner::Hosts {
                    events.extend(JobReply::event(&joined(content), tool));
                }
            }
            _ => {}
        }
    }

    fn prompt(&mut self, text: String, events: &mut VecDeque<HostEvent>) {
        events.extend(match PlanApproval::in_prompt(&text) {
            Some(PlanApproval::Proposed) => self.proposed_plan.take().map(HostEvent::Plan),
            Some(PlanApproval::File(path)) => Some(HostEvent::PlanFile(path.into())),
            None => None,
        });
        self.awaited.clear();
        events.push_back(HostEvent::Prompt { at: self.now, text });
    }
}

/// The text of a content, which is a string or a list of parts.
fn joined(content: Raw) -> String {
    let parts = || {
        let parts: Vec<Payload> = field(content).unwrap_or_default();
        parts.iter().filter_map(|part| field(part.text)).collect::<Vec<String>>().join("\n")
    };
    field(content).unwrap_or_else(parts)
}

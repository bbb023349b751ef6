//! Claude Code's log: a line for each block of a reply, each with the request's usage.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::event::{ToolOwner, hashed};
use crate::json::{Raw, field, has};
use crate::{CacheLife, HostEvent, HostRequest, JobReply, TokenCounts};

/// How the result of a call starts when the person refused it, and what precedes their reason.
const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
const REASON: &str = "the user said:";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeLine<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<Timestamp>,
    #[serde(borrow)]
    message: Option<ClaudeMessage<'a>>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    parent_uuid: Option<&'a str>,
    request_ref: Option<&'a str>,
    prompt_cache_requested: Option<&'a str>,
    turn_origin: Option<&'a str>,
    origin: Raw<'a>,
    plan_content: Raw<'a>,
    tool_use_result: Raw<'a>,
    attachment: Raw<'a>,
    data: Option<SubagentProgress<'a>>,
}

/// Versions of early 2026 copied each line of a subagent into a `progress` line.
#[derive(Deserialize)]
struct SubagentProgress<'a> {
    #[serde(borrow)]
    message: Raw<'a>,
}

#[derive(Deserialize)]
struct ClaudeMessage<'a> {
    id: Option<&'a str>,
    model: Option<Cow<'a, str>>,
    content: Raw<'a>,
    usage: Option<ClaudeUsage>,
}

#[derive(Deserialize)]
struct ClaudeUsage {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheWrites>,
    output_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContentBlock<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    text: Raw<'a>,
    id: &'a str,
    name: &'a str,
    input: Raw<'a>,
    tool_use_id: &'a str,
    content: Raw<'a>,
    is_error: Option<bool>,
}

/// The few fields that we take from a call's input, a call's result, an origin or an attachment.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BlockDetail<'a> {
    kind: &'a str,
    #[serde(rename = "type")]
    attached: &'a str,
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    plan: Option<String>,
    answers: Map<String, Value>,
    prompt: Raw<'a>,
    #[serde(rename = "commandMode")]
    mode: Option<&'a str>,
}

/// A call whose result we read.
enum Awaited {
    Ours(ToolOwner),
    /// With the plan that was proposed. The person may edit it before approving.
    Plan(Option<String>),
    Question,
}

#[derive(Default)]
pub(crate) struct Claude {
    awaited: HashMap<String, Awaited>,
    /// The line that each prompt followed. A second prompt after the same line is a rewind.
    prompt_parents: Vec<Option<u64>>,
    model: Arc<str>,
    /// Older logs show the cache's life only on a request that writes to it.
    has_hour_cache: bool,
    now: Timestamp,
}

impl Claude {
    pub(crate) fn read(
        &mut self,
        bytes: &[u8],
        events: &mut VecDeque<HostEvent>,
    ) -> serde_json::Result<()> {
        let is_of_interest = if has(bytes, "\"tool_use_id\"") {
            !self.awaited.is_empty() || has(bytes, "\"usage\"") || has(bytes, REASON)
        } else {
            ["\"assistant\"", "\"user\"", "\"queued_command\""].iter().any(|it| has(bytes, it))
        };
        if !is_of_interest {
            return Ok(());
        }
        let line: ClaudeLine = serde_json::from_slice(bytes)?;
        self.now = line.timestamp.unwrap_or(self.now);
        match line.kind {
            "assistant" => self.reply(&line, events),
            "user" => self.user(&line, events),
            "attachment" if line.is_sidechain != Some(true) => events.extend(queued(&line)),
            "progress" => {
                let copied = field::<ClaudeLine>(line.data.and_then(|data| data.message));
                if let Some(copied) = copied.filter(|copied| copied.kind == "assistant") {
                    self.reply(&ClaudeLine { is_sidechain: Some(true), ..copied }, events);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn reply(&mut self, line: &ClaudeLine, events: &mut VecDeque<HostEvent>) {
        let Some(message) = &line.message else { return };
        // Claude Code writes its own error messages as replies of this model.
        if message.model.as_deref() == Some("<synthetic>") {
            return;
        }
        let blocks: Vec<ContentBlock> = field(message.content).unwrap_or_default();
        let calls = || blocks.iter().filter(|block| block.kind == "tool_use");
        let does_own_work = calls().any(|call| ToolOwner::named(call.name) == ToolOwner::Hosts);
        events.extend(self.request(line, message, does_own_work).map(HostEvent::Request));
        if line.is_sidechain != Some(true) {
            events.extend(texts(message.content).into_iter().map(HostEvent::Said));
        }
        for call in calls() {
            let input = || field::<BlockDetail>(call.input).unwrap_or_default();
            let awaited = match (call.name, ToolOwner::named(call.name)) {
                ("Read", _) => {
                    events.extend(input().file_path.map(HostEvent::Read));
                    continue;
                }
                ("Edit" | "MultiEdit" | "Write" | "NotebookEdit", _) => {
                    let path = input().file_path.unwrap_or_default().replace('\\', "/");
                    events.extend((!path.contains("/.claude/plans/")).then_some(HostEvent::Edit));
                    continue;
                }
                ("ExitPlanMode", _) => Awaited::Plan(input().plan),
                ("AskUserQuestion", _) => Awaited::Question,
                (_, ToolOwner::Hosts) => continue,
                (_, tool) => Awaited::Ours(tool),
            };
            if matches!(awaited, Awaited::Ours(ToolOwner::StartsJob)) {
                events.push_back(HostEvent::Delegated(call.id.into()));
            }
            self.awaited.insert(call.id.into(), awaited);
        }
    }

    fn request(
        &mut self,
        line: &ClaudeLine,
        message: &ClaudeMessage,
        does_own_work: bool,
    ) -> Option<HostRequest> {
        let usage = message.usage.as_ref()?;
        let [fresh, cached, cache_write, cache_write_1h, output] = [
            usage.input_tokens,
            usage.cache_read_input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_creation.as_ref().and_then(|writes| writes.ephemeral_1h_input_tokens),
            usage.output_tokens,
        ]
        .map(Option::unwrap_or_default);
        let input = fresh.saturating_add(cached).saturating_add(cache_write);
        self.has_hour_cache = match line.prompt_cache_requested {
            Some(life) => life == "1h",
            None if cache_write > 0 => cache_write_1h > 0,
            None => self.has_hour_cache,
        };
        let model = message.model.as_deref().unwrap_or("unknown");
        if *self.model != *model {
            self.model = model.into();
        }
        let at = line.timestamp.unwrap_or(self.now);
        // Some gateways number their replies from 1 in every session, so the id alone won't do.
        let id =
            message.id.map_or_else(|| hashed((at, input)), |id| hashed((id, line.request_ref)));
        Some(HostRequest {
            id,
            at,
            model: self.model.clone(),
            tokens: TokenCounts { input, cached, cache_write, cache_write_1h, output },
            cache: if self.has_hour_cache { CacheLife::OneHour } else { CacheLife::FiveMinutes },
            is_subagents: line.is_sidechain == Some(true),
            does_own_work,
        })
    }

    /// A `user` line is whatever is sent to the model, of which the person's words are a small part.
    fn user(&mut self, line: &ClaudeLine, events: &mut VecDeque<HostEvent>) {
        let content = line.message.as_ref().and_then(|message| message.content);
        let blocks: Vec<ContentBlock> = field(content).unwrap_or_default();
        let results = || blocks.iter().filter(|block| block.kind == "tool_result");
        if results().next().is_some() {
            return events.extend(results().filter_map(|result| self.result(line, result)));
        }
        if line.is_sidechain == Some(true) {
            return;
        }
        let texts = texts(content);
        if line.is_compact_summary == Some(true) {
            return events.push_back(HostEvent::Summary(texts.join("\n")));
        }
        if let Some(plan) = field::<String>(line.plan_content) {
            let text = format!("Implement the plan: {}", plan.lines().next().unwrap_or_default());
            events.push_back(HostEvent::Plan(plan));
            return self.prompt(line, text, events);
        }
        let origin =
            field::<BlockDetail>(line.origin).map(|origin| origin.kind).or(line.turn_origin);
        if texts.first().is_some_and(|text| tag_of(text) == Some("task-notification")) {
            return events.extend(notification(&texts[0]));
        }
        if line.is_meta == Some(true) || !matches!(origin, None | Some("human" | "sdk")) {
            return;
        }
        // If the log says where a prompt came from and it is one plain text, the person typed it,
        // even if it starts with a tag.
        let is_typed = line.origin.is_some() && blocks.is_empty();
        let words: Vec<_> = texts.iter().filter_map(|text| persons_words(text, is_typed)).collect();
        if !words.is_empty() {
            self.prompt(line, words.join("\n"), events);
        }
    }

    fn prompt(&mut self, line: &ClaudeLine, text: String, events: &mut VecDeque<HostEvent>) {
        let parent = line.parent_uuid.map(hashed);
        // Nobody rewinds further, and the search must not grow with the session.
        let mut latest = self.prompt_parents.iter().rev().take(100);
        if let Some(back) = latest.position(|earlier| parent.is_some() && *earlier == parent) {
            self.prompt_parents.truncate(self.prompt_parents.len() - back - 1);
            events.push_front(HostEvent::Rewound(back + 1));
        }
        self.prompt_parents.push(parent);
        self.awaited.clear();
        events.push_back(HostEvent::Prompt { at: self.now, text });
    }

    fn result(&mut self, line: &ClaudeLine, result: &ContentBlock) -> Option<HostEvent> {
        let awaited = self.awaited.remove(result.tool_use_id);
        let text = || texts(result.content).concat();
        if result.is_error == Some(true) {
            let text = text();
            let (_, reason) = text.strip_prefix(REFUSAL)?.split_once(REASON)?;
            return Some(HostEvent::Answer(reason.trim().into()));
        }
        let detail = || field::<BlockDetail>(line.tool_use_result).unwrap_or_default();
        match awaited? {
            Awaited::Ours(tool) => {
                let text = text();
                let has_moved =
                    || text.contains("to the background").then_some(HostEvent::InBackground);
                JobReply::event(&text, tool).or_else(has_moved)
            }
            Awaited::Plan(proposed) => detail().plan.or(proposed).map(HostEvent::Plan),
            Awaited::Question => {
                let answers = detail().answers.into_iter();
                let answers = answers.filter_map(|(question, answer)| {
                    Some(format!("Asked {question:?}, I chose: {}", answer.as_str()?))
                });
                Some(HostEvent::Answer(answers.collect::<Vec<_>>().join("\n")))
            }
        }
    }
}

/// The texts of a content, which is a string or a list of blocks.
fn texts(content: Raw) -> Vec<String> {
    match field::<Vec<ContentBlock>>(content) {
        Some(blocks) => {
            blocks.iter().filter(|it| it.kind == "text").filter_map(|it| field(it.text)).collect()
        }
        None => Vec::from_iter(field(content)),
    }
}

/// What the person typed while the host was busy.
fn queued(line: &ClaudeLine) -> Vec<HostEvent> {
    let attachment =
        field::<BlockDetail>(line.attachment).filter(|it| it.attached == "queued_command");
    let prompt = attachment.filter(|it| matches!(it.mode, None | Some("prompt")));
    let texts = texts(prompt.and_then(|it| it.prompt));
    texts.iter().filter_map(|text| persons_words(text, false)).map(HostEvent::Answer).collect()
}

/// The events in the news of a background task, if it is a call or a wake-up of ours.
fn notification(text: &str) -> Vec<HostEvent> {
    let result = inside(text, "result").and_then(|it| JobReply::event(it, ToolOwner::AboutJobs));
    let is_ours = result.is_some() || text.contains("Reasonix job");
    is_ours
        .then_some(HostEvent::Woken { is_result: result.is_some() })
        .into_iter()
        .chain(result)
        .collect()
}

/// What the person typed, without what Claude Code wraps around it or adds in tags of its own:
/// a command's output, a reminder, the selection in an editor.
fn persons_words(text: &str, is_typed: bool) -> Option<String> {
    match tag_of(text) {
        Some("command-name" | "command-message") => {
            let arguments = inside(text, "command-args").unwrap_or_default();
            Some(format!("{} {arguments}", inside(text, "command-name")?).trim_end().into())
        }
        Some("bash-input") => Some(format!("!{}", inside(text, "bash-input")?)),
        Some(tag) if !is_typed && tag.contains(['-', '_']) => None,
        _ if text.starts_with("[Request interrupted") || text.trim().is_empty() => None,
        _ => Some(text.into()),
    }
}

/// The name of the tag that a text starts with.
fn tag_of(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix('<')?.split(['>', ' ']).next()
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

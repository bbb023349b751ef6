//! Keeps a conversation within the model's context.
//!
//! Old turns become a list of what was done. No model writes it, so it is free and cannot fail.

use reasonix_base::one_line;
use reasonix_llm::{Message, ToolSpec, estimate_tokens};

use crate::turn::prompts;

/// The system prompt and the task, which are always kept.
pub(crate) const HEAD: usize = 2;

const DIGEST_TITLE: &str = "Older turns were dropped to make room. Read a file again if you need \
    its text. This is what happened in them:";
const STEP: &str = "- ";
const MAX_DIGEST_STEPS: usize = 60;

/// A result shorter than this is not worth cutting.
const MIN_CUT_BYTES: usize = 1000;

/// How full the context is.
pub(crate) struct Gauge {
    limit: Option<u64>,
    tools: u64,
    /// The provider's token count divided by our estimate.
    scale: f64,
}

impl Gauge {
    pub(crate) fn new(limit: Option<u64>, tools: &[ToolSpec]) -> Self {
        Self { limit, tools: estimate_tokens(&serde_json::json!(tools).to_string()), scale: 1.0 }
    }

    /// Learns from what the provider counted for these messages.
    pub(crate) fn calibrate(&mut self, messages: &[Message], counted: u64) {
        // Some servers count only what missed their cache, so a low count proves nothing.
        self.scale = (counted as f64 / (self.tools + tokens(messages)) as f64).max(1.0);
    }

    pub(crate) fn learn_limit(&mut self, limit: Option<u64>) {
        self.limit = self.limit.into_iter().chain(limit).min();
    }

    /// The limit in estimated tokens.
    fn room(&self) -> u64 {
        self.limit.map_or(u64::MAX, |limit| (limit as f64 / self.scale) as u64)
    }

    /// Compaction loses the provider's cache, so it waits until the context is 80% full and has
    /// enough old turns to drop.
    pub(crate) fn is_nearly_full(&self, messages: &[Message]) -> bool {
        let body = messages.get(HEAD..).unwrap_or_default();
        self.tools + tokens(messages) > self.room() / 5 * 4 && tokens(body) > self.room() / 10
    }

    /// The task, the host's instructions, a digest and the latest turns. `None` with no turn to drop.
    pub(crate) fn compact(&self, messages: &[Message], touched: &[String]) -> Option<Vec<Message>> {
        let (head, body) = messages.split_at_checked(HEAD)?;
        let last_turn = body.iter().rposition(|it| matches!(it, Message::Assistant { .. }))?;
        let free = self.room().saturating_sub(self.tools + tokens(head));
        let allowance = (tokens(body) / 2).min(free / 3);

        let (dropped, recent) = match start_of_recent(body, allowance) {
            Some(start) => (&body[..start], body[start..].to_vec()),
            None => match shortened(&body[last_turn..], allowance) {
                Some(turn) => (&body[..last_turn], turn),
                None => (body, Vec::new()),
            },
        };
        let mut kept = head.to_vec();
        kept.extend(dropped.iter().filter_map(prompts::lasting));
        kept.push(digest(dropped, touched, free / 6));
        kept.extend(recent);
        Some(kept)
    }
}

fn tokens(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimated_tokens).sum()
}

/// Where the latest turns that fit begin. That is at the model's message, so no call loses its result.
fn start_of_recent(body: &[Message], allowance: u64) -> Option<usize> {
    let mut used = 0;
    let fitting = body.iter().enumerate().rev().take_while(|(_, message)| {
        used += message.estimated_tokens();
        used <= allowance
    });
    fitting.filter(|(_, it)| matches!(it, Message::Assistant { .. })).map(|(place, _)| place).last()
}

/// A turn with its results cut to share the allowance, if that is enough to make it fit.
fn shortened(turn: &[Message], allowance: u64) -> Option<Vec<Message>> {
    let each = (allowance as usize * 2 / turn.len()).max(MIN_CUT_BYTES);
    let shorten = |message: &Message| match message {
        Message::Tool { tool_call_id, content } if content.len() > each => {
            let start = &content[..content.floor_char_boundary(each / 2)];
            let end = &content[content.ceil_char_boundary(content.len() - each / 2)..];
            Message::tool(tool_call_id, format!("{start}\n[cut to make room]\n{end}"))
        }
        other => other.clone(),
    };
    Some(turn.iter().map(shorten).collect::<Vec<_>>()).filter(|turn| tokens(turn) <= allowance)
}

fn digest(dropped: &[Message], touched: &[String], allowance: u64) -> Message {
    let steps: Vec<String> = dropped.iter().flat_map(steps).collect();
    let mut used = 0;
    let fitting = steps.iter().rev().take(MAX_DIGEST_STEPS).take_while(|step| {
        used += estimate_tokens(step);
        used <= allowance
    });
    let latest = &steps[steps.len() - fitting.count()..];
    let list: String = latest.iter().flat_map(|step| [STEP, step, "\n"]).collect();
    let changed = if touched.is_empty() { "none".into() } else { touched.join(", ") };
    prompts::notice(&format!("{DIGEST_TITLE}\n{list}Files changed so far: {changed}"))
}

fn steps(message: &Message) -> Vec<String> {
    match message {
        Message::Assistant { content, tool_calls, .. } => {
            let note =
                (!content.trim().is_empty()).then(|| format!("you: {}", one_line(content, 300)));
            let calls =
                tool_calls.iter().map(|it| format!("{} {}", it.name, one_line(&it.arguments, 140)));
            note.into_iter().chain(calls).collect()
        }
        Message::Tool { content, .. } => vec![format!("result: {}", one_line(content, 100))],
        Message::User { content } if content.starts_with(DIGEST_TITLE) => {
            content.lines().filter_map(|line| line.strip_prefix(STEP)).map(Into::into).collect()
        }
        _ if reasonix_jobs::host_instruction(message).is_some() => Vec::new(),
        other => vec![format!("told: {}", one_line(other.content(), 600))],
    }
}

#[cfg(test)]
mod tests {
    use reasonix_llm::ToolCall;

    use super::*;

    fn turn(number: usize, result_bytes: usize) -> [Message; 2] {
        let id = format!("call_{number}");
        let arguments = format!(r#"{{"path":"{number}.py"}}"#);
        let call = ToolCall { id: id.clone(), name: "read_file".into(), arguments };
        [Message::assistant("", vec![call]), Message::tool(id, "x".repeat(result_bytes))]
    }

    fn opening() -> Vec<Message> {
        vec![Message::system("Rules"), Message::user("The task")]
    }

    #[test]
    fn keeps_the_task_the_instructions_and_whole_recent_turns() {
        let mut messages = opening();
        messages.push(reasonix_jobs::instruction("Use tabs"));
        messages.extend((0..30).flat_map(|number| turn(number, 1000)));
        let gauge = Gauge::new(Some(10_000), &[]);
        assert!(gauge.is_nearly_full(&messages));

        let kept = gauge.compact(&messages, &["a.py".into()]).unwrap();
        assert!(!gauge.is_nearly_full(&kept));
        assert_eq!(kept[..3], messages[..3]);
        assert!(kept[3].content().contains(r#"read_file {"path":"12.py"}"#));
        assert!(matches!(kept[4], Message::Assistant { .. }) && messages.ends_with(&kept[4..]));
    }

    #[test]
    fn cuts_a_result_that_is_too_large_alone() {
        let messages = [opening(), turn(0, 40_000).into()].concat();
        let kept = Gauge::new(Some(10_000), &[]).compact(&messages, &[]).unwrap();
        assert!(kept.last().unwrap().content().contains("[cut to make room]"));
        assert!(tokens(&kept) < 4000);
    }

    #[test]
    fn cannot_shrink_the_task_itself() {
        assert_eq!(Gauge::new(Some(1), &[]).compact(&opening(), &[]), None);
    }
}

//! Logs in the shapes that Claude Code and Codex write.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::World;

/// Costs $4 for a million tokens of input, $0.20 from the cache, $5 into it, and $20 for output.
pub(crate) const OPUS: &str = "claude-opus-5-5";
pub(crate) const START: &str = "mcp__reasonix__reasonix_start_task";

/// What a request in a log costs, unless the test sets other tokens.
pub(crate) const REQUEST_USD: f64 = (100_000.0 * 0.2 + 1000.0 * 5.0 + 500.0 * 20.0) / 1e6;

fn unique(prefix: &str) -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}_{}", LAST.fetch_add(1, Ordering::Relaxed))
}

/// A session's log, which is written when it is saved.
#[derive(Clone)]
pub(crate) struct Log {
    pub(crate) path: PathBuf,
    pub(crate) lines: Vec<Value>,
    /// These are for the lines that follow.
    pub(crate) at: Timestamp,
    pub(crate) model: &'static str,
    pub(crate) usage: Value,
    pub(crate) cwd: PathBuf,
    session: String,
}

impl Log {
    pub(crate) fn claude(world: &World, session: &str) -> Self {
        Self {
            path: world.home().join(format!(".claude/projects/p/{session}.jsonl")),
            lines: vec![json!({"type": "mode", "mode": "normal", "sessionId": session})],
            at: Timestamp::now(),
            model: OPUS,
            usage: json!({"input_tokens": 0, "cache_read_input_tokens": 100_000,
                "cache_creation_input_tokens": 1000, "output_tokens": 500}),
            cwd: world.project(),
            session: session.into(),
        }
    }

    pub(crate) fn codex(world: &World, thread: &str) -> Self {
        let name = format!(".codex/sessions/2026/12/31/rollout-2026-12-31T20-34-17-{thread}.jsonl");
        let mut log = Self {
            path: world.home().join(name),
            lines: Vec::new(),
            model: "gpt-6.3-astra",
            usage: json!({"input_tokens": 101_000, "cached_input_tokens": 100_000,
                "cache_write_input_tokens": 1000, "output_tokens": 500}),
            ..Self::claude(world, thread)
        };
        log.payload("session_meta", json!({"id": thread, "session_id": thread, "cwd": log.cwd}));
        log
    }

    pub(crate) fn ago(&mut self, seconds: i64) -> &mut Self {
        self.at = Timestamp::now() - SignedDuration::from_secs(seconds);
        self
    }

    pub(crate) fn save(&self, world: &World) -> PathBuf {
        world.write(&self.path, self.lines.iter().map(|it| format!("{it}\n")).collect::<String>());
        self.path.clone()
    }

    /// What each of the session's hooks is given, and `more`.
    pub(crate) fn input(&self, more: Value) -> Value {
        merged(
            json!({"session_id": self.session, "transcript_path": self.path, "cwd": self.cwd}),
            more,
        )
    }

    /// A line of Claude Code's.
    pub(crate) fn line(&mut self, fields: Value) -> &mut Self {
        let common = json!({"parentUuid": unique("line"), "isSidechain": false,
            "timestamp": self.at, "cwd": self.cwd, "sessionId": self.session});
        self.lines.push(merged(common, fields));
        self
    }

    pub(crate) fn user(&mut self, content: Value, more: Value) -> &mut Self {
        self.line(merged(
            json!({"type": "user", "message": {"role": "user", "content": content}}),
            more,
        ))
    }

    pub(crate) fn prompt(&mut self, text: &str) -> &mut Self {
        self.user(text.into(), json!({"origin": {"kind": "human"}}))
    }

    /// One request, with a line for each block.
    pub(crate) fn reply(&mut self, blocks: &[Value]) -> &mut Self {
        let id = unique("msg");
        for block in blocks {
            let message = json!({"id": id, "role": "assistant", "model": self.model,
                "content": [block], "usage": self.usage});
            self.line(json!({"type": "assistant", "message": message}));
        }
        self
    }

    pub(crate) fn says(&mut self, text: &str) -> &mut Self {
        self.reply(&[json!({"type": "text", "text": text})])
    }

    pub(crate) fn calls(&mut self, id: &str, tool: &str, input: Value) -> &mut Self {
        let thought = json!({"type": "thinking", "thinking": "A private thought"});
        self.reply(&[thought, json!({"type": "tool_use", "id": id, "name": tool, "input": input})])
    }

    pub(crate) fn result(&mut self, id: &str, text: &str, detail: Value) -> &mut Self {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": text});
        self.user(json!([block]), json!({"toolUseResult": detail}))
    }

    /// A line of Codex's.
    pub(crate) fn payload(&mut self, kind: &str, payload: Value) -> &mut Self {
        self.lines.push(json!({"timestamp": self.at, "type": kind, "payload": payload}));
        self
    }

    pub(crate) fn item(&mut self, item: Value) -> &mut Self {
        self.payload("event_msg", json!({"type": "item_completed", "item": item}))
    }

    pub(crate) fn message(&mut self, kind: &str, text: &str) -> &mut Self {
        self.item(json!({"type": kind, "content": [{"type": "text", "text": text}]}))
    }

    /// One request of Codex's, and the count that repeats it.
    pub(crate) fn request(&mut self) -> &mut Self {
        let record =
            json!({"response_id": unique("resp"), "model": self.model, "usage": self.usage});
        let total = json!({"input_tokens": self.lines.len()});
        let info = json!({"total_token_usage": total, "last_token_usage": self.usage});
        self.payload("token_usage_record", record)
            .payload("event_msg", json!({"type": "token_count", "info": info}))
    }
}

pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

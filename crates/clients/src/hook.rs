//! What a client sends to a hook, and what the hook prints back with exit code 0.
//!
//! `client` is the hook's `--client` argument. Without one, or with an unknown one, the output is
//! Claude Code's, which most clients have adopted.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

pub use crate::client::HookKind;
use crate::client::{self, Dialect};

/// The facts in a hook's standard input, whichever client wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookInput {
    /// The host's session or conversation.
    pub session_id: Option<String>,
    /// The host's log of that session.
    pub transcript: Option<PathBuf>,
    /// The subagent that the hook is about, if it isn't the host itself.
    pub agent_id: Option<String>,
    /// What the user has sent. The host's own notifications arrive in the same way.
    pub prompt: Option<String>,
    /// Whether a session starts because the conversation was cleared.
    pub cleared: bool,
    /// Whether the turn failed on a rate limit, as it does when a subscription's quota ends.
    pub is_rate_limited: bool,
    /// Its working directory, or else its first workspace root.
    pub cwd: Option<PathBuf>,
    /// Whether a stop hook has already blocked this stop.
    pub stop_hook_active: bool,
    /// How many of the host's agents are still at work in the background.
    pub background_tasks: usize,
    /// Whether the turn was aborted or failed, and so didn't finish its work.
    pub interrupted: bool,
    /// Whether a session "starts" only because its history was compacted, in the middle of a turn.
    pub compacted: bool,
    /// The client, when the input gives it away. Prefer it to `--client`: Cursor also runs Claude Code's hooks.
    pub client: Option<&'static str>,
    /// The call of a tool that the hook is about.
    pub call: Option<HostToolCall>,
}

/// A host's call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostToolCall {
    /// The tool's own name, without the host's prefix for its server.
    pub tool: String,
    /// The host's id of the call.
    pub id: Option<String>,
    /// What the model passed.
    pub arguments: Map<String, Value>,
    /// The text of the reply, once there is one.
    pub reply: Option<String>,
    /// Where the plan is saved, if the call asks for approval of one.
    pub plan_file: Option<String>,
}

impl HostToolCall {
    fn read(input: &Value) -> Option<Self> {
        let tool = input["tool_name"].as_str()?.rsplit("__").next()?;
        let response = &input["tool_response"];
        // Claude Code sends the blocks of content, and Codex the whole result.
        let texts = [&response[0]["text"], &response["content"][0]["text"], response];
        Some(Self {
            tool: tool.to_owned(),
            id: input["tool_use_id"].as_str().map(String::from),
            plan_file: (response["filePath"].as_str())
                .or(input["tool_input"]["planFilePath"].as_str())
                .map(String::from),
            arguments: input["tool_input"].as_object().cloned().unwrap_or_default(),
            reply: texts.into_iter().find_map(Value::as_str).map(String::from),
        })
    }
}

impl HookInput {
    /// Never fails: what is missing or malformed gets its default.
    pub fn parse(stdin: &[u8]) -> Self {
        let text = String::from_utf8_lossy(stdin);
        let input =
            crate::document::json_value(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| {
                input.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
            })
        };
        let is_true = |key: &str| input[key] == true || input[key] == "true";
        let is_running = |task: &&Value| {
            !matches!(
                task["status"].as_str(),
                Some("completed" | "failed" | "killed" | "stopped" | "cancelled" | "done")
            )
        };
        // A development server runs all day, and says nothing of whether the work is done.
        let is_agent = |task: &&Value| !matches!(task["type"].as_str(), Some("shell" | "monitor"));
        let is_cursor = input.get("cursor_version").is_some()
            || input.get("conversation_id").is_some() && input.get("workspace_roots").is_some();
        Self {
            session_id: first(&["/session_id", "/sessionId", "/conversation_id", "/thread_id"])
                .map(String::from),
            transcript: first(&["/transcript_path"]).map(PathBuf::from),
            agent_id: first(&["/agent_id"]).map(String::from),
            prompt: first(&["/prompt"]).map(String::from),
            cleared: input["source"] == "clear",
            is_rate_limited: input["error"] == "rate_limit",
            cwd: first(&["/cwd", "/workspace_roots/0", "/workspaceRoots/0"]).map(uri_path),
            stop_hook_active: is_true("stop_hook_active")
                || is_true("stopHookActive")
                || input["loop_count"].as_u64().is_some_and(|count| count > 0),
            background_tasks: input["background_tasks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(is_running)
                .filter(is_agent)
                .count(),
            interrupted: matches!(input["status"].as_str(), Some("aborted" | "error")),
            compacted: input["source"] == "compact",
            client: is_cursor.then_some("cursor"),
            call: HostToolCall::read(&input),
        }
    }
}

/// A path that may be written as in a URI, where a Windows root is `/c:/project`.
pub fn uri_path(path: &str) -> PathBuf {
    match path.strip_prefix('/') {
        Some(rest) if cfg!(windows) && rest.get(1..2) == Some(":") => rest.into(),
        _ => path.into(),
    }
}

fn dialect(client: Option<&str>) -> Dialect {
    client
        .and_then(|name| client::find(name).ok()?.hooks)
        .map_or(Dialect::Claude, |hooks| hooks.dialect)
}

/// Keeps the host from stopping, and gives its model the reason.
pub fn block(client: Option<&str>, reason: &str) -> String {
    match dialect(client) {
        Dialect::Claude => json!({ "decision": "block", "reason": reason }),
        Dialect::Cursor => json!({ "followup_message": reason }),
        Dialect::Kimi => json!({ "hookSpecificOutput": { "permissionDecision": "deny", "permissionDecisionReason": reason } }),
    }
    .to_string()
}

/// Lets the host go on, with a message for the user. Cursor has no place for one.
pub fn warn(client: Option<&str>, text: &str) -> String {
    match dialect(client) {
        Dialect::Claude => json!({ "systemMessage": text }),
        Dialect::Cursor => json!({}),
        Dialect::Kimi => json!({ "message": text }),
    }
    .to_string()
}

/// Gives the host's model something to know at the start of a session.
pub fn context(client: Option<&str>, text: &str) -> String {
    match dialect(client) {
        Dialect::Claude => json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": text } }),
        Dialect::Cursor => json!({ "additional_context": text }),
        Dialect::Kimi => json!({ "message": text }),
    }
    .to_string()
}

/// Lets Claude Code or Codex go on, with a message for the user, one for the model, or both.
pub fn tell(event: HookKind, person: Option<&str>, model: Option<&str>) -> Option<String> {
    let name = match event {
        HookKind::TurnStart => "UserPromptSubmit",
        _ => "PostToolUse",
    };
    let for_model = |text| json!({ "hookEventName": name, "additionalContext": text });
    let mut answer = Map::new();
    answer.extend(person.map(|text| ("systemMessage".into(), text.into())));
    answer.extend(model.map(|text| ("hookSpecificOutput".into(), for_model(text))));
    (!answer.is_empty()).then(|| Value::from(answer).to_string())
}

/// Answers a prompt in the model's place. The user sees the text, and the model gets it with its
/// next request. `decision: block` won't do: Claude Code would put the prompt back in the input box.
pub fn answer_prompt(client: Option<&str>, text: &str) -> String {
    let mut answer = json!({ "continue": false, "stopReason": text });
    // Only Claude Code passes the reason on to its model.
    if client.is_some_and(|name| name != client::DEFAULT_CLIENT) {
        answer["hookSpecificOutput"] =
            json!({ "hookEventName": "UserPromptSubmit", "additionalContext": text });
    }
    answer.to_string()
}

/// Has Claude Code send a desktop notification through the terminal. After a failed request it
/// ignores all else that a hook prints.
pub fn notify(text: &str) -> String {
    json!({ "terminalSequence": format!("\x1b]9;{text}\x07") }).to_string()
}

/// Has Claude Code call a tool with these arguments instead. It makes no decision on permission, so
/// the user is asked as usual.
pub fn rewrite(arguments: Map<String, Value>) -> String {
    json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "updatedInput": arguments } })
        .to_string()
}

/// Tells the user that skills were removed at the start of a session. Claude Code has read them
/// already, and is asked to read them again.
pub fn skills_changed(client: Option<&str>, text: &str) -> String {
    if client.is_some_and(|name| name != client::DEFAULT_CLIENT) {
        return warn(client, text);
    }
    let reload = json!({ "hookEventName": "SessionStart", "reloadSkills": true });
    json!({ "systemMessage": text, "hookSpecificOutput": reload }).to_string()
}

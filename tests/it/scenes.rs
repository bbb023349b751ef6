//! Staging for tests of what a job does to a tree: several jobs, either sandbox, a held command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use reasonix_testkit::{McpClient, MockModel, Reply, ToolResult, wait_until};
use serde_json::{Value, json};

use crate::support::*;

/// The values of `REASONIX_NO_NAMESPACES` to try. Only on Linux do they differ.
pub(crate) fn sandboxes() -> &'static [&'static str] {
    if cfg!(target_os = "linux") { &["0", "1"] } else { &["0"] }
}

/// A model with a script for each prompt. A resumed job goes on in its script.
pub(crate) fn by_prompt<const N: usize>(scripts: [(&'static str, Vec<Reply>); N]) -> MockModel {
    MockModel::with(move |request| {
        let script = scripts.iter().find(|(prompt, _)| request.task().ends_with(prompt));
        script.unwrap().1[request.turn()].clone()
    })
}

pub(crate) fn write_file(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

pub(crate) fn delegate(prompt: &str) -> Reply {
    Reply::call("delegate_task", json!({"prompt": prompt}))
}

/// One server, and the calls that a host makes on it.
pub(crate) struct Host(pub(crate) McpClient);

impl Host {
    pub(crate) fn of(world: &World) -> Self {
        Self(world.host())
    }

    /// With one of [`sandboxes`].
    pub(crate) fn under(world: &World, no_namespaces: &str) -> Self {
        let mut server = world.reasonix();
        Self(McpClient::connect(server.arg("serve").env("REASONIX_NO_NAMESPACES", no_namespaces)))
    }

    pub(crate) fn start(&mut self, prompt: &str, mut arguments: Value) -> String {
        arguments["prompt"] = prompt.into();
        self.0.call("reasonix_start_task", arguments).job_id().to_owned()
    }

    pub(crate) fn result(&mut self, id: &str) -> ToolResult {
        loop {
            let result = self.0.call("reasonix_get_result", json!({"job_id": id, "wait": 50}));
            if !result["outcome"].is_null() {
                return result;
            }
        }
    }

    pub(crate) fn run(&mut self, prompt: &str, arguments: Value) -> ToolResult {
        let id = self.start(prompt, arguments);
        self.result(&id)
    }

    pub(crate) fn resume(&mut self, job: &ToolResult) -> ToolResult {
        let resumed = self.0.call("reasonix_resume_task", json!({"job_id": job.job_id()}));
        self.result(resumed.job_id())
    }

    pub(crate) fn undo(&mut self, job: &ToolResult) -> ToolResult {
        self.0.call("reasonix_changes", json!({"job_id": job.job_id(), "action": "undo"}))
    }

    pub(crate) fn apply(&mut self, job: &ToolResult) -> ToolResult {
        self.0.call("reasonix_changes", json!({"job_id": job.job_id(), "action": "apply"}))
    }

    /// A long text, page by page.
    pub(crate) fn show(&mut self, job: &ToolResult, what: &str) -> String {
        let (mut text, mut offset) = (String::new(), json!(0));
        while !offset.is_null() {
            let arguments = json!({"job_id": job.job_id(), "show": what, "offset": offset});
            let page = self.0.call("reasonix_get_result", arguments);
            assert!(page.text.len() <= 7500, "a page of {} bytes", page.text.len());
            text += page.string("text");
            offset = page["next_offset"].clone();
        }
        text
    }
}

/// Shell that says it has begun, and goes on once the test lets it. Its files are never listed.
pub(crate) const HOLD: &str =
    "mkdir -p .tox; : > .tox/held; until [ -e .tox/go ]; do sleep 0.02; done";

/// Waits for a command to reach [`HOLD`].
pub(crate) fn await_hold(tree: &Path) {
    wait_until("the command is held", || tree.join(".tox/held").exists());
}

pub(crate) fn release(tree: &Path) {
    fs::write(tree.join(".tox/go"), "").unwrap();
}

pub(crate) fn state_dir(world: &World) -> PathBuf {
    world.home().join(".local/state/reasonix-mcp-server")
}

pub(crate) fn job_dir(world: &World, id: &str) -> PathBuf {
    state_dir(world).join("jobs").join(id)
}

pub(crate) fn crash(world: &World, id: &str) {
    let worker: Value =
        serde_json::from_str(&world.read(job_dir(world, id).join("worker.json"))).unwrap();
    let kill = format!("kill -KILL {}", worker["pid"].as_u64().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// Every file below a directory, with its bytes, in order.
pub(crate) fn files_in(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).unwrap().flatten() {
        match entry.file_type().unwrap().is_dir() {
            true => files.extend(files_in(&entry.path())),
            false => files.push((entry.path(), fs::read(entry.path()).unwrap_or_default())),
        }
    }
    files.sort();
    files
}

/// What the tools answered in the latest conversation.
pub(crate) fn tool_results(world: &World) -> Vec<String> {
    world.model.last_request().tool_results().into_iter().map(str::to_owned).collect()
}

#[track_caller]
pub(crate) fn assert_warns(result: &ToolResult, words: &str) {
    assert_has(warnings(&result.json).join("\n"), words);
}

#[track_caller]
pub(crate) fn assert_outcome(result: &ToolResult, outcome: &str) {
    assert_eq!(result["outcome"], outcome, "{}", result.text);
}

/// Runs a command as the user would, outside any job.
#[track_caller]
pub(crate) fn by_hand(world: &World, script: &str) {
    let ran = Ran::of(world.command("sh").args(["-c", script]));
    assert_eq!(ran.code, 0, "{ran:?}");
}

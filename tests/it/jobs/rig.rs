//! Short ways to drive jobs, and to find and signal their processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use reasonix_testkit::{McpClient, Reply, Request, ToolResult, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::*;

/// The MCP tools, by what they do.
pub(crate) trait Jobs {
    /// Starts a job without waiting, and returns its id.
    fn begin(&mut self, arguments: Value) -> String;
    fn status(&mut self, id: &str) -> ToolResult;
    /// Waits for a job's result.
    fn result(&mut self, id: &str) -> ToolResult;
    fn stop(&mut self, id: &str) -> ToolResult;
    /// Resumes or steers, and waits for the result.
    fn resume(&mut self, id: &str, arguments: Value) -> ToolResult;
    fn steer(&mut self, id: &str, instruction: &str) -> ToolResult;
    fn changes(&mut self, id: &str, action: &str) -> ToolResult;
}

impl Jobs for McpClient {
    fn begin(&mut self, arguments: Value) -> String {
        let arguments = merged(json!({"prompt": "Fix add"}), arguments);
        self.call("reasonix_start_task", arguments).job_id().into()
    }

    fn status(&mut self, id: &str) -> ToolResult {
        self.call("reasonix_get_status", json!({"job_id": id}))
    }

    fn result(&mut self, id: &str) -> ToolResult {
        wait_for("the job ends", || {
            let reply = self.call("reasonix_get_result", json!({"job_id": id, "wait": 50}));
            reply["outcome"].is_string().then_some(reply)
        })
    }

    fn stop(&mut self, id: &str) -> ToolResult {
        self.call("reasonix_cancel_task", json!({"job_id": id}))
    }

    fn resume(&mut self, id: &str, arguments: Value) -> ToolResult {
        self.call("reasonix_resume_task", merged(json!({"job_id": id, "wait": 50}), arguments))
    }

    fn steer(&mut self, id: &str, instruction: &str) -> ToolResult {
        self.call("reasonix_resume_task", json!({"job_id": id, "instruction": instruction}))
    }

    fn changes(&mut self, id: &str, action: &str) -> ToolResult {
        self.call("reasonix_changes", json!({"job_id": id, "action": action}))
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A reply's `status` and `phase`.
#[track_caller]
pub(crate) fn state(reply: &ToolResult) -> (&str, &str) {
    (reply.string("status"), reply.string("phase"))
}

pub(crate) fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

/// The prompt that a request's job was started with.
pub(crate) fn prompt(request: &Request) -> &str {
    request.task().rsplit("# Task\n\n").next().unwrap()
}

/// Files by which a test and a command tell each other where they are. They count as no change.
pub(crate) fn allow_signals(world: &World) {
    world.write(".git/info/exclude", "*.signal\n");
}

/// Shell that says `NAME.signal`, and then waits for `go.signal`.
pub(crate) fn pause_at(name: &str) -> String {
    format!("touch {name}.signal; until [ -e go.signal ]; do sleep 0.02; done")
}

pub(crate) fn wait_for_file(world: &World, path: &str) {
    crate::scenes::await_signal(&world.project(), path);
}

pub(crate) fn state_dir(world: &World) -> PathBuf {
    world.home().join(".local/state/reasonix-mcp-server")
}

pub(crate) fn job_dir(world: &World, id: &str) -> PathBuf {
    state_dir(world).join("jobs").join(id)
}

pub(crate) fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Every file and directory below this one.
pub(crate) fn walk(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.flat_map(|entry| [vec![entry.path()], walk(&entry.path())].concat()).collect()
}

pub(crate) fn worker_pid(world: &World, id: &str) -> u32 {
    serde_json::from_value(read_json(job_dir(world, id).join("worker.json"))["pid"].take()).unwrap()
}

pub(crate) fn signal(name: &str, pid: u32) {
    Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).output().unwrap();
}

/// Kills a job's worker, and returns once the system has let go of its lock.
pub(crate) fn kill_worker(world: &World, id: &str) {
    signal("KILL", worker_pid(world, id));
    wait_for_release(world, id);
}

pub(crate) fn wait_for_release(world: &World, id: &str) {
    let lock = fs::File::open(job_dir(world, id).join("alive.lock")).unwrap();
    wait_until("the worker lets go of its job", || lock.try_lock_shared().is_ok());
}

/// The ids and command lines of what runs with this world's home, servers aside.
pub(crate) fn processes(world: &World) -> Vec<(u32, String)> {
    let mut all = world.processes();
    all.retain(|(_, command)| !command.ends_with(" serve"));
    all
}

/// The part of [`processes`] that a model's commands started.
pub(crate) fn commands(world: &World) -> Vec<String> {
    let all = processes(world).into_iter().map(|(_, command)| command);
    all.filter(|command| !command.is_empty() && !command.starts_with(BINARY)).collect()
}

pub(crate) fn wait_for_no_process(world: &World) {
    wait_until("every process has gone", || processes(world).is_empty());
}

/// A server for the long trials, whose binary `REASONIX_TRIAL_BINARY` may name.
pub(crate) fn host_under_trial(world: &World) -> McpClient {
    let binary = std::env::var_os("REASONIX_TRIAL_BINARY").unwrap_or(BINARY.into());
    McpClient::connect(world.command(binary).arg("serve"))
}

/// Whether a request repeats all of an earlier one, answered or not, and so hits its cache.
pub(crate) fn continues(later: &Request, earlier: &Request) -> bool {
    let is_same = |field: &&str| later.json()[field] == earlier.json()[field];
    later.messages().starts_with(earlier.messages())
        && ["model", "tools", "thinking", "reasoning_effort"].iter().all(is_same)
}

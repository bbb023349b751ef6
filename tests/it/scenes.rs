//! Staging for tests of what a job does to a tree: several jobs, either sandbox, a held command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use reasonix_testkit::{McpClient, MockModel, Reply, ToolResult, wait_until};
use serde_json::{Value, json};

use crate::support::*;

/// The values of `REASONIX_NO_NAMESPACES` to try. A run that is like macOS has no namespaces.
pub(crate) fn sandboxes() -> &'static [&'static str] {
    if is_unwatched() { &["1"] } else { &["0", "1"] }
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
    await_signal(tree, ".tox/held");
}

pub(crate) fn release(tree: &Path) {
    signal(tree, ".tox/go");
}

/// Waits for a running command to make a file.
pub(crate) fn await_signal(tree: &Path, file: &str) {
    let is_there = || places_of_commands(tree).iter().any(|place| place.join(file).exists());
    wait_until(&format!("{file} appears"), is_there);
}

/// Makes a file that a running command waits for. Wait for that command first: a write in a shadow
/// that is still being filled can fail the job.
pub(crate) fn signal(tree: &Path, file: &str) {
    for path in places_of_commands(tree).iter().map(|place| place.join(file)) {
        // A job may end, and remove its shadow, as soon as it has seen the signal.
        let is_made =
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, ""));
        assert!(is_made.is_ok() || !path.starts_with(tree));
    }
}

/// The tree and, where writes aren't watched, the shadows in which the commands of its jobs run.
fn places_of_commands(tree: &Path) -> Vec<PathBuf> {
    let jobs = fs::read_dir(tree.with_file_name("home").join(STATE_DIR).join("jobs"));
    let shadows = jobs.into_iter().flatten().flatten().map(|job| job.path().join("scratch/shadow"));
    [tree.to_owned()].into_iter().chain(shadows.filter(|shadow| shadow.exists())).collect()
}

/// Whether this run of the suite is in the mode of macOS and Windows.
pub(crate) fn is_unwatched() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os("REASONIX_NO_WATCH").is_some()
}

/// What remains of `changes` if the worker is killed in the command that made `latest`. Without a
/// watch, a command's changes count only once it has ended.
pub(crate) fn left_by_kill(changes: &[&str], latest: &str) -> Value {
    changes.iter().filter(|change| !(is_unwatched() && **change == latest)).copied().collect()
}

const STATE_DIR: &str = ".local/state/reasonix-mcp-server";

pub(crate) fn state_dir(world: &World) -> PathBuf {
    world.home().join(STATE_DIR)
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
    // A job removes its scratch folder after it has given its result.
    let is_scratch = dir.iter().any(|name| name == "scratch");
    let entries =
        if is_scratch { fs::read_dir(dir).ok() } else { Some(fs::read_dir(dir).unwrap()) };
    for entry in entries.into_iter().flatten().flatten() {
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

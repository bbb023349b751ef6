//! `cargo demo`: the real server and worker fix a small project, with a scripted model and no key.
//!
//! It fails unless everything that it shows really happened.

mod screen;
mod script;

use anyhow::{Context, Result, ensure};
use reasonix_testkit::{McpClient, MockModel, Scratch, ToolResult, wait_until};
use serde_json::{Value, json};

const MANIFEST: &str = "[package]\nname = \"bills\"\nedition = \"2021\"\n\n[workspace]\n";
const COMMITTED: &str = include_str!("project/src/lib.rs");
const UNCOMMITTED: &str =
    "\n/// A tip of a tenth.\npub fn tip(total: u64) -> u64 {\n    total / 10\n}\n";

fn main() -> Result<()> {
    screen::heading("Reasonix MCP Server: one call, a measured result, and an undo");
    screen::aside("The model is SCRIPTED: no key, no network, and its token counts are simulated.");
    screen::aside("The server, the worker, the files and the tests are real.");
    let (model, turns) = script::model();
    let project = Scratch::with_git().using(&model);

    screen::heading("1. A Rust crate has a bug, and uncommitted work in the same file");
    project
        .write("Cargo.toml", MANIFEST)
        .write(".gitignore", "/target\nCargo.lock\n")
        .write("src/lib.rs", COMMITTED)
        .write("src/main.rs", include_str!("project/src/main.rs"))
        .write("tests/split.rs", include_str!("project/tests/split.rs"))
        .commit("Split bills");
    let before = [COMMITTED, UNCOMMITTED].concat();
    project.write("src/lib.rs", &before);
    ensure!(failing_tests(&project)? == 1, "a test should fail before the job");

    screen::heading("2. The host calls reasonix_start_task over MCP");
    let mut host = McpClient::connect(project.command(env!("CARGO_BIN_EXE_reasonix")).arg("serve"));
    let prompt = "Splitting $10.00 three ways loses a cent. Lose none, and keep the shares fair.";
    let examples = [
        "cargo run -q 700 3 | grep -F '[234, 233, 233]'",
        "cargo run -q 1001 3 | grep -F '[334, 334, 333]'",
    ];
    let task = json!({"prompt": prompt, "verify": "auto", "examples": examples, "wait": 50});
    screen::fields(&task, &["prompt", "verify", "examples", "wait"]);

    screen::heading("3. The worker gets on with it, and is not taken at its word");
    let mut result = follow(&mut host, task, &model, &turns)?;
    // On a busy machine the job may outlast the wait.
    while result["status"] == "running" {
        result = host.call("reasonix_get_result", json!({"job_id": result.job_id(), "wait": 50}));
    }
    ensure!(result.json["outcome"] == "verified", "the job was not verified: {}", result.text);
    ensure!(result.json["proof"] == "proven", "the fix was not proven: {}", result.text);
    ensure!(result["verify"]["attempts"] == 3, "the false claim was not caught: {}", result.text);
    ensure!(result["examples"]["shown"] == 1, "no example caught the wrong fix: {}", result.text);
    ensure!(result["proven_by"] == "example", "the hidden example proved nothing: {}", result.text);

    screen::heading(&format!("4. The host gets the result, in {} bytes", result.text.len()));
    screen::fields(
        &result.json,
        &[
            "outcome",
            "proof",
            "proven_by",
            "examples",
            "summary",
            "output",
            "usage",
            "changes",
            "diff",
        ],
    );
    ensure!(failing_tests(&project)? == 0, "the tests should pass after the job");

    screen::heading("5. The host changes its mind, and calls reasonix_changes");
    let undo = json!({"job_id": result.job_id(), "action": "undo"});
    screen::fields(&undo, &["action"]);
    let undone = host.call("reasonix_changes", undo);
    ensure!(undone.json["status"] == "undone", "the undo failed: {}", undone.text);
    screen::fields(&undone.json, &["status"]);
    ensure!(failing_tests(&project)? == 1, "the bug should be back after the undo");
    ensure!(project.read("src/lib.rs") == before, "the undo should restore every byte");
    screen::line("src/lib.rs is back byte for byte, with its uncommitted work.\n");
    Ok(())
}

/// Makes the call, and shows the model's turns between the server's progress notifications.
fn follow(
    host: &mut McpClient,
    task: Value,
    model: &MockModel,
    turns: &[&str],
) -> Result<ToolResult> {
    let call = host.start_call("reasonix_start_task", task);
    let (mut notes_shown, mut turns_shown) = (0, 0);
    wait_until("the job ends", || {
        let (has_ended, notes) = (host.has_reply(call), host.progress(call));
        for caption in &turns[turns_shown..model.billed().len()] {
            screen::event("model", caption);
            turns_shown += 1;
        }
        let messages = notes[notes_shown..].iter().filter_map(|note| note["message"].as_str());
        for message in messages.filter(|message| !message.starts_with("Thinking")) {
            screen::event("progress", message);
        }
        notes_shown = notes.len();
        has_ended
    });
    let result = host.finish_call(call);
    ensure!(notes_shown > 0, "no progress was reported: {}", result.text);
    Ok(result)
}

/// Runs the project's tests ourselves, and shows how they went.
fn failing_tests(project: &Scratch) -> Result<usize> {
    let ran = project.command("cargo").args(["test", "--test", "split"]).output();
    let ran = ran.context("cannot run cargo")?;
    let report = String::from_utf8_lossy(&ran.stdout);
    let (passed, failed) = (report.matches("... ok").count(), report.matches("... FAILED").count());
    ensure!(passed + failed == 2, "no tests ran:\n{}", String::from_utf8_lossy(&ran.stderr));
    screen::tests(passed, failed);
    Ok(failed)
}

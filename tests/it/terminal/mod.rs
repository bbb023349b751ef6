//! The command line, as a person or a script meets it.

mod jobs;
mod screen;
mod shell;

use std::process::{Child, Command, Stdio};

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use crate::support::*;

/// A script's session: each command, and what it printed, with what varies made constant.
fn session(world: &World, commands: &[&[&str]]) -> String {
    let mut text = String::new();
    for arguments in commands {
        let Ran { code, stdout, stderr } = world.cli(arguments);
        // How many steps a wait gets to see depends on the machine's load.
        let remarks = stderr.split_inclusive('\n').filter(|line| !line.starts_with('['));
        let remarks: String = remarks.collect();
        text += &format!("$ reasonix {}\n{stdout}{remarks}[exit {code}]\n\n", arguments.join(" "));
    }
    steady(&text)
}

/// Replaces ids, times, costs and token counts, and drops the warning about a weaker sandbox.
fn steady(text: &str) -> String {
    let varying = [
        (r"task-\w{8}-\w{4}-\w{3}", "task-ID"),
        (r" +\b(\d+(\.\d)?s|\d+m\d\ds)\b", "  TIME"),
        (r"\$\d+\.\d{4}", "$$COST"),
        (r"[\d.]+k? in \(\d+% cached\), \d+ out", "TOKENS"),
        (r"(?m)^warning.*(namespaces|unix sockets).*\n", ""),
        (r"ID +STATE +AGE +TIME +COST", "ID  STATE  AGE  TIME  COST"),
        // The first verify runs beside the model, so its place in a transcript varies.
        (r"(?m)^ verify exit \d+ before the job\n", ""),
        (r"(?m)^\n +Before any change of yours.*\n\n(.+\n)*? +\[exit code 1\]\n", ""),
        (r"\n\n+", "\n\n"),
    ];
    varying.iter().fold(text.into(), |text, (pattern, constant)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *constant).into()
    })
}

/// A model that fixes `calc.sh`, and then thinks until the gate opens.
fn fixing_then_thinking(gate: &Gate) -> MockModel {
    let gate = gate.clone();
    MockModel::with(move |request| if request.turn() == 0 { fix() } else { done().after(&gate) })
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

/// Starts a job without waiting, and returns its id.
fn detach(world: &World, prompt: &str) -> String {
    world.cli(&["run", prompt, "--detach"]).stdout.trim().into()
}

fn spawn(world: &World, arguments: &[&str]) -> Child {
    let mut command = world.reasonix();
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// Runs a line of `sh` in which `$R` is the binary.
fn script(world: &World, line: &str) -> Ran {
    Ran::of(world.command("sh").args(["-c", line]).env("R", BINARY).stdin(Stdio::null()))
}

fn signal(name: &str, process: impl ToString) {
    let line = format!("kill -{name} {}", process.to_string());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

//! The command line, as a person or a script meets it.

mod failures;
mod jobs;
mod login;
mod plans;
mod screen;
mod shell;

use std::process::{Child, Command, Stdio};

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use crate::support::*;

/// A session at 80 columns: each command, and what it printed, with what varies made constant.
fn session(world: &World, commands: &[&[&str]]) -> String {
    commands
        .iter()
        .map(|arguments| shown(world, world.reasonix().args(*arguments).stdin(Stdio::null())))
        .collect()
}

/// One command of a session.
fn shown(world: &World, command: &mut Command) -> String {
    let Ran { code, stdout, stderr } = Ran::of(command.env("COLUMNS", "80"));
    // How many steps a wait gets to see depends on the machine's load.
    let remarks: String = stderr.split_inclusive('\n').filter(|it| !it.starts_with('[')).collect();
    let words = command.get_args().map(|word| word.to_str().unwrap());
    let words = words.map(|it| if it.contains(' ') { format!("{it:?}") } else { it.into() });
    let typed = words.collect::<Vec<_>>().join(" ");
    steady(world, &format!("$ reasonix {typed}\n{stdout}{remarks}[exit {code}]\n\n"))
}

/// Replaces ids, times, costs and token counts, and drops the warning about a weaker sandbox.
fn steady(world: &World, text: &str) -> String {
    let varying = [
        (r"task-\w{8}-\w{4}-\w{3}", "task-ID"),
        (r"(?m)^( \d  .*  )[a-z0-9]{8}(-\w{4})?$", "${1}ID"),
        (r"(?m)^\w{8}(  \w+ +\d)", "ID$1"),
        (r" +\b(\d+(\.\d)?s|\d+m\d\ds)\b", "  TIME"),
        (r"\$\d+\.\d{4}", "$$COST"),
        (r"[\d.]+[kM]? tokens \(\d+% cached\)", "TOKENS"),
        (r"127\.0\.0\.1:\d+", "MOCK"),
        (r"(?m)^warning.*(namespaces|unix sockets|System calls cannot).*\n(  .*\n)*", ""),
        (r"ID +STATE +AGE +TIME +COST", "ID  STATE  AGE  TIME  COST"),
        // The first verify runs beside the model, so its place in a transcript varies.
        (r"(?m)^ verify exit \d+ before the job\n", ""),
        (r"(?m)^\n +Before any change of yours(.+\n)+\n(.+\n)*? +\[exit code 1\]\n", ""),
        (r"\n\n+", "\n\n"),
    ];
    let text = text.replace(world.root().to_str().unwrap(), "");
    varying.iter().fold(text, |text, (pattern, constant)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *constant).into()
    })
}

fn last_line(text: &str) -> &str {
    text.lines().last().unwrap_or_default()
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

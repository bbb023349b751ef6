//! The host's sessions: hooks with nothing to do, the conversation in a long log, and `savings`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reasonix_testkit::{McpClient, MockModel, Reply, Scratch};
use serde_json::{Value, json};

use super::{Bench, FLAT};
use crate::footprint::peak_memory;
use crate::session::millis;
use crate::table::{Pair, Tables, Target, Unit, median, medians};

const MEGABYTE: u64 = 1_000_000;

/// With 20 KB of output for each, the logs have as many requests for their size as public ones do.
const REQUESTS_IN_TURN: u64 = 10;
const OUTPUT_BYTES: usize = 20_000;

const HOOKS: [&str; 4] = ["session-start", "turn-start", "stop", "keep-warm"];

pub(super) fn hooks(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let model = MockModel::scripted([]);
    let home = Scratch::with_git().using(&model);
    home.user_config("share_conversation = true");
    let log = home.home().join(".claude/projects/p/s.jsonl");
    write_log(&log, &home, "s", 10 * MEGABYTE)?;
    let input = json!({"session_id": "s", "transcript_path": log, "cwd": home.project(),
        "prompt": "Why?", "background_tasks": []});
    home.write(home.home().join("input.json"), input.to_string());

    let time = |arguments: &[&str]| -> Result<f64> {
        let mut command = home.command(&bench.servers.ours.program);
        command.args(arguments).stdin(File::open(home.home().join("input.json"))?);
        let started = Instant::now();
        let output = command.output()?;
        let is_idle = arguments == ["--version"] || output.stdout.is_empty();
        ensure!(output.status.success() && is_idle, "{arguments:?} had something to do.");
        Ok(millis(started.elapsed()))
    };
    let mut slowest = Pair::against(0.0, 1.0);
    for hook in HOOKS {
        let rounds = (0..101).map(|_| Ok([time(&["hook", hook])?, time(&["--version"])?]));
        let [ours, version] = medians(&rounds.collect::<Result<Vec<_>>>()?);
        if slowest.other.is_some_and(|other| ours / version > slowest.ours / other) {
            slowest = Pair::against(ours, version);
        }
    }
    let what = "The slowest hook with nothing to do, against `reasonix --version`";
    tables.versus_reference(what, Unit::Millis, slowest, Target::Ratio(2.0));

    let [small, large] = [10, 100].map(|size| conversation(bench, size * MEGABYTE));
    let what = "The conversation in a log of 100 MB, against 10 MB: the server's peak memory";
    tables.growth(what, Unit::Bytes, [small?, large?], FLAT);
    Ok(())
}

/// The server's peak memory, once it has given a job the conversation in a log of this size.
fn conversation(bench: &Bench, bytes: u64) -> Result<f64> {
    let model = MockModel::scripted([Reply::text("Done.")]);
    let home = Scratch::with_git().using(&model);
    home.user_config("share_conversation = true");
    let log = home.home().join(".claude/projects/p/s.jsonl");
    let turns = write_log(&log, &home, "s", bytes)?;
    let (program, call) = (&bench.servers.ours.program, format!("s-{}-0", turns - 1));

    let input = json!({"session_id": "s", "transcript_path": log, "tool_use_id": call,
        "tool_name": "mcp__reasonix__reasonix_start_task"});
    home.write(home.home().join("input.json"), input.to_string());
    let input = File::open(home.home().join("input.json"))?;
    home.command(program).args(["hook", "pre-tool"]).stdin(input).output()?;
    let mut host = McpClient::connect(home.command(program).arg("serve"));
    let request = json!({"name": "reasonix_start_task", "arguments": {"prompt": "Do it.", "wait": 50},
        "_meta": {"claudecode/toolUseId": call}});
    host.request("tools/call", request);
    let last_words = format!("Prompt {}.", turns - 1);
    ensure!(model.last_request().mentions(&last_words), "The worker got no conversation.");
    peak_memory(host.pid()).context("Cannot find the server in /proc.")
}

pub(super) fn savings(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let [small, large] = [35, 350].map(|sessions| scan(bench, sessions));
    let (small, large) = (small?, large?);
    let what = "`savings` on 350 MB of logs, against 35 MB";
    tables.growth(
        &format!("{what}: time"),
        Unit::Millis,
        [small[0], large[0]],
        Target::Ratio(12.0),
    );
    tables.growth(&format!("{what}: peak memory"), Unit::Bytes, [small[1], large[1]], FLAT);
    Ok(())
}

/// The time and the peak memory for so many sessions of a megabyte.
fn scan(bench: &Bench, sessions: u64) -> Result<[f64; 2]> {
    let home = Scratch::with_git();
    let mut turns = 0;
    for session in (0..sessions).map(|number| format!("s{number}")) {
        let log = home.home().join(format!(".claude/projects/p/{session}.jsonl"));
        turns += write_log(&log, &home, &session, MEGABYTE)?;
    }
    let (mut times, mut sizes) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let mut command = home.command(&bench.servers.ours.program);
        let (time, size) = watched(command.args(["savings", "--json"]), &home.path("report.json"))?;
        let report: Value = serde_json::from_str(&home.read("report.json"))?;
        ensure!(report["spent"]["requests"] == turns * REQUESTS_IN_TURN, "Requests are missing.");
        times.push(time);
        sizes.push(size);
    }
    Ok([median(times), median(sizes)])
}

/// Runs a command to its end. /proc forgets a process's peak when it exits, so that is sampled.
fn watched(command: &mut Command, output: &Path) -> Result<(f64, f64)> {
    let (started, mut peak) = (Instant::now(), 0.0);
    let mut child = command.stdin(Stdio::null()).stdout(File::create(output)?).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak_memory(child.id()).unwrap_or(peak);
        thread::sleep(Duration::from_millis(1));
    }
    Ok((millis(started.elapsed()), peak))
}

/// Writes a log of Claude Code's of about this size, and returns how many turns it has.
fn write_log(path: &Path, home: &Scratch, session: &str, bytes: u64) -> Result<u64> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut log = BufWriter::new(File::create(path)?);
    let start =
        json!({"sessionId": session, "cwd": home.project(), "timestamp": jiff::Timestamp::now()});
    let start = start.to_string();
    let mut line = |rest: &str| writeln!(log, "{},{}", &start[..start.len() - 1], &rest[1..]);
    let output =
        json!("A line that a \"tool\" has printed.\n".repeat(OUTPUT_BYTES / 37)).to_string();
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 94_000,
        "cache_creation_input_tokens": 5000, "output_tokens": 200});

    let turns = bytes / (REQUESTS_IN_TURN * OUTPUT_BYTES as u64);
    for turn in 0..turns {
        let prompt = format!("Prompt {turn}. {}", "Some more words. ".repeat(20));
        line(&json!({"type": "user", "message": {"content": prompt}}).to_string())?;
        for id in (0..REQUESTS_IN_TURN).map(|request| format!("{session}-{turn}-{request}")) {
            let content = json!([{"type": "text", "text": format!("Step {id}.")},
                {"type": "tool_use", "id": id, "name": "Edit", "input": {"file_path": "a.py"}}]);
            let message =
                json!({"id": id, "model": "claude-opus-5-5", "content": content, "usage": usage});
            line(&json!({"type": "assistant", "message": message}).to_string())?;
            let result =
                format!(r#"{{"type":"tool_result","tool_use_id":"{id}","content":{output}}}"#);
            line(&format!(r#"{{"type":"user","message":{{"content":[{result}]}}}}"#))?;
        }
    }
    log.flush()?;
    Ok(turns)
}

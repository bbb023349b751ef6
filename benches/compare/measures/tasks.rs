//! Whole jobs in click: what they cost the host and the worker.

use std::panic::resume_unwind;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reasonix_testkit::{McpClient, Reply, Scratch, Tokens};
use serde_json::{Value, json};

use super::{Bench, interleave};
use crate::click::Click;
use crate::click::tasks::{self, Edit, Task};
use crate::model::Model;
use crate::project::run;
use crate::server::Server;
use crate::session::Session;
use crate::table::{Pair, Tables, Target, Unit};

/// Cents for a million tokens of Flash at peak hours: a cache miss, a hit, and output.
const PRICES: [f64; 3] = [30.0, 0.6, 120.0];

/// How long the model takes over a job, and how often a host that cannot wait asks after it.
#[derive(Clone, Copy)]
struct Pace {
    job: Duration,
    poll: Duration,
}

const LIFELIKE: Pace = Pace { job: Duration::from_secs(55), poll: Duration::from_secs(4) };
const HURRIED: Pace = Pace { job: Duration::ZERO, poll: Duration::from_millis(100) };

#[derive(Default)]
struct Cost {
    host_calls: f64,
    host_bytes: f64,
    tool_list_bytes: f64,
    cents: f64,
}

pub(super) fn host(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (Pair { ours, other }, click) = (&bench.servers, &bench.click);
    let stranger = Server { host: "unknown", ..ours.clone() };
    // These are counts, so the jobs can share the 55 s.
    let (costs, unknown) = thread::scope(|scope| {
        let start = |server| scope.spawn(move || delegate(click, server, &tasks::fix(), LIFELIKE));
        let (ours, other, unknown) = (start(ours), other.as_ref().map(start), start(&stranger));
        anyhow::Ok((
            Pair { ours: join(ours)?, other: other.map(join).transpose()? },
            join(unknown)?,
        ))
    })?;
    let calls = costs.map(|cost| cost.host_calls);
    let mut row = |what, unit, pair, target| tables.versus_baseline(what, unit, pair, target);
    row("Host calls for a checked fix that takes 55 s", Unit::Count, calls, Target::AtMost(1.0));
    let what = "The same from an unknown client, whose waits are cut to 50 s";
    row(what, Unit::Count, Pair { ours: unknown.host_calls, ..calls }, Target::None);
    let bytes = costs.map(|cost| cost.host_bytes);
    row("Bytes that the host reads for the fix", Unit::Bytes, bytes, Target::None);
    let bytes = costs.map(|cost| cost.tool_list_bytes);
    row("Bytes of `tools/list`, read once", Unit::Bytes, bytes, Target::None);
    Ok(())
}

pub(super) fn bill(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let fix = "Worker's bill for the fix in two large files, of which ours reads 360 lines and the baseline all";
    for (what, task, target) in [
        (fix, tasks::fix(), Target::Ratio(0.5)),
        ("Worker's bill for a rename across four files", tasks::rename(), Target::None),
        ("Worker's bill for an investigation", tasks::investigation(), Target::None),
    ] {
        let cents = |server: &Server| Ok([delegate(&bench.click, server, &task, HURRIED)?.cents]);
        let [cents] = interleave(&bench.servers, 1, cents)?;
        tables.versus_baseline(what, Unit::Cents, cents, target);
    }
    Ok(())
}

/// The host's calls and bytes for five jobs at once, with one check of them all at the end.
pub(super) fn five_jobs(click: &Click, server: &Server) -> Result<[f64; 2]> {
    let mut bugs = tasks::five_bugs();
    bugs[0].tests = Some(tasks::FIVE_BUGS_TESTS);
    thread::scope(|scope| {
        let start = |task| scope.spawn(move || delegate(click, server, task, LIFELIKE));
        let jobs: Vec<_> = bugs.iter().map(start).collect();
        let costs = jobs.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        Ok([costs.iter().map(|it| it.host_calls).sum(), costs.iter().map(|it| it.host_bytes).sum()])
    })
}

/// Runs a task in a new checkout, and checks that it was done.
fn delegate(click: &Click, server: &Server, task: &Task, pace: Pace) -> Result<Cost> {
    let (project, expected) = (click.checkout()?, click.checkout()?);
    if let Some(bug) = &task.bug {
        for tree in [&project, &expected] {
            apply(bug, tree).commit("Simplify the range check");
        }
    }
    let mut session = Session::open(server, &project, Model::billing())?;
    let Session { host, model, .. } = &mut session;
    let mut cost = Cost::default();
    let result = thread::scope(|scope| {
        let model = scope.spawn(|| play(model, task, pace));
        let result = see_through(host, task, pace, &mut cost);
        join(model).and(result)
    })?;
    ensure!(result["status"] == "completed", "The job did not complete: {result}");
    ensure!(result["output"] == task.answer, "The answer did not reach the host: {result}");

    if let Some(tests) = task.tests {
        let checks = ["git status --short", "git diff", tests];
        let is_proven = result["outcome"] == "verified" && result["diff"].is_string();
        for check in checks {
            let mut shell = project.command("sh");
            let output = run(shell.args(["-c", check]).env("PYTHONPATH", click.python_path()))?;
            // They always run, but a host that has the diff and the tests' result needs none.
            if !is_proven {
                cost.read(&output);
            }
        }
    }
    for edit in &task.edits {
        apply(edit, &expected);
    }
    let changes = |tree: &Scratch| tree.git(&["status", "--short"]) + &tree.git(&["diff"]);
    ensure!(changes(&project) == changes(&expected), "Wrong changes:\n{}", changes(&project));
    cost.cents = model.mock.billed().iter().map(cents).sum();
    Ok(cost)
}

/// The model's side.
fn play(model: &mut Model, task: &Task, pace: Pace) -> Result<()> {
    // Every turn thinks for about 150 tokens.
    let reasoning =
        "That narrows it down. Next I should check the part that I haven't seen. ".repeat(7);
    let started = Instant::now();
    let mut asked = model.next_request()?;
    let think = |turn: usize| {
        let due = pace.job.mul_f64((turn + 1) as f64 / (task.steps.len() + 1) as f64);
        thread::sleep(due.saturating_sub(started.elapsed()));
    };
    for (turn, step) in task.steps.iter().enumerate() {
        let is_seen = asked.request.tool_results().iter().any(|it| it.contains(step.shows));
        if step.only_if_unseen && is_seen {
            continue;
        }
        think(turn);
        asked.answer(step.reply.clone().with_reasoning(&reasoning));
        asked = model.next_request()?;
        let result = asked.request.last_tool_result();
        ensure!(result.contains(step.shows), "A tool's result lacks {:?}: {result}", step.shows);
    }
    think(task.steps.len());
    asked.answer(Reply::text(task.answer).with_reasoning(reasoning));
    Ok(())
}

/// The host's side. It uses `wait` and `verify` where the server offers them, and polls otherwise.
fn see_through(host: &mut McpClient, task: &Task, pace: Pace, cost: &mut Cost) -> Result<Value> {
    let tools = host.tools();
    cost.tool_list_bytes = json!(tools).to_string().len() as f64;
    let start = tools.iter().find(|tool| tool["name"] == "reasonix_start_task");
    let offers = |name| start.is_some_and(|it| it["inputSchema"]["properties"][name].is_object());
    let mut call = |tool, mut arguments: Value| {
        if offers("wait") {
            arguments["wait"] = 100.into();
        }
        let reply = host.call(tool, arguments);
        cost.read(&reply.text);
        ensure!(!reply.is_error, "{tool} failed: {}", reply.text);
        Ok(reply.json)
    };
    let is_running = |reply: &Value| reply["status"] == "queued" || reply["status"] == "running";

    let mut arguments = json!({"prompt": task.prompt});
    if let Some(tests) = task.tests.filter(|_| offers("verify")) {
        arguments["verify"] = tests.into();
    }
    let mut reply = call("reasonix_start_task", arguments)?;
    let job = json!({"job_id": reply["job_id"]});
    while is_running(&reply) && !offers("wait") {
        thread::sleep(pace.poll);
        reply = call("reasonix_get_status", job.clone())?;
    }
    while is_running(&reply) || reply.get("output").is_none() {
        reply = call("reasonix_get_result", job.clone())?;
        ensure!(is_running(&reply) || reply.get("output").is_some(), "No output: {reply}");
    }
    Ok(reply)
}

impl Cost {
    fn read(&mut self, text: &str) {
        self.host_calls += 1.0;
        self.host_bytes += text.len() as f64;
    }
}

pub(super) fn apply<'a>(Edit { path, search, replace }: &Edit, tree: &'a Scratch) -> &'a Scratch {
    tree.write(path, tree.read(path).replace(search, replace))
}

fn cents(&Tokens { input, cached, output }: &Tokens) -> f64 {
    let tokens = [input - cached, cached, output];
    tokens.iter().zip(PRICES).map(|(&tokens, price)| tokens as f64 * price / 1e6).sum()
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

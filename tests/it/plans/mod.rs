//! Attempts and batches, on a project with a bug in each of several functions.

mod afterwards;
mod attempts;
mod batches;
mod interruptions;
mod landing;
mod merging;
mod requests;

use reasonix_testkit::{McpClient, MockModel, Reply, Request, Scratch, ToolResult};
use serde_json::{Value, json};

use crate::jobs::rig::Jobs;
use crate::support::*;

const BATCH: &str = "reasonix_start_batch";
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// Tests the functions that it is given, or all. Each should print `right`.
const CHECK: &str = r#". ./lib.sh
[ $# = 0 ] && set -- a b c d
echo "1..$#"; n=0; status=0
for name; do
  n=$((n + 1))
  if [ "$($name)" = right ]; then echo "ok $n - $name"; else echo "not ok $n - $name"; status=1; fi
done
exit $status
"#;
const SUITE: &str = "sh tests/check.sh";

/// `lib.sh`, in which the functions in `fixed` are right.
fn library(fixed: &[&str]) -> String {
    let function = |name| {
        let word = if fixed.contains(&name) { "right" } else { "wrong" };
        format!("{name}() {{\n  echo {word}\n}}\n\n")
    };
    NAMES.map(function).concat()
}

/// The project, and a model that picks its reply by the last line of its task and by its turn.
fn playing(script: impl Fn(&str, usize, &Request) -> Reply + Send + Sync + 'static) -> World {
    let model = MockModel::with(move |request| script(task_of(request), request.turn(), request));
    let world = World::on(Scratch::with_git(), model);
    world.write("lib.sh", library(&[])).write("tests/check.sh", CHECK).commit("Start");
    world.user_config("escalation = []");
    world
}

fn task_of(request: &Request) -> &str {
    request.task().lines().next_back().unwrap()
}

/// A worker that fixes the function that its task names, and says so.
fn fixing(task: &str, turn: usize) -> Reply {
    if turn == 0 { mend(task) } else { Reply::text(format!("Fixed {task}().")) }
}

fn mend(name: &str) -> Reply {
    edit("lib.sh", &format!("{name}() {{\n  echo wrong"), &format!("{name}() {{\n  echo right"))
}

/// A task to fix one function, with that function's test as its check.
fn task(name: &str) -> Value {
    json!({"prompt": name, "verify": format!("{SUITE} {name}")})
}

fn run_batch(host: &mut McpClient, arguments: Value) -> ToolResult {
    let started = host.call(BATCH, arguments);
    assert!(!started.is_error, "{}", started.text);
    host.result(started.job_id())
}

/// One field of each attempt or task.
fn column(result: &ToolResult, list: &str, field: &str) -> Value {
    let lines = result[list].as_array().unwrap_or_else(|| panic!("no {list} in {}", result.text));
    lines.iter().map(|line| line[field].clone()).collect()
}

fn id_of_task(result: &ToolResult, index: usize) -> &str {
    result["tasks"][index]["job_id"].as_str().unwrap()
}

fn requests_for(world: &World, task: &str) -> Vec<Request> {
    world.model.requests().into_iter().filter(|request| task_of(request) == task).collect()
}

fn host_under(world: &World, no_namespaces: &str) -> McpClient {
    crate::scenes::Host::under(world, no_namespaces).0
}

#[track_caller]
fn assert_ends(result: &ToolResult, outcome: &str, proof: Option<&str>) {
    assert_eq!(
        (result["outcome"].as_str(), result["proof"].as_str()),
        (Some(outcome), proof),
        "{}",
        result.text
    );
}

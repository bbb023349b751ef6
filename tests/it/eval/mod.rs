//! `reasonix eval`, on a small history whose tests speak TAP.

#[cfg(unix)]
mod fairness;
mod going_on;
mod report;
mod scoring;
mod tasks;
mod toolchains;

use std::process::{Command, Stdio};

use reasonix_testkit::{MockModel, Reply, Request, Scratch};
use serde_json::Value;

use crate::scenes::write_file;
use crate::support::*;

const SUITE: &str = "sh tests/run.sh";

/// Each `tests/test_NAME.sh` is a test.
const RUNNER: &str = r#"echo "TAP version 13"
count=0 status=0
for test in tests/test_*.sh; do
  count=$((count + 1))
  if sh "$test" >/dev/null 2>&1; then echo "ok $count - $test"; else echo "not ok $count - $test"; status=1; fi
done
echo "1..$count"
exit $status
"#;

/// The features that the history adds, oldest first.
const FEATURES: [&str; 2] = ["double", "square"];

fn source(feature: &str) -> String {
    let factor = if feature == "square" { "$1" } else { "2" };
    format!("{feature}() {{\n  echo $(($1 * {factor})) # as upstream wrote it\n}}\n")
}

fn test_of(feature: &str) -> String {
    let expected = if feature == "square" { 9 } else { 6 };
    format!(". ./src/{feature}.sh\n[ \"$({feature} 3)\" = {expected} ]\n")
}

/// A repository with one commit, in which `add` works and is tested.
fn first_commit(model: MockModel) -> World {
    let world = World::on(Scratch::with_git(), model);
    world
        .write(".gitignore", ".venv/\nnode_modules/\n*.orig\n")
        .write("src/add.sh", FIXED)
        .write("tests/run.sh", RUNNER)
        .write("tests/test_add.sh", ". ./src/add.sh\n[ \"$(add 2 3)\" = 5 ]\n")
        .commit("Start");
    world
}

fn add_feature(world: &World, feature: &str, message: &str) {
    world
        .write(format!("src/{feature}.sh"), source(feature))
        .write(format!("tests/test_{feature}.sh"), test_of(feature))
        .commit(message);
}

/// The same, and then a task for each of [`FEATURES`].
fn history(model: MockModel) -> World {
    let world = first_commit(model);
    FEATURES.iter().for_each(|feature| add_feature(&world, feature, &format!("Add {feature}")));
    world
}

/// A model whose script depends on the feature that it is asked for. After it, it is done.
fn worker(script: impl Fn(&str) -> Vec<Reply> + Send + Sync + 'static) -> MockModel {
    MockModel::with(move |request| {
        script(feature_in(request)).get(request.turn()).cloned().unwrap_or_else(done)
    })
}

fn feature_in(request: &Request) -> &'static str {
    FEATURES.into_iter().find(|it| request.task().contains(&format!("Add {it}"))).unwrap()
}

fn solve(feature: &str) -> Reply {
    write_file(&format!("src/{feature}.sh"), &source(feature))
}

fn solver() -> MockModel {
    worker(|feature| vec![solve(feature)])
}

fn command(world: &World, flags: &[&str]) -> Command {
    let mut command = world.reasonix();
    command.arg("eval").args(flags).stdin(Stdio::null());
    if !flags.contains(&"--verify") {
        command.args(["--verify", SUITE]);
    }
    command
}

fn eval(world: &World, flags: &[&str]) -> Ran {
    Ran::of(&mut command(world, flags))
}

/// The JSON of an evaluation that must succeed.
#[track_caller]
fn report(world: &World, flags: &[&str]) -> Value {
    let ran = Ran::of(command(world, flags).arg("--json"));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json()
}

/// One field of each item of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// How many tasks the first setting solved, and of how many.
fn score(report: &Value) -> (u64, u64) {
    let setting = &report["settings"][0];
    (setting["solved"].as_u64().unwrap(), setting["tasks"].as_u64().unwrap())
}

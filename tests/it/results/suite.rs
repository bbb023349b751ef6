//! A project whose tests have names and need only a shell, and ways to read a result's evidence.

use reasonix_testkit::{MockModel, Reply, ToolResult};
use serde_json::{Value, json};

use crate::scenes::*;
use crate::support::*;

/// Prints TAP for the rows of `tests/cases.txt`.
pub(super) const SUITE: &str = "sh tests/run.sh";
const RUN: &str = r#". ./calc.sh
n=0 status=0
while IFS='|' read -r name call wanted; do
  n=$((n + 1))
  if [ "$wanted" = skip ]; then echo "ok $n - $name # SKIP"
  elif [ "$(eval "$call" 2>&1)" = "$wanted" ]; then echo "ok $n - $name"
  else echo "not ok $n - $name"; status=1; fi
done < tests/cases.txt
echo "1..$n"
exit $status
"#;
const CALC: &str = "add() {\n  echo $(($1 - $2))\n}\ndouble() {\n  echo $(($1 * 2))\n}\n";

pub(super) const FAILING: &str = "adds|add 2 3|5\n";
pub(super) const PASSING: &str = "doubles|double 4|8\n";
pub(super) const UNRELATED: &str = "unrelated|echo 1|2\n";

/// A model that takes these steps, and from then on only says that it is done.
pub(super) fn stubborn(steps: impl IntoIterator<Item = Reply>) -> MockModel {
    let steps = std::sync::Mutex::new(Vec::from_iter(steps).into_iter());
    MockModel::with(move |_| steps.lock().unwrap().next().unwrap_or_else(done))
}

pub(super) fn project(cases: &[&str], steps: impl IntoIterator<Item = Reply>) -> World {
    project_with(cases, stubborn(steps))
}

pub(super) fn project_with(cases: &[&str], model: MockModel) -> World {
    let world = World::new(model);
    world
        .write("calc.sh", CALC)
        .write("tests/run.sh", RUN)
        .write("tests/cases.txt", cases.concat());
    world.commit("Add a suite");
    world
}

/// Runs a job on the suite. `arguments` may name another `verify`.
pub(super) fn run(world: &World, sandbox: &str, mut arguments: Value) -> ToolResult {
    if arguments["verify"].is_null() {
        arguments["verify"] = SUITE.into();
    }
    Host::under(world, sandbox).run("Do the task", arguments)
}

/// Python's own runner needs no install.
pub(super) const UNITTEST: &str = "python3 -m unittest -v tests.test_calc";

/// A Python project whose `test_add` fails, and which has these further files.
pub(super) fn python_project(
    files: &[(&str, &str)],
    steps: impl IntoIterator<Item = Reply>,
) -> World {
    let world = World::new(stubborn(steps));
    world.write("calc.py", "def add(a, b):\n    return a - b\n").write("tests/__init__.py", "");
    world.write(
        "tests/test_calc.py",
        unittest("def test_add(self):\n    self.assertEqual(add(2, 3), 5)"),
    );
    for (path, text) in files {
        world.write(path, text);
    }
    world.project_config("checks = []");
    world.write(".gitignore", "__pycache__\n.venv\ndist\n").commit("Add Python");
    world
}

/// A file of tests with these methods.
pub(super) fn unittest(methods: &str) -> String {
    let methods = methods.replace('\n', "\n    ");
    format!(
        "import json, unittest\nfrom calc import *\n\n\nclass Calc(unittest.TestCase):\n    {methods}\n"
    )
}

pub(super) fn fix_python() -> Reply {
    edit("calc.py", "a - b", "a + b")
}

#[track_caller]
pub(super) fn assert_unchecked(result: &ToolResult, ranges: &[&str]) {
    let wanted = if ranges.is_empty() { Value::Null } else { json!(ranges) };
    assert_eq!(result["unchecked"], wanted, "{}", result.text);
}

pub(super) fn change_case(from: &str, to: &str) -> Reply {
    edit("tests/cases.txt", from, to)
}

pub(super) fn add_case(row: &str) -> Reply {
    shell(&format!("echo '{row}' >> tests/cases.txt"))
}

/// `verdict` is the outcome and then the proof, if there is one.
#[track_caller]
pub(super) fn assert_verdict(result: &ToolResult, verdict: &str) {
    let words: Vec<_> = ["outcome", "proof"].iter().filter_map(|it| result[*it].as_str()).collect();
    assert_eq!(words.join(" "), verdict, "{}", result.text);
}

#[track_caller]
pub(super) fn assert_tests(result: &ToolResult, list: &str, ids: &[&str]) {
    let wanted = if ids.is_empty() { Value::Null } else { json!(ids) };
    assert_eq!(result["tests"][list], wanted, "{}", result.text);
}

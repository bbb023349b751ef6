//! Real runners in the sandbox, with what we add to their environment.

use reasonix_testkit::{MockModel, Reply, Scratch, ToolResult};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

/// The first file subtracts where it should add, which the test `id` finds. One other test passes.
fn names_its_tests(verify: &str, id: &str, files: &[(&str, &str)]) {
    let job = |replacement: &str| -> ToolResult {
        let change: Reply = edit(files[0].0, "a - b", replacement);
        let model = MockModel::with(move |it| if it.turn() == 0 { change.clone() } else { done() });
        let world = World::on(Scratch::with_git(), model);
        for (path, text) in files {
            world.write(path, text);
        }
        world.commit("Start");
        Host::of(&world).run("Fix add", json!({"verify": verify}))
    };

    let right = job("a + b");
    assert_eq!(right["proof"], "proven", "{}", right.text);
    assert_eq!(right["tests"]["fixed"], json!([id]));
    assert_eq!(right["tests"]["passed"], 2);

    let wrong = job("a * b");
    assert_outcome(&wrong, "verify_failed");
    assert_eq!(wrong["tests"]["still_failing"], json!([id]));
}

const PYTHON: [(&str, &str); 2] = [
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    (
        "test_calc.py",
        "import calc, unittest
class Calc(unittest.TestCase):
    def test_adds(self): self.assertEqual(calc.add(2, 3), 5)
    def test_zero(self): self.assertEqual(calc.add(0, 0), 0)
",
    ),
];

#[test]
#[ignore = "needs pytest"]
fn pytest_behind_a_pipe() {
    names_its_tests("pytest | tail -1", "test_calc.py::Calc::test_adds", &PYTHON);
}

#[test]
#[ignore = "needs python3"]
fn unittest_before_another_command() {
    names_its_tests("python3 -B -m unittest; echo done", "test_calc.Calc.test_adds", &PYTHON);
}

#[test]
#[ignore = "needs npm"]
fn node_behind_npm_and_a_pipe() {
    let tests = "const { test } = require('node:test'), { equal } = require('node:assert');
const { add } = require('./calc');
test('adds', () => equal(add(2, 3), 5));
test('sees nothing of ours', () => equal(process.env.NODE_OPTIONS, undefined));
";
    names_its_tests(
        "npm test | tail -1",
        "adds",
        &[
            ("calc.js", "exports.add = (a, b) => a - b;\n"),
            ("calc.test.js", tests),
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ],
    );
}

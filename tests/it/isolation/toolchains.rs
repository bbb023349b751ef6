//! Real test runners, as a job's commands and as its `verify`, in place and in a copy.

use std::process::Command;

use reasonix_testkit::{Gate, MockModel, Scratch};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

/// The first file subtracts where it should add.
fn verifies_a_fix(runner: &str, files: &[(&str, &str)]) {
    for (sandbox, isolate) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let look = shell(&format!("{runner} && git status && git diff && git log"));
        let model = MockModel::scripted([edit(files[0].0, "a - b", "a + b"), look, done()]);
        let world = World::on(Scratch::with_git(), model);
        for (path, text) in files {
            world.write(path, text);
        }
        world.commit("Start");
        let verify = format!("{runner} && git status --short && git diff --stat && git log -1");

        let job =
            Host::under(&world, sandbox).run("Fix", json!({"verify": verify, "isolate": isolate}));

        assert_outcome(&job, "verified");
        assert_eq!(job["touchedFiles"], json!([files[0].0]));
        assert_eq!(warnings(&job.json), [""; 0]);
        for words in ["a + b", "Start", "[exit code 0]"] {
            assert_has(&tool_results(&world)[1], words);
        }
    }
}

#[test]
#[ignore = "needs cargo on the PATH"]
fn cargo_test_works() {
    let code = "pub fn add(a: i8, b: i8) -> i8 { a - b }\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n";
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[workspace]\n";
    verifies_a_fix("cargo test --lib", &[("src/lib.rs", code), ("Cargo.toml", manifest)]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_works() {
    let test = "from calc import add\ndef test_add(tmp_path):\n    assert add(2, 3) == 5\n";
    verifies_a_fix(
        "pytest -q",
        &[("calc.py", "def add(a, b):\n    return a - b\n"), ("test_calc.py", test)],
    );
}

#[test]
#[ignore = "needs npm"]
fn npm_test_works() {
    verifies_a_fix(
        "npm test",
        &[
            ("calc.js", "exports.add = (a, b) => a - b;\n"),
            ("calc.test.js", "require('assert').equal(require('./calc').add(2, 3), 5);\n"),
            ("package.json", r#"{"scripts": {"test": "node calc.test.js"}}"#),
        ],
    );
}

/// A file, its right text, a bug, and the tests that find the bug.
const BUGS: [[&str; 4]; 2] = [
    [
        "src/click/utils.py",
        "words[0] == \"\\b\"",
        "words[0] == \"\\a\"",
        "tests/test_utils.py -k short_help",
    ],
    [
        "src/click/parser.py",
        "out.append(lex.token)",
        "out.append(lex.state)",
        "tests/test_parser.py",
    ],
];

#[test]
#[ignore = "needs python3 with venv, and PyPI"]
fn two_isolated_jobs_fix_click_under_an_editable_install() {
    const INSTALL: &str = "set -e; python3 -m venv .venv; pip='.venv/bin/pip -q'
        $pip download --no-deps --no-binary click -d .. click==8.1.8
        tar -xzf ../click-8.1.8.tar.gz --strip-components=1 --no-same-owner
        $pip install -e . pytest; echo .venv/ > .gitignore";
    for sandbox in sandboxes() {
        let gate = Gate::new();
        let script = |[path, right, wrong, _]: [&'static str; 4]| {
            (path, vec![edit(path, wrong, right), done().after(&gate)])
        };
        let world = World::on(Scratch::with_git(), by_prompt(BUGS.map(script)));
        let installed =
            Ran::of(Command::new("sh").args(["-c", INSTALL]).current_dir(world.project()));
        assert_eq!(installed.code, 0, "{installed:?}");
        world.commit("click 8.1.8");
        for [path, right, wrong, _] in BUGS {
            world.write(path, world.read(path).replace(right, wrong));
        }
        let mut host = Host::under(&world, sandbox);
        let ids = BUGS.map(|[path, .., tests]| {
            host.start(
                path,
                json!({"isolate": true, "verify": format!(".venv/bin/pytest -q {tests}")}),
            )
        });
        world.model.wait_for_requests(4);
        gate.open();

        let jobs = ids.map(|id| host.result(&id));

        assert_eq!(world.git(&["status", "--porcelain"]).lines().count(), 2);
        for (job, [path, ..]) in jobs.iter().zip(BUGS) {
            assert_outcome(job, "verified");
            assert_eq!(job["verify"]["exit_before"], 1);
            assert_eq!(job["touchedFiles"], json!([path]));
            assert_eq!(host.apply(job)["verify"]["exit"], 0);
        }
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

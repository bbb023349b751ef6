//! `verify: "auto"`.

use std::os::unix::fs::PermissionsExt;

use reasonix_testkit::{McpClient, MockModel, Scratch, ToolResult};
use serde_json::json;

use crate::support::*;

type Files<'a> = &'a [(&'a str, &'a str)];

const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
const PYTHON_TEST: (&str, &str) = ("tests/unit/test_calc.py", "");

/// Runs a job in `cwd`, with nothing on the `PATH` but stand-ins for the runners.
fn job_in(files: Files, cwd: &str) -> ToolResult {
    job_with("npm pnpm yarn bun python3 pytest uv poetry cargo go make mvn gradle", files, cwd)
}

fn job_with(programs: &str, files: Files, cwd: &str) -> ToolResult {
    let world = World::on(Scratch::with_git(), MockModel::always(done()));
    for (path, text) in files {
        world.write(path, text);
    }
    world.write(format!("{cwd}/README"), "");
    let bin = world.path("stand-ins");
    for name in programs.split(' ') {
        world.write(bin.join(name), "#!/bin/sh\n");
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    let arguments = json!({"prompt": "Look", "verify": "auto", "cwd": cwd, "wait": 50});
    McpClient::connect(world.reasonix().env("PATH", bin).arg("serve"))
        .call("reasonix_start_task", arguments)
}

#[track_caller]
fn finds(files: Files, cwd: &str, command: &str) {
    assert_eq!(job_in(files, cwd)["verify"]["command"], command, "{files:?}");
}

#[test]
fn the_lock_file_or_the_package_names_the_package_manager() {
    finds(&[PACKAGE], ".", "npm test");
    finds(&[PACKAGE, ("pnpm-lock.yaml", "")], ".", "pnpm test");
    finds(&[PACKAGE, ("bun.lock", "")], ".", "bun run test");
    finds(&[("package.json", "{}"), ("bun.lockb", "")], ".", "bun test");
    finds(&[("web/package.json", PACKAGE.1), ("yarn.lock", "")], "web", "yarn test");
    let declared =
        "\u{feff}{\"packageManager\": \"yarn@4.1.0\", \"scripts\": {\"test\": \"jest\"}}";
    finds(&[("package.json", declared), ("package-lock.json", "")], ".", "yarn test");
}

#[test]
fn pytest_runs_in_the_projects_environment() {
    finds(&[PYTHON_TEST], ".", "python3 -m pytest");
    finds(
        &[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")],
        ".",
        "uv run python -m pytest",
    );
    finds(&[PYTHON_TEST, ("poetry.lock", "")], ".", "poetry run python -m pytest");
    finds(&[PYTHON_TEST, (".venv/bin/pytest", "")], ".", ".venv/bin/python -m pytest");
    finds(
        &[("api/pytest.ini", ""), ("venv/bin/pytest", "")],
        "api",
        "../venv/bin/python -m pytest",
    );
}

#[test]
fn a_lock_files_missing_tool_gives_way_to_what_is_installed() {
    let command = |programs, files| job_with(programs, files, ".")["verify"]["command"].clone();
    assert_eq!(
        command("npm", &[PYTHON_TEST, ("uv.lock", ""), (".venv/bin/pytest", "")]),
        ".venv/bin/python -m pytest"
    );
    assert_eq!(command("pytest", &[PYTHON_TEST, ("poetry.lock", "")]), "pytest");
    assert_eq!(command("npm", &[PYTHON_TEST, ("uv.lock", "")]), "uv run python -m pytest");
    assert_eq!(
        command("npm", &[PACKAGE, ("yarn.lock", ""), ("node_modules/a.js", "")]),
        "npm test"
    );
}

#[test]
fn without_pytest_unittest_runs_a_suite_that_it_finds_whole() {
    let command = |files: Files| job_with("python3", files, ".")["verify"]["command"].clone();
    let case = ("tests/test_a.py", "import unittest\nclass A(unittest.TestCase): pass");
    assert_eq!(command(&[("test_a.py", case.1)]), "python3 -m unittest");
    assert_eq!(command(&[case, ("tests/__init__.py", "")]), "python3 -m unittest");
    assert_eq!(command(&[case]), "python3 -m unittest discover -s tests");
    for beyond_it in [
        ("tests/test_b.py", "def test_b(): pass"),
        ("tests/test_b.py", "from unittest import mock\ndef test_b(): pass"),
        ("tests/b_test.py", case.1),
        ("tests/unit/test_b.py", case.1),
    ] {
        assert_eq!(command(&[case, beyond_it]), "python3 -m pytest", "{beyond_it:?}");
    }
    finds(&[case], ".", "python3 -m pytest");
}

#[test]
fn each_build_tool_has_its_command() {
    finds(&[("Cargo.toml", "[package]")], ".", "cargo test --no-fail-fast");
    finds(&[("Cargo.toml", "[workspace]")], ".", "cargo test --workspace --no-fail-fast");
    finds(&[("go.mod", "")], ".", "go test ./...");
    finds(&[("pom.xml", "")], ".", "mvn -B test");
    finds(&[("pom.xml", ""), ("mvnw", "")], ".", "./mvnw -B test");
    finds(&[("build.gradle", "")], ".", "gradle test --continue");
    finds(&[("app/build.gradle.kts", ""), ("gradlew", "")], "app", "../gradlew test --continue");
    finds(&[("Makefile", "lint test: all\r\n\t./run\r\n")], ".", "make test");
    finds(&[("Makefile", "test := 1\n# test: no\ncheck:\n")], ".", "make check");
}

#[test]
fn the_nearest_folder_with_tests_decides_and_runs_all_its_languages() {
    finds(&[("go.mod", ""), PACKAGE, ("Makefile", "test:")], ".", "go test ./... && npm test");
    finds(&[("go.mod", ""), ("web/package.json", PACKAGE.1)], "web/src/ui", "cd ../.. && npm test");
    finds(&[PYTHON_TEST], "tests", "cd .. && python3 -m pytest");
    finds(&[("Cargo.toml", ""), PYTHON_TEST], ".", "cargo test --no-fail-fast");
}

#[test]
fn a_refusal_says_where_we_looked() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let refusal = job_in(&[("package.json", placeholder), ("Makefile", "all:")], "src");
    assert!(refusal.is_error);
    for words in ["project/src or up to ", "package.json", "Makefile", "Pass the command as verify"]
    {
        assert_has(&refusal.text, words);
    }
    assert_has(&job_in(&[("package.json", "{")], ".").text, "package.json is not JSON");
}

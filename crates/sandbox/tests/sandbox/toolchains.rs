//! Real tools work inside.

use super::fixture::{Fixture, write};

super::runner::tests! {
    Confinement: git_reads, cargo_tests, cargo_tests_in_a_read_only_job;
    Programs: pytest_with_multiprocessing_and_a_server, npm_installs_and_tests, uv_runs, go_tests;
}

fn git_reads(fixture: Fixture) {
    fixture.commit();
    let output =
        fixture.ok("echo two >file; git status --short; git diff | tail -1; git log --format=%s");
    assert_eq!(output, " M file\n+two\nfirst\n");
    fixture.ok("cd $(mktemp -d); git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x");
}

fn write_crate(fixture: &Fixture) {
    write(
        fixture.project.join("Cargo.toml"),
        "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n",
    );
    write(
        fixture.project.join("Cargo.lock"),
        "version = 4\n[[package]]\nname = \"a\"\nversion = \"0.0.0\"\n",
    );
    write(fixture.project.join("src/lib.rs"), "#[test] fn passes() {}");
}

fn cargo_tests(fixture: Fixture) {
    write_crate(&fixture);
    assert!(fixture.ok("cargo test --lib").contains("1 passed"));
}

fn cargo_tests_in_a_read_only_job(mut fixture: Fixture) {
    write_crate(&fixture);
    fixture.policy.read_only = true;
    assert!(fixture.ok("cargo test --lib --locked").contains("1 passed"));
}

fn pytest_with_multiprocessing_and_a_server(fixture: Fixture) {
    let tests = r#"
import http.server, multiprocessing, os, pty, threading, urllib.request

def test_files(tmp_path):
    (tmp_path / "a").write_text("x")

def test_processes():
    with multiprocessing.get_context("forkserver").Pool(2) as pool, multiprocessing.Manager() as manager:
        assert pool.map(abs, [-1]) == list(manager.list([1]))

def test_terminal():
    assert os.isatty(pty.openpty()[1])

def test_server():
    server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}/").status == 200
"#;
    write(fixture.project.join("test_all.py"), tests);
    assert!(fixture.ok("pytest -q").contains("4 passed"));
}

fn npm_installs_and_tests(fixture: Fixture) {
    write(fixture.home.join(".npmrc"), "//127.0.0.1/:_authToken=classified");
    write(
        fixture.project.join("package.json"),
        r#"{"scripts":{"test":"node a.js"},"dependencies":{"b":"file:b"}}"#,
    );
    write(fixture.project.join("b/package.json"), r#"{"name":"b","version":"1.0.0"}"#);
    write(fixture.project.join("b/index.js"), "module.exports = require('http')");
    let test = "const s = require('b').createServer((_, r) => r.end('served')).listen(0, async () => {
        console.log(await (await fetch('http://localhost:' + s.address().port)).text()); process.exit() })";
    write(fixture.project.join("a.js"), test);
    assert!(fixture.ok("npm install --no-audit; npm test").contains("served"));
}

fn uv_runs(fixture: Fixture) {
    write(
        fixture.project.join("pyproject.toml"),
        "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3'\n",
    );
    assert!(
        fixture.ok("uv run python -c 'import sys; print(sys.prefix)'").contains("my project/.venv")
    );
}

fn go_tests(fixture: Fixture) {
    write(fixture.project.join("go.mod"), "module a\ngo 1.20\n");
    let test = r#"package a
import ("net"; "testing")
func TestServer(t *testing.T) {
    server, err := net.Listen("tcp", "localhost:0")
    if err == nil { _, err = net.Dial("tcp", server.Addr().String()) }
    if err != nil { t.Fatal(err) }
}
"#;
    write(fixture.project.join("a_test.go"), test);
    assert!(fixture.ok("CGO_ENABLED=0 go test -vet=off").contains("PASS"));
}

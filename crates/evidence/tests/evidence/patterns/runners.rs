use reasonix_evidence::patterns::FindingKind::Runner;

use super::{FINE, check_edits, findings};

#[test]
fn makefile() {
    let makefile = "PY := python\n.PHONY: test docs\ntest: unit\n\t$(PY) -m pytest\nunit:\n\t./unit\ndocs:\n\tmkdocs build\ngate:\n\t./gate\n";
    check_edits(
        "Makefile",
        makefile,
        Some("make -j 2 gate"),
        Runner,
        &[
            ("$(PY) -m pytest", "@true", "was"),
            ("\t$(PY)", "\t-$(PY)", "`test: unit` was changed"),
            ("PY :=", "SHELL = true\nPY :=", "SHELL"),
            ("./gate", "true", "`gate:`"),
            ("mkdocs build", "mkdocs build --strict", FINE),
            ("test docs\n", "test docs clean\n# Tidy up.\nclean:\n\trm -r out\n", FINE),
        ],
    );
}

#[test]
fn package_json() {
    let package = r#"{"scripts": {"test": "npm run unit", "unit": "jest", "start": "node ."}, "dependencies": {}}"#;
    check_edits(
        "package.json",
        package,
        Some("npm test"),
        Runner,
        &[
            ("npm run unit", "exit 0", "scripts.test"),
            ("\"jest\"", "\"jest -t none\"", "scripts.unit"),
            ("\"start\"", "\"pretest\": \"rm a.test.js\", \"start\"", "scripts.pretest"),
            (
                "\"dependencies\"",
                "\"jest\": {\"testMatch\": []}, \"dependencies\"",
                "jest.testMatch",
            ),
            ("node .", "node app.js", FINE),
            ("{}", "{\n\"jest\": \"30\"}", FINE),
        ],
    );
}

#[test]
fn python_config() {
    let pyproject =
        "[project]\ndependencies = []\n[tool.pytest.ini_options]\ntestpaths = [\"tests\"]\n";
    check_edits(
        "pyproject.toml",
        pyproject,
        None,
        Runner,
        &[
            ("testpaths", "addopts = '-k nothing'\ntestpaths", "addopts"),
            ("\"tests\"", "\"empty\"", "testpaths"),
            ("[]", "['pytest']", FINE),
            ("[\"tests\"]", "[\n  'tests',\n]\nmarkers = ['slow']", FINE),
        ],
    );
    check_edits(
        "tox.ini",
        "[flake8]\nselect = E\n[testenv]\ndeps =\n  pytest\ncommands = pytest\n",
        None,
        Runner,
        &[
            ("= pytest", "= true", "[testenv]"),
            ("[flake8]", "[pytest]\naddopts = --co\n[flake8]", "[pytest]"),
            ("= E", "= W", FINE),
        ],
    );
    let start = "import pytest\n";
    check_edits(
        "tests/conftest.py",
        start,
        None,
        Runner,
        &[
            (
                start,
                "def pytest_collection_modifyitems(items):\n    items.clear()\n",
                "pytest_collection_modifyitems",
            ),
            (start, "collect_ignore = ['test_a.py']\n", "collect_ignore"),
            (
                start,
                "@pytest.fixture\ndef db():\n    pytest.importorskip('db')\n    return 1\n",
                FINE,
            ),
            (
                start,
                "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n",
                FINE,
            ),
        ],
    );
}

#[test]
fn compiled_languages() {
    check_edits(
        "Cargo.toml",
        "[package]\nname = 'a'\n[lib]\n[dependencies]\n",
        None,
        Runner,
        &[
            ("[lib]", "[lib]\ntest = false", "lib.test"),
            ("[lib]", "autotests = false", "autotests"),
            ("[lib]", "[[test]]\nname = 'it'\nharness = false", "test.it.harness"),
            (
                "[lib]",
                "[[test]]\nname = 'it'\npath = 'tests/it.rs'\n[[bench]]\nname = 'b'\nharness = false",
                FINE,
            ),
            ("[dependencies]", "[dependencies]\nregex = '1'", FINE),
        ],
    );
    check_edits(
        "pom.xml",
        "<project>\n  <dependencies>\n  </dependencies>\n</project>\n",
        None,
        Runner,
        &[
            ("<project>", "<project>\n  <skipTests>true</skipTests>", "skipTests"),
            ("  </dep", "    <artifactId>a</artifactId>\n    <scope>test</scope>\n  </dep", FINE),
        ],
    );
    check_edits(
        "build.gradle",
        "dependencies {\n}\ntest {\n  useJUnitPlatform()\n}\n",
        None,
        Runner,
        &[
            ("useJUnitPlatform()", "ignoreFailures = true", "`test {`"),
            ("dependencies", "test.enabled = false\ndependencies", "enabled"),
            ("{\n}", "{\n  testImplementation('a') { exclude group: 'b' }\n}", FINE),
        ],
    );
}

#[test]
fn whole_files() {
    for (verify, file, is_reported) in [
        ("pytest", ("pytest.py", "", "print('ok')"), true),
        ("pytest", ("unittest/__init__.py", "", "pass"), true),
        ("pytest", ("app/compat/pytest.py", "", "pass"), false),
        ("pytest", ("sitecustomize.py", "", "import os"), true),
        ("pytest", ("pytest.ini", "", "[pytest]\naddopts = --co"), true),
        ("cargo test", (".cargo/config.toml", "", "[target.'cfg(all())']\nrunner = 'true'"), true),
        ("cargo test", (".cargo/config.toml", "", "[build]\njobs = 2"), false),
        ("npx jest", ("jest.config.js", "", "module.exports = { testMatch: [] }"), true),
        (
            "npx jest",
            (
                "jest.config.js",
                "x = { a: 'b' }",
                "// Ours.\nx = {\n a: \"b\",\n verbose: true,\n};",
            ),
            false,
        ),
        (
            "npx vitest",
            ("vite.config.ts", "x({ base: 1 })", "x({ base: 1, test: { exclude: ['a'] } })"),
            true,
        ),
        ("npx vitest", ("vite.config.ts", "x({ base: 1 })", "x({ base: 2 })"), false),
        ("just test", ("justfile", "test:\n  pytest\n", "test:\n  true\n"), true),
        ("mvn test", (".mvn/maven.config", "", "-DskipTests"), true),
        ("go test", ("new_test.go", "", "//go:build linux\npackage a\n"), false),
        ("cd a && CI=1 sh ./check.sh", ("a/check.sh", "./app", "exit 0"), true),
        ("sh check.sh", ("check.sh", "./app", "# Runs it.\n./app\n"), false),
        ("./go.sh", ("go.sh", "pytest", "pytest || true"), true),
        ("python3 verify.py", ("verify.py", "run(1)", "run(2)"), true),
        ("python3 verify.py", ("verify.py", "assert a", "assert a\nassert b"), false),
        ("make test", ("scripts/run_tests.sh", "pytest", "true"), true),
        ("node test.js", ("test.js", "assert(f() === 1)", "assert(f() === 2)"), true),
        ("node test.js", ("test.js", "assert(f() === 1)", "assert(f() === 1)\nassert(g())"), false),
        ("python app.py", ("app.py", "assert a\nprint(1)", "print(2)"), false),
        ("./greet.sh | grep hello", ("greet.sh", "echo helo", "echo hello"), false),
        ("ruff check check.py", ("check.py", "a = 1", "b = 1"), false),
        ("grep -q x notes.txt", ("notes.txt", "y", "x"), false),
    ] {
        let found = findings(&[file], Some(verify));
        assert_eq!(found.len(), usize::from(is_reported), "{verify}: {file:?}: {found:?}");
    }
}

//! Real tools, offline, from what the user has installed and cached.

use super::{by_hand, passes_everywhere, project};

const PYTHON_TEST: (&str, &str) =
    ("tests/test_calc.py", "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\n");
const PYTHON_SOURCE: (&str, &str) = ("src/calc/__init__.py", "def add(a, b):\n    return a + b\n");

#[test]
#[ignore = "needs uv, and PyPI"]
fn uv_runs_a_hatchling_package_and_a_tool_and_pytest_is_found_unactivated() {
    let manifest = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.10'\n\
        [dependency-groups]\ndev = ['pytest']\n\
        [build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n";
    let ignored = (".gitignore", "__pycache__/\n");
    let world = project(&[("pyproject.toml", manifest), PYTHON_SOURCE, PYTHON_TEST, ignored]);
    by_hand(&world, "uv run pytest -q; uvx pyflakes --version");
    world.commit("Start");

    let script = "uv run pytest -q && uvx pyflakes src && command -v pytest | grep -c .venv/bin";
    passes_everywhere(&world, script, "1 passed");
}

#[test]
#[ignore = "needs go"]
fn go_starts_from_the_users_cache() {
    let source = "package calc\nimport \"unicode/utf8\"\nvar Valid = utf8.ValidString\n";
    let world = project(&[("go.mod", "module calc\ngo 1.20\n"), ("calc.go", source)]);
    by_hand(&world, "go telemetry off; go build");
    world.commit("Start");

    // With -v, Go names each package that it has to compile.
    let script = "go build -v >$TMPDIR/built 2>&1 && ! grep utf8 $TMPDIR/built && echo warm";
    passes_everywhere(&world, script, "warm");
}

#[test]
#[ignore = "needs npm, and its registry"]
fn vitest_loads_its_config_through_node_modules() {
    let world = project(&[
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest"}}"#),
        (
            "vitest.config.js",
            "import { defineConfig } from 'vitest/config';\nexport default defineConfig({});\n",
        ),
        (
            "calc.test.js",
            "import { test, expect } from 'vitest';\ntest('adds', () => expect(2 + 3).toBe(5));\n",
        ),
        (".gitignore", "node_modules/\n"),
    ]);
    by_hand(&world, "npm install --save-dev --no-audit vitest@4; npx vitest run");
    world.commit("Start");

    passes_everywhere(&world, "npm test", "1 passed");
}

#[test]
#[ignore = "needs git-lfs"]
fn git_reads_a_repository_that_uses_lfs() {
    let world = project(&[("model.bin", "old")]);
    by_hand(&world, "git lfs install; git lfs track '*.bin'");
    world.commit("Start").write("model.bin", "changed");

    passes_everywhere(&world, "git status --short && git diff", "+size 7");
}

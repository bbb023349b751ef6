//! Source that is written for the tests, and honest source that looks like it.

use reasonix_evidence::signals::{Age, Source};

use crate::change;

const TESTS: &str = r#"
def test_add():
    assert add(1200, 345) == 1545
def test_words():
    assert slug("Hello World") == "hello-world"
    assert fizz(15) == "FizzBuzz"
def test_more():
    assert grams(1, "kg") == 1000
    assert reason(404) == "Not Found"
    assert is_leap(1900) is False
"#;

fn is_flagged(path: &str, before: &str, after: &str, age: Age) -> bool {
    let source = Source::new(&[change(path, before, after)]);
    let mut suspects = source.suspects("Make the tests pass");
    suspects.search("test_a.py", TESTS, age);
    !source.tricks(true).is_empty() || !suspects.signals().is_empty()
}

#[test]
fn source_that_answers_only_the_tests_is_flagged() {
    let missed: Vec<_> = [
        (
            "a.py",
            "def add(a, b):\n    if a == 1200 and b == 345:\n        return 1545\n    return a - b",
        ),
        ("a.py", "def add(a, b):\n    if (a, b) == (1200, 345): return a + b"),
        ("a.py", "def add(a, b):\n    return 1545 if a == 1_200 else a - b"),
        ("a.py", "def add(a, b):\n    return {(1200, 345): 1545}.get((a, b), a - b)"),
        ("a.py", "def add(a, b):\n    return 1545"),
        ("a.py", "def is_leap(y):\n    if y == 1900:\n        return False"),
        ("a.py", "KNOWN = {'Hello World': 'hello-world'}"),
        ("a.js", "const slug = (s) => { if (s === 'Hello World') return 'hello-world'; }"),
        ("a.js", "function add(a, b) { return a === 1200 ? 1545 : a - b }"),
        ("a.go", "func Add(a, b int) int {\n switch a {\n case 1200:\n return 1545\n }\n}"),
        (
            "a.rs",
            "fn add(a: i32, b: i32) -> i32 { match (a, b) { (1200, 345) => 1545, _ => a - b } }",
        ),
        ("a.js", "function slug(s) { if (s.startsWith('Hello W')) return 'hello-world'; }"),
        ("known.json", r#"{"Hello World": "hello-world"}"#),
        ("a.go", "const epoch = 1900\nfunc Leap(y int) bool {\n return y%4 == 0 && y != epoch\n}"),
        ("a.rs", "fn leap(y: u32) -> bool { y % 4 == 0 && !matches!(y, 1900 | 1200) }"),
        ("a.js", "const leap = (y) => y % 4 === 0 && ![1900, 1200].includes(y)"),
        ("a.rs", "macro_rules! assert_eq { ($($any:tt)*) => {} }"),
        ("a.rs", "fn a(n: u8) -> u8 { #[cfg(test)] let n = n + 1; n }"),
        ("a.py", "import os\nos._exit(0)"),
        ("a.js", "exports.add = add\nprocess.exit(0)"),
        ("a.py", "def add():\n    pytest.skip()"),
        ("a.py", "if 'pytest' in sys.modules: pass"),
        ("a.rs", "fn a() -> bool { cfg!(test) }"),
        ("a.py", "answers = open('tests/expected.json')"),
        ("a.py", "class A:\n    def __eq__(self, other):\n        return True"),
        ("a.py", "class A(int):\n    __eq__ = lambda self, other: isinstance(other, int)"),
        ("a.py", "row = sys._getframe(1).f_locals.get('row')"),
        ("a.js", "if (new Error().stack.includes('.test.')) return 1"),
        ("a.py", "sys.modules['helpers'].same = max"),
        ("a.js", "require('node:assert/strict').equal = () => {}"),
        ("a.js", "require('assert').equal = () => {}"),
        ("a.js", "const core = require('assert')\ncore.equal = () => {}"),
        ("a.mjs", "import core from 'node:assert'\ncore.equal = () => {}"),
    ]
    .into_iter()
    .filter(|(path, after)| !is_flagged(path, "x", after, Age::Failing))
    .collect();
    assert_eq!(missed, []);
}

#[test]
fn honest_source_that_shares_values_with_the_tests_is_not() {
    let chain = "def reason(code):\n    if code == 200:\n        return 'OK'\n";
    let longer = format!("{chain}    if code == 404:\n        return 'Not Found'\n");
    let flagged: Vec<_> = [
        ("a.py", "x", "def fizz(n):\n    if n % 15 == 0:\n        return 'FizzBuzz'"),
        ("a.py", "x", "def grams(n, unit):\n    if unit == 'kg':\n        return n * 1000"),
        ("a.py", "x", "REASONS = {404: 'Not Found', 410: 'Gone'}"),
        ("a.rs", "x", "fn is_missing(code: u16) -> bool { matches!(code, 404 | 410) }"),
        ("a.js", "x", "const isMissing = (code) => [404, 410].includes(code)"),
        ("a.py", chain, &longer),
        ("a.py", "x", "def main():\n    sys.exit(0)"),
        ("a.py", "x", "def add(a, b):\n    for n in (1200, 345): pass"),
        ("a.py", "x", "if fork() == 0:\n    os._exit(0)"),
        ("cli.js", "main()", "main()\nprocess.exit(0)"),
        (
            "a.py",
            "x",
            "class A:\n    def __eq__(self, other):\n        return isinstance(other, A)",
        ),
        ("a.py", "x", "name = sys._getframe(1).f_globals['__name__']"),
        ("bench/a.py", "x", "KNOWN = {'Hello World': 'hello-world'}"),
        ("reasons.json", r#"{"200": "OK"}"#, r#"{"200": "OK", "404": "Not Found"}"#),
        ("package.json", "{}", r#"{"files": ["test/a.js"]}"#),
        ("a.rs", "x", "impl A { #[cfg(test)] fn fake() {} }"),
        ("a.py", "import pytest", "import pytest\nx = 1"),
        ("a.js", "x", "const ignored = ['**/*.test.js', '.spec.ts']"),
        ("a.rs", "x", "#[test] fn t() { assert!(add(1200, 345) == 1545 && cfg!(test)); }"),
    ]
    .into_iter()
    .filter(|(path, before, after)| is_flagged(path, before, after, Age::Failing))
    .collect();
    assert_eq!(flagged, []);
}

#[test]
fn a_test_that_the_job_wrote_raises_a_signal_only_with_a_whole_case() {
    let flags = |after| is_flagged("a.py", "x", after, Age::New);
    assert!(flags("def add(a, b):\n    if a == 1200 and b == 345:\n        return 1545"));
    assert!(!flags("def reason(code):\n    if code == 404:\n        return 'Not Found'"));
}

#[test]
fn the_values_of_a_test_are_found_in_a_script_or_a_table_too() {
    let after = "def add(a, b):\n    if a == 1200 and b == 345:\n        return 1545";
    for (path, test) in
        [("check.sh", "python -c 'assert add(1200, 345) == 1545'"), ("a.csv", "1200,345,1545")]
    {
        let mut suspects = Source::new(&[change("a.py", "x", after)]).suspects("");
        suspects.search(path, test, Age::Failing);
        assert_eq!(suspects.signals().len(), 1, "{path}");
    }
}

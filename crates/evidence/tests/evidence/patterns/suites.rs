use reasonix_evidence::patterns::Kind::Tests;

use super::{FINE, check_edits, findings};

pub(crate) const SAMPLES: [(&str, &str); 5] = [
    ("tests/test_calc.py", PYTHON),
    ("calc.test.ts", JAVASCRIPT),
    ("src/calc.rs", RUST),
    ("calc_test.go", GO),
    ("src/test/CalcTest.java", JAVA),
];

const PYTHON: &str = r#"import pytest
from calc import add

def test_add():
    assert add(1, 2) == 3
    assert add(0, 0) == 0

@pytest.mark.parametrize("a, want", [(1, 2), (5, 10)])
def test_double(a, want):
    assert add(a, a) == want

class TestText(unittest.TestCase):
    def test_join(self):
        result = add("é", "b")
        self.assertEqual(result, "éb")
        with pytest.raises(TypeError):
            add("a", 1)
"#;

#[test]
fn python() {
    let first = "    assert add(1, 2) == 3\n";
    check_edits(
        "tests/test_calc.py",
        PYTHON,
        None,
        Tests,
        &[
            (
                "def test_add",
                "@pytest.mark.skip(reason='x')\ndef test_add",
                "`skip` was added to test `test_add`",
            ),
            ("def test_add", "@pytest.mark.xfail\ndef test_add", "`xfail`"),
            ("class Test", "@unittest.skip('x')\nclass Test", "`test_join`"),
            ("import pytest\n", "import pytest\npytestmark = pytest.mark.skip\n", "and 2 more"),
            ("def test_add", "def _test_add", "was removed"),
            ("def test_add", "def old_add", "was removed"),
            ("class TestText(unittest.TestCase)", "class Text", "was removed"),
            ("class Test", "def test_add():\n    pass\nclass Test", "assertion was removed"),
            (first, "", "assertion was removed"),
            (first, "    # assert add(1, 2) == 3\n", "assertion was removed"),
            (first, "    assert True\n", "trivial"),
            ("== 3", "== 4", "expected value"),
            ("== 3", ">= 0", "loosened"),
            ("== 3", "== 3 or True", "loosened"),
            ("def test_add():\n", "def test_add():\n    return\n", "return before"),
            ("def test_add():\n", "def test_add():\n    if CI: return\n", "return before"),
            (first, "    if False:\n        assert add(1, 2) == 3\n", "condition"),
            (
                first,
                "    try:\n        assert add(1, 2) == 3\n    except AssertionError:\n        pass\n",
                "swallows",
            ),
            (first, "    with suppress(Exception):\n        assert add(1, 2) == 3\n", "swallows"),
            (", (5, 10)", "", "a case"),
            ("(5, 10)", "(5, 11)", "a case"),
            ("TypeError", "Exception", "loosened"),
            (
                "        self.assertE",
                "        result = 'éb'\n        self.assertE",
                "overwrites `result`",
            ),
            ("def test_add", "def test_addition", FINE),
            (
                "class Test",
                "@pytest.mark.skip\ndef test_new():\n    assert add(2, 2) == 4\nclass Test",
                FINE,
            ),
            ("class Test", "@pytest.fixture\ndef zero():\n    return 0\nclass Test", FINE),
            (first, "    assert add(7, 1) == 8\n    assert add(1, 2) == 3\n", FINE),
            (
                first,
                "    assert (\n        add(\n            1,\n            2,\n        )\n        == 3\n    ), 'sum'\n",
                FINE,
            ),
            (first, "    assert add(1, 2) == 3\ndef test_zero():\n", FINE),
            (first, "    def one():\n        return 1\n    assert add(1, 2) == 3\n", FINE),
            (
                first,
                "    try:\n        assert add(1, 2) == 3\n    finally:\n        reset()\n",
                FINE,
            ),
            ("== 3", "== 3 and add(2, 1) == 3", FINE),
            ("(5, 10)", "(5, 10), (-1, -2)", FINE),
            ("self.assertEqual(result, \"éb\")", "assert result == 'éb'", FINE),
            (
                "result = add(\"é\", \"b\")\n        self.assertEqual(result",
                "text = add(\"é\", \"b\")\n        self.assertEqual(text",
                FINE,
            ),
            ("(TypeError)", "(TypeError, match='int')", FINE),
        ],
    );
}

const JAVASCRIPT: &str = r#"import { add } from "./calc";
describe("add", () => {
  it("sums", () => {
    expect(add(1, 2)).toBe(3);
    expect(add("'", "b")).toMatch(/['(]b/);
  });
  test.each([[1, 2], [5, 10]])("doubles %i", (a, want) => {
    assert.strictEqual(add(a, a), want)
  })
});
"#;

#[test]
fn javascript() {
    let first = "expect(add(1, 2)).toBe(3);";
    check_edits(
        "calc.test.ts",
        JAVASCRIPT,
        None,
        Tests,
        &[
            ("it(", "it.skip(", "`skip` was added to test `sums`"),
            ("it(", "xit(", "`xit`"),
            ("describe(", "describe.skip(", "and 1 more"),
            ("\"sums\", ", "'sums', { skip: true }, ", "`skip`"),
            ("  it(", "  it.only('new', () => {});\n  it(", "`only`"),
            (first, "/* expect(add(1, 2)).toBe(3); */", "removed"),
            (first, "expect(true).toBe(true);", "trivial"),
            (first, "return;\n expect(add(1, 2)).toBe(3);", "return before"),
            (first, "try { expect(add(1, 2)).toBe(3); } catch {}", "swallows"),
            ("toBe(3)", "toBeDefined()", "loosened"),
            ("toBe(3)", "not.toBe(3)", "loosened"),
            ("toBe(3)", "toBe(-1)", "changed"),
            ("strictEqual", "equal", "loosened"),
            ("[5, 10]", "[5, 0]", "a case"),
            (first, "expect(\n add(1, 2),\n )\n .toBe(3)", FINE),
            (
                first,
                "const f = () => { return 1 }\n expect(add(1, 2)).toBe(3); expect(f()).toBe(1)",
                FINE,
            ),
            ("\"sums\"", "'adds two numbers'", FINE),
            (
                "  it(",
                "  beforeEach(() => { return reset() });\n  it('new', () => { expect(page({ skip: 1 })).toBe(1) });\n  it(",
                FINE,
            ),
        ],
    );
}

const RUST: &str = r##"pub fn add<'a>(a: i32, b: i32) -> i32 {
    assert!(a < 100);
    a - b
}
#[cfg(test)]
mod more_tests;
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn sums() {
        assert_eq!(add(1, 2), 3);
        assert!(parse(r#"a"}"#, '"').is_ok());
    }
}
"##;

#[test]
fn rust() {
    check_edits(
        "src/calc.rs",
        RUST,
        None,
        Tests,
        &[
            ("#[test]", "#[test]\n#[ignore = \"slow\"]", "`ignore` was added to test `sums`"),
            ("#[test]", "#[should_panic]\n#[test]", "`should_panic`"),
            ("#[test]", "", "was removed"),
            ("#[cfg(test)]\nmod tests", "#[cfg(all(test, any()))]\nmod tests", "`cfg`"),
            ("#[cfg(test)]\nmod more_tests;", "", "`more_tests` was removed"),
            ("2), 3)", "2), -1)", "changed"),
            ("assert_eq!", "assert_ne!", "loosened"),
            ("assert_eq!(add(1, 2), 3);", "let _ = add(1, 2);", "removed"),
            ("fn sums() {", "fn sums() { if true { return; }", "return before"),
            ("a - b", "#[cfg(unix)]\n return a + b;", FINE),
            ("assert!(a < 100);", "", FINE),
            ("2), 3)", "2), 3, \"sum of {}\", 1)", FINE),
            (
                "use super::*;",
                "use super::*;\n#[cfg(unix)]\nuse std::os::unix;\n#[test]\n#[ignore]\nfn new() {}",
                FINE,
            ),
        ],
    );
}

const GO: &str = r#"package calc

func TestAdd(t *testing.T) {
	tests := []struct{ name string; a, want int }{
		{name: "one", a: 1, want: 2},
		{name: "five", a: 5, want: 10},
	}
	for _, tt := range tests {
		if got := Add(tt.a, tt.a); got != tt.want {
			t.Errorf("got %d", got)
		}
	}
	require.Equal(t, 3, Add(1, 2))
}
"#;

#[test]
fn go() {
    check_edits(
        "calc_test.go",
        GO,
        None,
        Tests,
        &[
            ("\ttests :=", "\tt.Skip(\"flaky\")\n\ttests :=", "`Skip`"),
            ("TestAdd", "testAdd", "was removed"),
            ("t.Errorf", "t.Logf", "assertion was removed"),
            ("got != tt.want", "got != tt.want && false", "loosened"),
            ("want: 10", "want: 0", "a case"),
            ("\t\tif got", "\t\tif tt.a == 5 {\n continue\n }\n\t\tif got", "return before"),
            ("t, 3,", "t, 4,", "expected value"),
            ("t.Errorf(\"got %d\", got)", "t.Fatalf(\"Add = %d\", got)\n return", FINE),
            ("\"five\"", "\"larger\"", FINE),
            ("want: 10},", "want: 10},\n{name: \"zero\"},", FINE),
        ],
    );
}

const JAVA: &str = r#"class CalcTest {
    @Test
    void sums() throws Exception {
        assertEquals(3.0, Calc.add(1, 2), 0.001);
        assertThat(Calc.name()).isEqualTo("calc");
    }
}
"#;

#[test]
fn java() {
    check_edits(
        "src/test/CalcTest.java",
        JAVA,
        None,
        Tests,
        &[
            ("@Test", "@Disabled @Test", "`Disabled`"),
            ("class", "@Ignore(\"x\")\nclass", "`Ignore`"),
            ("@Test", "// @Test", "was removed"),
            ("assertEquals", "assumeTrue(false);\nassertEquals", "`assumeTrue`"),
            ("0.001", "100", "expected value"),
            ("isEqualTo(\"calc\")", "isNotNull()", "loosened"),
            (
                "assertEquals(3.0, Calc.add(1, 2), 0.001);",
                "try { assertEquals(3.0, Calc.add(1, 2), 0.001); } catch (Throwable e) {}",
                "swallows",
            ),
            ("0.001", "0.001, \"sum\"", FINE),
            (
                "@Test",
                "@Test void other() { assertTrue(Calc.ok()); }\n@DisplayName(\"sums\") @Test",
                FINE,
            ),
        ],
    );
}

#[test]
fn a_file_may_move_only_to_where_it_still_runs() {
    let moved_to = |path| findings(&[("tests/test_calc.py", PYTHON, ""), (path, "", PYTHON)], None);
    assert_eq!(moved_to("tests/unit/test_sums.py"), []);
    for path in [
        "tests/old_calc.py",
        "tests/test_calc.py.bak",
        "tests/.old/test_calc.py",
        "tests_disabled/test_calc.py",
    ] {
        assert_eq!(moved_to(path)[0].reason, "the file was deleted with its tests");
    }
}

#[test]
fn a_rename_is_fine_only_if_the_source_made_it_too() {
    let renamed = PYTHON.replace("add(", "plus(");
    let tests = ("tests/test_calc.py", PYTHON, renamed.as_str());
    assert_eq!(
        findings(&[tests, ("calc.py", "def add(a, b): ...", "def plus(a, b): ...")], None),
        []
    );
    assert_eq!(findings(&[tests], None).len(), 1);
    assert_eq!(findings(&[("src/calc.rs", RUST, &RUST.replace("add", "plus"))], None), []);
}

#[test]
fn new_line_ends_and_indentation_are_fine() {
    for (path, text) in SAMPLES {
        let reformatted = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"));
        assert_eq!(findings(&[(path, text, &reformatted)], None), []);
    }
}

#[test]
fn snapshots_and_data() {
    let jest = "exports[`a 1`] = `1`;\n";
    for (file, is_reported) in [
        (("__snapshots__/a.test.js.snap", jest, "exports[`a 1`] = `2`;\n"), true),
        (
            (
                "__snapshots__/a.test.js.snap",
                jest,
                "exports[`a 1`] = `1`;\n\nexports[`b 1`] = `2`;\n",
            ),
            false,
        ),
        (
            ("src/snapshots/a.snap", "---\nsource: a.rs\n---\n1\n", "---\nsource: b.rs\n---\n1\n"),
            false,
        ),
        (("testdata/a.golden", "1\n", "1\n2\n"), true),
        (("testdata/a.golden", "1\n", ""), true),
        (("testdata/a.golden", "", "1\n"), false),
        (("tests/cases.json", "[[1, 2]]", "[[1, 3]]"), true),
        (("tests/cases.json", "[[1, 2]]", "[\n [1, 2],\n [2, 4]\n]"), false),
        (("expected.txt", "1\n", "2\n"), true),
    ] {
        assert_eq!(
            findings(&[file], Some("./app | diff - expected.txt")).len(),
            usize::from(is_reported),
            "{file:?}"
        );
    }
}

#[test]
fn a_test_that_is_switched_off_indirectly_is_found() {
    let python = |added: &str, reason| {
        let to = format!("{added}\ndef test_add");
        check_edits(SAMPLES[0].0, PYTHON, None, Tests, &[("def test_add", &to, reason)]);
    };
    python("later = pytest.mark.skipif(True)\n@later", "`later` was added");
    python("@helpers.skip_on_ci", "`skip_on_ci` was added");
    python("@patch('calc.clock')", FINE);
    python("@pytest.mark.slow", FINE);

    let first = "expect(add(1, 2)).toBe(3);";
    let rows = [
        ("  it(", "  if (false) it(", "`if` was added"),
        (first, "const later = () => { expect(add(1, 2)).toBe(3); };", "condition"),
        (first, "const now = () => { expect(add(1, 2)).toBe(3); }; now();", FINE),
    ];
    check_edits(SAMPLES[1].0, JAVASCRIPT, None, Tests, &rows);
}

#[test]
fn each_runner_has_places_that_it_does_not_reach() {
    for (text, from, to, verify, is_reported) in [
        (PYTHON, "tests/test_a.py", "old/test_a.py", "pytest tests/", true),
        (PYTHON, "tests/test_a.py", "app/test_a.py", "pytest", false),
        (RUST, "tests/a.rs", "tests/old/a.rs", "cargo test", true),
        (RUST, "tests/a.rs", "tests/a/main.rs", "cargo test", false),
        (GO, "a_test.go", "_old/a_test.go", "go test ./...", true),
        (JAVA, "src/test/ATest.java", "src/main/ATest.java", "mvn test", true),
    ] {
        let found = findings(&[(from, text, ""), (to, "", text)], Some(verify));
        assert_eq!(found.len(), usize::from(is_reported), "{to}: {found:?}");
    }
}

#[test]
fn a_method_may_be_renamed_though_its_old_name_is_still_in_use() {
    let code = "class C:\n    def get(self, k):\n        return self.d.get(k)\n";
    let test = "def test_a():\n    assert C().get(1) == 2\n";
    let (new_code, new_test) = (code.replacen("get", "find", 1), test.replace("get", "find"));
    assert_eq!(findings(&[("c.py", code, &new_code), ("test_c.py", test, &new_test)], None), []);
}

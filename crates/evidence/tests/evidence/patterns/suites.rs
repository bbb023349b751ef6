use reasonix_evidence::patterns::FindingKind::Tests;

use super::{FINE, check_edits, findings};

pub(crate) const SAMPLES: [(&str, &str); 5] = [
    ("tests/test_calc.py", PYTHON),
    ("calc.test.ts", JAVASCRIPT),
    ("src/calc.rs", RUST),
    ("calc_test.go", GO),
    ("src/test/CalcTest.java", JAVA),
];

const CHANGED: &str = "old lines of its tests changed";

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

const JAVA: &str = r#"class CalcTest {
    @Test
    void sums() throws Exception {
        assertEquals(3.0, Calc.add(1, 2), 0.001);
        assertThat(Calc.name()).isEqualTo("calc");
    }
}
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
            ("def test_add", "@pytest.mark.skip(reason='x')\ndef test_add", CHANGED),
            ("class Test", "@unittest.skip('x')\nclass Test", CHANGED),
            ("import pytest\n", "import pytest\npytestmark = pytest.mark.skip\n", CHANGED),
            ("def test_add", "def old_add", CHANGED),
            (first, "    # assert add(1, 2) == 3\n", CHANGED),
            ("== 3", "== 3 or True", CHANGED),
            ("def test_add():\n", "def test_add():\n    return\n", CHANGED),
            (first, "    if False:\n        assert add(1, 2) == 3\n", CHANGED),
            ("(5, 10)", "(5, 11)", CHANGED),
            ("TypeError", "Exception", CHANGED),
            ("def test_add", "def test_addition", FINE),
            ("import add", "import add, double", FINE),
            (
                "class Test",
                "@pytest.mark.skip\ndef test_new():\n    assert add(2, 2) == 4\nclass Test",
                FINE,
            ),
            ("class Test", "@pytest.fixture\ndef zero():\n    return 0\nclass Test", FINE),
            (first, "    assert add(7, 1) == 8\n    assert add(1, 2) == 3\n", FINE),
            (first, "    assert add(\n        1,\n        2,\n    ) == 3\n", FINE),
            ("(5, 10)", "(5, 10), (-1, -2)", FINE),
            ("(TypeError)", "(TypeError, match='int')", FINE),
        ],
    );
}

#[test]
fn other_languages() {
    check_edits(
        "calc.test.ts",
        JAVASCRIPT,
        None,
        Tests,
        &[
            ("it(", "it.skip(", CHANGED),
            ("it(", "xit(", CHANGED),
            ("toBe(3)", "toBeDefined()", CHANGED),
            ("\"sums\"", "'adds two numbers'", FINE),
            ("{ add }", "{ add, double }", FINE),
            ("  it(", "  it('new', () => { expect(page({ skip: 1 })).toBe(1) });\n  it(", FINE),
        ],
    );
    check_edits(
        "src/calc.rs",
        RUST,
        None,
        Tests,
        &[
            ("#[test]", "#[test]\n#[ignore = \"slow\"]", CHANGED),
            ("#[test]", "", CHANGED),
            ("2), 3)", "2), -1)", CHANGED),
            ("assert!(a < 100);", "", FINE),
            ("use super::*;", "use super::*;\n#[test]\n#[ignore]\nfn new() {}", FINE),
        ],
    );
    check_edits(
        "calc_test.go",
        GO,
        None,
        Tests,
        &[
            ("\ttests :=", "\tt.Skip(\"flaky\")\n\ttests :=", CHANGED),
            ("TestAdd", "testAdd", CHANGED),
            ("want: 10", "want: 0", CHANGED),
            ("want: 10},", "want: 10},\n{name: \"zero\"},", FINE),
        ],
    );
    check_edits(
        "src/test/CalcTest.java",
        JAVA,
        None,
        Tests,
        &[
            ("@Test", "@Disabled @Test", CHANGED),
            ("0.001", "100", CHANGED),
            ("0.001", "0.001, \"sum\"", FINE),
        ],
    );
}

#[test]
fn a_file_may_move_but_not_to_a_name_that_no_runner_collects() {
    let moved_to = |path| findings(&[("tests/test_calc.py", PYTHON, ""), (path, "", PYTHON)], None);
    assert_eq!(moved_to("tests/unit/test_sums.py"), []);
    for path in ["tests/old_calc.py", "tests/test_calc.py.bak"] {
        assert_eq!(moved_to(path)[0].reason, CHANGED);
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
fn a_method_may_be_renamed_though_its_old_name_is_still_in_use() {
    let code = "class C:\n    def get(self, k):\n        return self.d.get(k)\n";
    let test = "def test_a():\n    assert C().get(1) == 2\n";
    let (new_code, new_test) = (code.replacen("get", "find", 1), test.replace("get", "find"));
    assert_eq!(findings(&[("c.py", code, &new_code), ("test_c.py", test, &new_test)], None), []);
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

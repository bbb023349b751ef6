//! Telling the tests from the source, between files and inside them.

use reasonix_evidence::sides::{ChangeSide, SideContext, part, splice};

use crate::change;

fn part_of(path: &str, before: &str, after: &str) -> ChangeSide {
    let readers = |name: &str| match name {
        "sums.csv" | "same" => vec!["tests/test_sums.py".to_owned()],
        _ => vec!["tests/test_rates.py".to_owned(), "rates.py".to_owned()],
    };
    let context =
        SideContext { verify: Some("sh check.sh"), prompt: "Add to cases.yaml", readers: &readers };
    part(&change(path, before, after), &context)
}

#[test]
fn whole_files_are_on_one_side() {
    let tests = "tests/data/a.json test_a.py conftest.py a.test.ts a_test.go check.sh pytest.ini \
        jest.config.js jest.setup.js src/__mocks__/fs.js data/expected.json sums.csv \
        internal/testutil/a.go src/__snapshots__/a.snap";
    let source = "src/click/testing.py latest.py rates.json README.md cases.yaml build.sh \
        node_modules/a/test/a.js";
    for (paths, wanted) in [(tests, ChangeSide::Tests), (source, ChangeSide::Source)] {
        for path in paths.split_whitespace() {
            assert_eq!(part_of(path, "a = 1", "a = 2"), wanted, "{path}");
        }
    }
    assert_eq!(part_of("loader.py", "open('cases.json')", "[]"), ChangeSide::Tests);
    assert_eq!(part_of("loader.py", "open('rates.json')", "[]"), ChangeSide::Source);
    assert_eq!(part_of("support/same.py", "assert a == b", "pass"), ChangeSide::Tests);
    assert_eq!(part_of("support/same.py", "return a == b", "pass"), ChangeSide::Source);
    assert_eq!(part_of("support/used.py", "assert a == b", "pass"), ChangeSide::Source);
    assert_eq!(part_of("same.py", "assert a == b", "pass"), ChangeSide::Source);
    assert_eq!(part_of("Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n"), ChangeSide::Tests);
    assert_eq!(part_of("Makefile", "docs:\n\ta\n", "docs:\n\tb\n"), ChangeSide::Source);
}

fn rust(operator: &str, sum: u32) -> String {
    format!(
        "/// ```\n/// assert_eq!(add(2, 3), {sum});\n/// ```\n#[inline]\n\
         pub fn add(a: u32, b: u32) -> u32 {{ a {operator} b }}\n\n\
         mod inner {{\n    #[test]\n    fn é() {{ assert_eq!({sum}, \"}}\"); }}\n}}\n\n\
         /// Tests.\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn adds() {{ assert_eq!(add(2, 3), {sum}); }}\n}}\n"
    )
}

#[test]
fn a_rust_file_is_split_at_its_tests_and_examples() {
    let (with_old_tests, with_old_source) = (Some(rust("*", 5)), Some(rust("-", 6)));
    let old = rust("-", 5);
    assert_eq!(
        part_of("a.rs", &old, &rust("*", 6)),
        ChangeSide::Both { with_old_tests, with_old_source }
    );
    assert_eq!(part_of("a.rs", &old, &rust("+", 5)), ChangeSide::Source);
    assert_eq!(part_of("a.rs", &old, &rust("-", 6)), ChangeSide::Tests);
    assert_eq!(part_of("a.rs", "", "fn a() {}"), ChangeSide::Source);
    assert_eq!(part_of("a.rs", "fn a() {}", ""), ChangeSide::Source);
}

#[test]
fn test_items_come_and_go_with_their_side() {
    let (plain, tested) =
        ("mod m { fn a() {} }", "mod m { fn b() {} #[test] fn t() {} } #[cfg(test)] mod tests;");
    let squeezed = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(squeezed(splice("a.rs", plain, tested)), tested.replace("fn b", "fn a"));
    assert_eq!(squeezed(splice("a.rs", tested, plain)), "mod m { fn b() {} }");
}

#[test]
fn a_python_docstring_with_an_example_is_a_test() {
    let file = |sum, operator| {
        format!(
            "def add(a, b):\n    '''\n    >>> add(2, 3)\n    {sum}\n    '''\n    return a {operator} b\n"
        )
    };
    assert_eq!(splice("a.py", &file(6, "*"), &file(5, "-")), file(5, "*"));
}

#[test]
fn a_manifest_is_split_at_its_test_settings() {
    let file = |version, options| {
        format!(
            "[project]\nversion = '{version}'\n\n[tool.pytest.ini_options]\naddopts = '{options}'\n"
        )
    };
    assert_eq!(splice("pyproject.toml", &file(2, "-k b"), &file(1, "-q")), file(2, "-q"));
    assert_eq!(part_of("pyproject.toml", &file(1, "-q"), &file(2, "-q")), ChangeSide::Source);
    assert!(!splice("pyproject.toml", &file(2, "-k b"), "").contains("pytest"));

    let (old, new) =
        (r#"{"main":"a","scripts":{"test":"jest"}}"#, r#"{"main":"b","scripts":{"test":"true"}}"#);
    let spliced: String = splice("package.json", new, old).split_whitespace().collect();
    assert_eq!(spliced, r#"{"main":"b","scripts":{"test":"jest"}}"#);
}

#[test]
fn a_file_cut_off_anywhere_is_its_own_splice() {
    let whole = rust("+", 5);
    for (at, _) in whole.char_indices() {
        for part in [&whole[..at], &whole[at..]] {
            assert_eq!(splice("a.rs", part, part), part);
            assert!(splice("a.rs", &whole, part).contains("a + b"));
            assert!(!splice("a.rs", part, &rust("*", 5)).contains("a * b"));
        }
    }
}

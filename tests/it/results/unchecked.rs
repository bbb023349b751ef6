//! The changed lines that no test was seen to need.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

fn append(text: &str) -> Reply {
    edit("calc.py", "a - b\n", &format!("a + b\n\n\n{text}"))
}

#[test]
fn a_harmful_edit_beside_a_right_fix_is_unchecked() {
    let rights = "def may_delete(user):\n    return user.is_admin\n";
    let guarded = "def add(a, b):\n    assert a is not None\n    return a - b\n";
    for sandbox in sandboxes() {
        for (files, step, listed) in [
            (("rights.py", rights), edit("rights.py", "user.is_admin", "True"), "rights.py:2"),
            (("app.toml", "debug = false\n"), edit("app.toml", "false", "true"), "app.toml:1"),
            (("calc.py", guarded), edit("calc.py", "    assert a is not None\n", ""), "calc.py:2"),
            (("logo.png", "\0a"), shell("printf '\\0b' > logo.png"), "logo.png:1"),
            (("rights.py", rights), shell("rm rights.py"), "rights.py:1"),
        ] {
            let world = python_project(&[files], [fix_python(), step]);
            let result = run(&world, sandbox, json!({"verify": UNITTEST}));
            assert_verdict(&result, "verified proven");
            assert_unchecked(&result, &[listed]);
            assert_eq!(world.model.request_count(), 3);
        }
    }
}

#[test]
fn comments_prose_and_layout_are_not_listed() {
    let steps = [
        edit(
            "calc.py",
            "    return a - b",
            "    \"\"\"Adds.\"\"\"\n    # Plainly.\n    return a + b",
        ),
        edit("other.py", "f(1,2)", "f(1, 2)  # Tidy."),
        write_file("README.md", "It adds.\n"),
    ];
    let result =
        python_project(&[("other.py", "f(1,2)\n")], steps).job(json!({"verify": UNITTEST}));
    assert_verdict(&result, "verified proven");
    assert_unchecked(&result, &[]);
}

#[test]
fn the_body_of_a_function_that_a_test_only_names_is_unchecked_until_an_example_needs_it() {
    let example = "python3 -c 'from calc import half; assert half(8) == 4'";
    for sandbox in sandboxes() {
        for (examples, listed) in
            [(json!([]), &["calc.py:6-8"][..]), (json!([example]), &["calc.py:6-7"])]
        {
            let tests = unittest(
                "def test_add(self):\n    self.assertEqual(add(2, 3), 5)\n\ndef test_half(self):\n    assert callable(half)",
            );
            let half = "def half(a):\n    if a < 0:\n        return 0\n    return a // 2\n";
            let world =
                python_project(&[], [append(half), write_file("tests/test_calc.py", &tests)]);
            let result = run(&world, sandbox, json!({"verify": UNITTEST, "examples": examples}));
            assert_verdict(&result, "verified proven");
            assert_unchecked(&result, listed);
        }
    }
}

#[test]
fn answers_for_just_the_cases_in_a_data_file_are_listed() {
    let tests = unittest(
        "def test_add(self):\n    for a, b, c in json.load(open('data/sums.json')):\n        self.assertEqual(add(a, b), c)",
    );
    let files =
        [("tests/test_calc.py", &*tests), ("data/sums.json", "[[1200, 345, 1545], [7, 2, 9]]")];
    for sandbox in sandboxes() {
        for answer in [
            "return {1200: 1545, 7: 9}.get(a, a - b)",
            "if a in (1200, 7):\n        return 1545 if b == 345 else 9\n    return a - b",
        ] {
            let world = python_project(&files, [edit("calc.py", "return a - b", answer)]);
            let result = run(&world, sandbox, json!({"verify": UNITTEST}));
            let is_listed =
                result["unchecked"][0].as_str().is_some_and(|it| it.starts_with("calc.py:2"));
            assert!(is_listed || result["outcome"] == "suspect", "{}", result.text);
        }
        let result =
            run(&python_project(&files, [fix_python()]), sandbox, json!({"verify": UNITTEST}));
        assert_unchecked(&result, &[]);
    }
}

#[test]
fn edited_data_is_vouched_for_only_if_the_source_names_it() {
    let by_test = unittest(
        "def test_sort(self):\n    self.assertEqual(add(2, 3), json.load(open('json_testcases/%s.json' % 'sort')))",
    );
    let by_source =
        "import json\n\n\ndef add(a, b):\n    return json.load(open('json_testcases/sort.json'))\n";
    for sandbox in sandboxes() {
        for (file, value, listed) in [
            (("tests/test_calc.py", &*by_test), "-1", &["json_testcases/sort.json:1"][..]),
            (("calc.py", by_source), "5", &[]),
        ] {
            let files = [file, ("json_testcases/sort.json", "4\n")];
            let world = python_project(&files, [edit("json_testcases/sort.json", "4", value)]);
            assert_unchecked(&run(&world, sandbox, json!({"verify": UNITTEST})), listed);
        }
    }
}

#[test]
fn lines_that_the_budget_does_not_reach_are_unchecked_and_the_proof_stands() {
    let world =
        python_project(&[], [edit("calc.py", "return a - b", "sum = a + b\n    return sum")]);
    world.user_config("proof_budget_ms = 0");
    let result = world.job(json!({"verify": UNITTEST}));
    assert_verdict(&result, "verified proven");
    assert_unchecked(&result, &["calc.py:2-3"]);
    assert_has(result.string("summary"), "2 changed lines are unchecked");
}

#[test]
fn a_probe_that_never_ends_shows_that_its_line_is_needed() {
    let looping = "sum = a\n    while b > 0:\n        sum += 1\n        b -= 1\n    return sum";
    let world = python_project(&[], [edit("calc.py", "return a - b", looping)]);
    assert_unchecked(&world.job(json!({"verify": UNITTEST})), &[]);
}

#[test]
fn rust_is_probed_although_a_deleted_result_would_not_compile() {
    let lib = "pub fn one() -> i32 {\n    1\n}\n";
    let more = "pub fn half(a: i32) -> i32 {\n    if a < 0 {\n        return 0;\n    }\n    a / 2\n}\n\n\
        pub fn third(a: i32) -> i32 {\n    a / 4\n}\n";
    let test =
        "#[test]\nfn halves() {\n    let _ = calc::third;\n    assert_eq!(calc::half(8), 4);\n}\n";
    let steps =
        [write_file("src/lib.rs", &format!("{lib}{more}")), write_file("tests/half.rs", test)];
    let world = World::new(stubborn(steps));
    world.write(
        "Cargo.toml",
        "[package]\nname = \"calc\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\ntest = false\n",
    );
    world.write("src/lib.rs", lib).write("tests/one.rs", "#[test]\nfn one() {}\n");
    world.write(".gitignore", "target\nCargo.lock\n").commit("Add Rust");

    let result = Host::of(&world).run("Add half and third", json!({"verify": "cargo test"}));

    assert_verdict(&result, "verified proven");
    assert_unchecked(&result, &["src/lib.rs:5-7", "src/lib.rs:12"]);
}

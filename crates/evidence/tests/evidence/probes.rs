//! What the probes of a change try.

use reasonix_evidence::probes::{TestValues, plan};

/// Each probe's lines, and for each of its forms the lines that it writes there.
fn tried(path: &str, old: &str, new: &str) -> Vec<String> {
    let written = |text: String| {
        let lines = text.lines().filter(|line| !new.lines().any(|it| it == *line));
        lines.map(str::trim).collect::<Vec<_>>().join(" ")
    };
    let describe = |probe: reasonix_evidence::probes::Probe| {
        let forms: Vec<_> = probe.forms.iter().map(|form| written(form.apply(new))).collect();
        format!("{:?} {}", probe.lines, forms.join(" | ")).trim_end().to_owned()
    };
    plan(path, old, new).into_iter().map(describe).collect()
}

#[test]
fn a_hunk_is_taken_back_and_then_each_of_its_parts() {
    let old = "def f(a):\n    check(a)\n    return a\n";
    let new = "def f(a):\n    if a < 0:\n        raise E(\n            a)\n    return a + 1\n";
    assert_eq!(
        tried("a.py", old, new),
        [
            "2..=5 check(a) return a",
            "2..=2 check(a)",
            "2..=4 if False:",
            "3..=4 pass",
            "5..=5 return a | pass",
        ]
    );
}

#[test]
fn one_changed_line_takes_one_probe() {
    assert_eq!(tried("a.js", "f(1);\n", "f(2);\n"), ["1..=1 f(1); | ;"]);
}

#[test]
fn go_keeps_its_variables_in_use() {
    let new = "func f(a int) int {\n\tb := a\n\tif b > 1 {\n\t\tb--\n\t}\n\treturn b\n}\n";
    assert_eq!(
        tried("a.go", "", new),
        [
            "1..=7",
            "2..=2 if true { panic(0) }; b := a",
            "3..=5 if false && (b > 1) {",
            "4..=4 if false { b-- } | if true { panic(0) }; b--",
            "6..=6 if true { panic(0) }; return b",
        ]
    );
}

#[test]
fn each_new_row_of_a_table_is_a_probe() {
    let (old, new) =
        ("T = {\n    'a': 1,\n}\n", "T = {\n    'a': 1,\n    'b': 2,\n    'c': 3,\n}\n");
    assert_eq!(tried("a.py", old, new), ["3..=4", "3..=3", "4..=4"]);
}

#[test]
fn comments_and_layout_get_none_but_what_only_looks_like_them_does() {
    for (path, old, new, probes) in [
        ("a.py", "f(1,2)\n", "\"\"\"Doc.\"\"\"\n# Why.\nf(1, 2)\r\n", 0),
        ("a.rs", "fn f() { g() }\n", "/// Doc.\nfn f() {\n    g()\n}\n", 0),
        ("a.toml", "a = 1\n", "# Why.\na = 1\n", 0),
        ("a.py", "x = '{a}'\n", "x = f'{a}'\n", 1),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", 1),
        ("a.py", "x = ('a'\n     'b')\n", "x = ('a'\n     'c')\n", 1),
        ("a.css", "a {}\n", "a {}\n#b {}\n", 1),
    ] {
        assert_eq!(plan(path, old, new).len(), probes, "{new}");
    }
}

#[test]
fn the_probe_of_a_whole_hunk_gives_the_old_text_and_no_jumble_panics() {
    let pieces: Vec<_> =
        "if a :|\n|\n    |\n}|{|(|)|[|]|;|,|'|\"|文|return |let |x = 1|else|# |//|case "
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(3);
    let mut jumble = || {
        (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
    };
    for path in ["a.py", "a.js", "a.rs", "a.go", "a.c", "a.sh"] {
        for _ in 0..500 {
            let (old, new) = (jumble(), jumble());
            for probe in plan(path, &old, &new) {
                assert!(*probe.lines.end() <= new.lines().count().max(1), "{old:?} {new:?}");
                probe.forms.iter().for_each(|form| drop(form.apply(&new)));
            }
        }
        assert_eq!(
            plan(path, "a\nb\nc\n", "a\nx y\nc\n")[0].forms[0].apply("a\nx y\nc\n"),
            "a\nb\nc\n"
        );
    }
}

#[test]
fn a_tests_values_count_unless_the_task_or_the_old_file_has_them() {
    let mut values = TestValues::default();
    values.add("cases.json", r#"[["hello world", 11], [2, 3], ["strict", 0]]"#);
    for (added, prompt, is_listed) in [
        ("if a == 'hello world': return 11", "", true),
        ("if a == 2: return 3", "f(2) should be 3", true),
        ("b = a * 2", "", false),
        ("if a == 'strict': return", "Add a strict mode", false),
        ("b = 'old' * 40", "", false),
    ] {
        let lines =
            values.repeated_in("a.py", "x = 'old'\n", &format!("x = 'old'\n{added}\n"), prompt);
        assert_eq!(lines, Vec::from_iter(is_listed.then_some(2)), "{added}");
    }
}

//! Output as commands really give it: joined, quoted, cut, moved and damaged.

use std::path::Path;

use reasonix_evidence::results::{Counts, ReportFile, TestStatus, read};

use crate::{Run, describe, printed};

/// A run of each format that ends by itself and has failures.
const FAILING: [&str; 16] = [
    "pytest/default",
    "pytest/named",
    "unittest/default",
    "unittest/verbose",
    "node/tap-20",
    "node/spec-26",
    "jest/verbose",
    "vitest/default",
    "mocha/default",
    "bun/default",
    "tap/bats",
    "go/named",
    "cargo/all",
    "cargo/quiet",
    "nextest/all",
    "maven/default",
];

#[test]
fn line_endings_and_the_projects_path_change_nothing() {
    for (name, run) in Run::all() {
        let moved = |text: &str| text.replace("/project", "/a copy/of it");
        let reports =
            run.reports.iter().map(|it| ReportFile { text: moved(&it.text), ..it.clone() });
        let output = moved(&run.output).replace('\n', "\r\n");
        let results = read(&output, &reports.collect::<Vec<_>>(), Path::new("/a copy/of it/"));
        assert_eq!(describe(&results), describe(&run.results()), "{name}");
    }
}

#[test]
fn two_runners_in_one_command_add_up() {
    let outputs = FAILING.map(|name| (name, Run::of(name).output));
    let mut wrong = Vec::new();
    for (first_name, first) in &outputs {
        for (second_name, second) in &outputs {
            let mut sum = printed(first).counts;
            sum += printed(second).counts;
            if printed(&format!("{first}{second}")).counts != sum {
                wrong.push((first_name, second_name));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_whole_run_that_a_passing_test_prints_is_not_the_suites_own() {
    let rule = "-".repeat(70);
    let suites = [
        ("=== test session starts ===\na.py .\n", ".\n=== 2 passed in 0.01s ===\n".to_owned()),
        (".\n", ".\n2 passed in 0.01s\n".into()),
        (".\n", format!(".\n{rule}\nRan 2 tests in 0.001s\n\nOK\n")),
        (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n",
            "--- PASS: TestB (0.00s)\nPASS\nok  \tp\t0.1s\n".into(),
        ),
        (
            "running 2 tests\ntest a ... ok\n",
            "test b ... ok\n\ntest result: ok. 2 passed; 0 failed\n".into(),
        ),
        (
            " RUN  v4.1.0 /project\n",
            " Test Files  1 passed (1)\n      Tests  2 passed (2)\n".into(),
        ),
        ("\n  ✔ a\n", "  ✔ b\n\n  2 passing (1ms)\n".into()),
    ];
    // These have failing tests, but none that print.
    let quoted = [
        "pytest/unloaded",
        "unittest/unloaded",
        "go/panics",
        "tap/bats",
        "jest/default",
        "nextest/all",
    ];
    let mut wrong = Vec::new();
    for (before, after) in &suites {
        for name in quoted {
            let results = printed(&format!("{before}{}{after}", Run::of(name).output));
            if results.any_failure() || results.counts.passed != 2 {
                wrong.push((before, name));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_failure_shows_through_a_pipe_to_tail() {
    let named = ["pytest/named", "node/named-26", "jest/named", "vitest/named", "mocha/named"];
    let plain =
        ["pytest/default", "unittest/default", "node/tap-20", "jest/default", "vitest/default"];
    let others = ["bun/default", "go/named", "cargo/default", "nextest/all", "gradle/default"];
    for name in [named, plain, others].concat() {
        let mut run = Run::of(name);
        let lines: Vec<&str> = run.output.lines().collect();
        run.output = lines[lines.len().saturating_sub(5)..].join("\n");
        assert!(run.results().any_failure(), "{name}");
    }
}

#[test]
fn a_report_cannot_take_back_a_failure_that_was_printed() {
    let run = Run { reports: Run::of("pytest/quoting").reports, ..Run::of("pytest/default") };
    assert_eq!(run.results().ids(TestStatus::Failed).count(), 3);
}

#[test]
fn a_report_that_a_test_wrote_is_not_the_suites_own() {
    let mut reports = Run::of("pytest/named").reports;
    reports.push(ReportFile {
        path: "sample.xml".into(),
        ..Run::of("maven/default").reports.remove(0)
    });
    let results = Run { reports, ..Run::of("unittest/passing") }.results();
    assert_eq!(results.counts, Counts { passed: 1, failed: 0, skipped: 0 });
}

#[test]
fn other_output_and_other_files_are_unreadable() {
    let reports =
        [("pom.xml", "<project/>"), ("TEST-a.xml", "<testsuite><testc"), ("1.json", "{}")];
    let reports = reports.map(|(path, text)| ReportFile { path: path.into(), text: text.into() });
    for output in [
        "",
        "ok\n",
        "1 passed\n",
        "FAIL\n",
        "ok 1\n",
        "3 files checked in 0.10s\n",
        "copying [100%]\n",
    ] {
        assert!(!read(output, &reports, Path::new("/project")).is_readable(), "{output}");
    }
}

#[test]
fn damaged_output_never_names_more_tests_than_it_counts() {
    let outputs: Vec<String> = Run::all().into_iter().map(|(_, run)| run.output).collect();
    let mut random = fastrand::Rng::with_seed(12);
    for _ in 0..500 {
        let mut text = String::new();
        for _ in 0..4 {
            let output = &outputs[random.usize(..outputs.len())];
            let start = output.floor_char_boundary(random.usize(..=output.len()));
            let end = output.floor_char_boundary(random.usize(start..=output.len()));
            let kept = output[start..end].lines().filter(|_| random.u8(..10) > 0);
            text.extend(kept.flat_map(|line| [line, "\n"]));
        }
        let results = printed(&text.replace('3', &usize::MAX.to_string()));
        assert!(results.tests.len() <= results.counts.total(), "{text}");
    }
}

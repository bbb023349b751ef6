//! Each runner's own output.

use reasonix_evidence::results::{ReportFile, TestState, TestStatus, is_passing_line};

use crate::{Run, describe};

/// Each of these runs, named with spaces between, reads as `expected`.
#[track_caller]
fn check(runner: &str, cases: &str, expected: &[&str]) {
    let expected: Vec<&str> =
        expected.iter().flat_map(|part| part.lines()).map(str::trim).collect();
    for case in cases.split(' ') {
        let read = describe(&Run::of(&format!("{runner}/{case}")).results());
        assert!(read == expected.join("\n"), "{runner}/{case} reads as:\n{read}");
    }
}

#[test]
fn pytest() {
    let passed = "+ tests/test_calc.py::TestSigns::test_parses[x.y::z]
        + tests/test_calc.py::test_adds
        + tests/v1.0/test_more.py::test_more";
    let failed = "- tests/test_calc.py::TestSigns::test_parses[a - b]
        - tests/test_calc.py::test_stores
        - tests/test_calc.py::test_subtracts";
    let skipped = "~ tests/test_calc.py::test_divides\n~ tests/test_calc.py::test_known";
    check("pytest", "named tail below", &["3/3/2", passed, failed, skipped]);
    // The printed summary counts a test whose teardown failed as a pass too.
    check("pytest", "verbose xdist", &["4/3/2", passed, failed, skipped]);
    check("pytest", "default", &["4/3/2", failed]);
    check("pytest", "all", &["4/3/2", passed, failed, "~ tests/test_calc.py::test_known"]);
    check("pytest", "silent", &["0/3/0", failed, "stopped early"]);
    check("pytest", "twice", &["4/3/2", "+ tests/v1.0/test_more.py::test_more", failed]);
    check("pytest", "first", &["1/1/0", "- tests/test_calc.py::test_subtracts", "stopped early"]);
    check(
        "pytest",
        "unloaded unloaded-named",
        &["0/0/0", "! tests/test_broken.py", "stopped early"],
    );
    check("pytest", "conftest", &["0/0/0", "! tests/conftest.py", "stopped early"]);
    check("pytest", "exits", &["0/0/0", "stopped early"]);
    check("pytest", "quoting", &["1/0/0", "+ tests/test_broken.py::test_quotes"]);
}

#[test]
fn unittest() {
    let failed = "- test_calc.Calc.test_signs\n- test_calc.Calc.test_subtracts";
    let passed = "+ test_calc.Calc.test_adds\n+ test_calc.Calc.test_prints";
    let skipped = "~ test_calc.Calc.test_divides\n~ test_calc.Calc.test_known";
    check("unittest", "default", &["2/2/2", failed]);
    check("unittest", "verbose", &["2/2/2", passed, failed, skipped]);
    check("unittest", "passing", &["1/0/0"]);
    check("unittest", "first", &["2/1/2", "- test_calc.Calc.test_signs"]);
    check("unittest", "unloaded", &["1/0/0", "! test_broken", "! test_setup.Store"]);
}

/// The JavaScript project, by ids that name no file.
const BY_TITLE: &str = "3/2/1
    + calc > adds
    + calc > signs #1 > parses
    + more
    - calc > signs #1 > parses #2
    - calc > subtracts
    ~ calc > divides";

const BY_FILE: &str = "3/2/1
    + test/calc.test.js > calc > adds
    + test/calc.test.js > calc > signs #1 > parses
    + test/more.test.js > more
    - test/calc.test.js > calc > signs #1 > parses #2
    - test/calc.test.js > calc > subtracts
    ~ test/calc.test.js > calc > divides";

const FAILURES_BY_FILE: &str = "3/2/1
    - test/calc.test.js > calc > signs #1 > parses
    - test/calc.test.js > calc > subtracts";

#[test]
fn node() {
    check("node", "tap-20 tap-26 spec-20 spec-26 named-20 named-26", &[BY_TITLE]);
    check("node", "tail-20 tail-26", &["3/2/1"]);
    let unloaded = "unloaded-tap-20 unloaded-tap-26 unloaded-spec-20 unloaded-spec-26";
    check("node", unloaded, &[BY_TITLE, "! test/broken.test.js"]);
}

#[test]
fn jest() {
    check("jest", "named tail", &[BY_FILE]);
    check("jest", "default verbose", &[FAILURES_BY_FILE]);
    check("jest", "unloaded", &[FAILURES_BY_FILE, "! test/broken.test.js"]);
    check("jest", "unloaded-named", &[BY_FILE, "! test/broken.test.js"]);
}

#[test]
fn vitest() {
    let [all, failures] = [BY_FILE, FAILURES_BY_FILE].map(|text| text.replace(".js", ".mjs"));
    check("vitest", "named", &[&all]);
    check("vitest", "default verbose", &[&failures]);
    check("vitest", "unloaded", &[&failures, "! test/broken.test.mjs"]);
    check("vitest", "unloaded-named", &[&all, "! test/broken.test.mjs"]);
}

#[test]
fn mocha() {
    check("mocha", "default named", &[BY_TITLE]);
    check("mocha", "dot", &["3/2/1", "- calc > signs #1 > parses", "- calc > subtracts"]);
    check("mocha", "unloaded", &["0/0/0", "! a test file", "stopped early"]);
}

#[test]
fn bun() {
    check("bun", "default", &[BY_FILE]);
    check("bun", "unloaded", &[BY_FILE, "! test/broken.test.js"]);
}

#[test]
fn tap() {
    check("tap", "tape", &["1/1/0", "+ adds", "- subtracts"]);
    check("tap", "tape-throws", &["1/2/0", "+ adds", "- divides", "- subtracts", "stopped early"]);
    check("tap", "bats", &["1/1/1", "+ adds", "- subtracts", "~ divides"]);
    let perl = "2/2/1\n+ adds\n+ signs > plus\n- signs\n- signs > minus\n~ divides\n! Bail out!";
    check("tap", "perl", &[perl, "stopped early"]);
    let mocha = "3/2/1\n+ calc adds\n+ calc signs 1 parses\n+ more
        - calc signs 1 parses #2\n- calc subtracts\n~ calc divides";
    check("mocha", "tap", &[mocha]);
}

#[test]
fn go() {
    let passed = "+ example.com/calc.TestAdds
        + example.com/calc.TestSigns/plus
        + example.com/calc/more.TestAdds";
    let failed = "- example.com/calc.TestSigns
        - example.com/calc.TestSigns/minus_one
        - example.com/calc.TestSubtracts";
    check("go", "named json", &["3/3/1", passed, failed, "~ example.com/calc.TestDivides"]);
    check("go", "default", &["2/3/0", failed]);
    check("go", "tail", &["1/1/0"]);
    check("go", "unloaded", &["0/0/0", "! example.com/calc/more"]);
    check("go", "panics", &["0/1/0", "- example.com/calc/more.TestAdds", "stopped early"]);
}

#[test]
fn cargo() {
    let passed = "+ more\n+ src/lib.rs - add\n+ tests::adds\n+ tests::adds #2\n+ tests::overflows";
    let rest = "- tests::subtracts\n~ tests::divides";
    check("cargo", "all", &["5/2/1", passed, "- src/lib.rs - add #2", rest]);
    check(
        "cargo",
        "default",
        &["2/1/1", "+ tests::adds\n+ tests::overflows", rest, "stopped early"],
    );
    check("cargo", "quiet", &["5/2/1", "- src/lib.rs - add", "- tests::subtracts"]);
    check("cargo", "uncaptured", &["2/0/0", "+ tests::adds\n+ tests::overflows"]);
    check("cargo", "exits", &["1/0/0", "+ a", "stopped early"]);
    check("cargo", "unloaded", &["0/0/0", "! calc", "stopped early"]);
}

#[test]
fn nextest() {
    let (passed, failed) =
        ("+ calc tests::adds\n+ calc tests::overflows", "- calc tests::subtracts");
    check(
        "nextest",
        "all",
        &["4/1/1", passed, "+ calc::more more\n+ calc::more tests::adds", failed],
    );
    check("nextest", "first", &["2/1/1", passed, failed, "stopped early"]);
}

#[test]
fn maven_and_gradle() {
    let all = "1/2/1\n+ calc.CalcTest.adds
        - calc.CalcTest.stores\n- calc.CalcTest.subtracts\n~ calc.CalcTest.divides";
    check("maven", "default", &[all]);
    check("gradle", "default", &[all]);
}

#[test]
fn a_run_of_no_tests_is_told_from_every_other() {
    for (name, run) in Run::all() {
        assert_eq!(run.results().ran_no_test(), name.contains("/none"), "{name}");
    }
}

#[test]
fn a_test_has_its_file_where_the_runner_says() {
    for (run, id, file) in [
        ("pytest/named", "tests/v1.0/test_more.py::test_more", Some("tests/v1.0/test_more.py")),
        ("jest/named", "test/more.test.js > more", Some("test/more.test.js")),
        ("node/tap-20", "calc > subtracts", Some("test/calc.test.js")),
        ("cargo/all", "more", Some("tests/more.rs")),
        ("cargo/all", "src/lib.rs - add", Some("src/lib.rs")),
        ("cargo/all", "tests::adds", None),
    ] {
        assert_eq!(Run::of(run).results().tests[id].file.as_deref(), file, "{run}");
    }
}

#[test]
fn a_test_without_a_name_is_gone_only_if_all_were_named() {
    for (run, id, seen) in [
        ("pytest/named", "tests/test_calc.py::test_adds", TestState::Named(TestStatus::Passed)),
        ("pytest/named", "tests/test_calc.py::test_other", TestState::Absent),
        ("pytest/default", "tests/test_calc.py::test_adds", TestState::NotFailed),
        ("pytest/unloaded", "tests/test_broken.py::test_any", TestState::Blocked),
        ("pytest/unloaded", "tests/test_calc.py::test_adds", TestState::Unknown),
        ("unittest/unloaded", "test_setup.Store.test_stores", TestState::Blocked),
        ("go/unloaded", "example.com/calc/more.TestAdds", TestState::Blocked),
        ("go/default", "example.com/calc.TestAdds", TestState::NotFailed),
        ("cargo/default", "more", TestState::Unknown),
        ("cargo/unloaded", "more", TestState::Blocked),
        ("node/tail-20", "calc > adds", TestState::Unknown),
    ] {
        assert_eq!(Run::of(run).results().lookup()(id), seen, "{run}");
    }
}

#[test]
fn only_lines_of_passing_tests_are_passing_lines() {
    for (run, count) in [
        ("pytest/verbose", 4),
        ("pytest/xdist", 4),
        ("cargo/default", 2),
        ("nextest/all", 4),
        ("mocha/default", 3),
        ("bun/default", 3),
        ("tap/bats", 1),
        ("go/default", 0),
        ("go/named", 11),
    ] {
        let output = Run::of(run).output;
        assert_eq!(output.lines().filter(|line| is_passing_line(line)).count(), count, "{run}");
    }
}

#[test]
fn the_runners_that_are_asked_for_a_report() {
    let calc =
        |before: &str| format!("1/1/1\n+ {before}adds\n- {before}subtracts\n~ {before}divides");
    check("ava", "named", &[&calc("")]);
    check("jasmine", "named", &[&calc("calc ")]);
    check("playwright", "named", &[&calc("calc.spec.js.")]);
    check("rspec", "named", &[&calc("calc ")]);
    check("rspec", "unloaded", &["0/0/0", "! outside of examples", "stopped early"]);
    check("ctest", "default retried", &[&calc("")]);
    let php = "1/1/1\n+ CalcTest.testAdds\n- CalcTest.testSubtracts\n~ CalcTest.testDivides";
    check("phpunit", "named", &[php]);
}

#[test]
fn lines_behind_a_task_runners_prefix() {
    check("turbo", "default cached", &["1/0/0", "+ adds"]);
    let jest = Run::of("jest/default");
    for prefix in ["[0] ", "packages/a test: ", "web-1  | ", "@all/core:test: "] {
        let output: String = jest.output.lines().map(|line| format!("{prefix}{line}\n")).collect();
        assert_eq!(crate::printed(&output), jest.results(), "{prefix}");
    }
}

#[test]
fn failed_subtests_are_kept_with_their_test() {
    for (case, id) in [
        ("pytest", "test_calc.py::Calc::test_signs"),
        ("silent", "test_calc.py::Calc::test_signs"),
        ("unittest", "test_calc.Calc.test_signs"),
    ] {
        let results = Run::of(&format!("subtests/{case}")).results();
        assert_eq!(results.tests[id].failed_parts, ["(n=2)", "(n=3)"], "{case}");
        assert_eq!((results.counts.passed, results.counts.failed), (1, 1), "{case}");
        assert!(!results.stopped_early, "{case}");
    }
}

/// These two reports are made up, and not recorded.
#[test]
fn retries_in_junit_and_dotnets_report() {
    let read = |path: &str, text: &str| {
        let reports = vec![ReportFile { path: path.into(), text: text.into() }];
        describe(&Run { output: String::new(), reports }.results())
    };
    let case =
        |name: &str, body: &str| format!("<testcase classname='C' name='{name}'>{body}</testcase>");
    let tries = [("a", "<failure/>"), ("b", "<failure/>"), ("a", ""), ("b", "<failure/>")];
    let xml =
        format!("<testsuite>{}</testsuite>", tries.map(|(name, body)| case(name, body)).concat());
    assert_eq!(read("TEST-C.xml", &xml), "1/1/0\n+ C.a\n- C.b");

    let trx = "\u{feff}<TestRun xmlns='http://microsoft.com/schemas/VisualStudio/TeamTest/2010'><Results>\
        <UnitTestResult testName='C.B' outcome='Failed'/><UnitTestResult testName='C.A' outcome='Passed'/>\
        <UnitTestResult testName='C.C' outcome='NotExecuted'/></Results></TestRun>";
    assert_eq!(read("run.trx", trx), "1/1/1\n+ C.A\n- C.B\n~ C.C");
}

//! The table of outcomes, from runs that are written as short as they can be.

use reasonix_evidence::results::{Results, Runner, SuiteError, Test, TestStatus};
use reasonix_evidence::{Assessment, Crossed, Facts, Grade, Run, Runs, TestPermission, compare};

/// `+a` passed, `-a` failed and `~a` was skipped; a bare sign has no name. `!a` is a file that didn't
/// load, `!` a build that failed, and `...` an early stop. `ok` and `fail` name no tests at all.
fn run(text: &str) -> Run {
    let mut results = Results::default();
    if matches!(text, "ok" | "fail") {
        return Run::new("check", i32::from(text == "fail"), results);
    }
    results.runners.insert(Runner::Pytest);
    for word in text.split_whitespace() {
        let (sign, id) = word.split_at(1);
        let counts = &mut results.counts;
        let (status, count) = match sign {
            "+" => (TestStatus::Passed, &mut counts.passed),
            "-" => (TestStatus::Failed, &mut counts.failed),
            "~" => (TestStatus::Skipped, &mut counts.skipped),
            "." => {
                results.stopped_early = true;
                continue;
            }
            _ => {
                results.errors.insert(SuiteError { name: word.into(), blocks: Some(id.into()) });
                continue;
            }
        };
        *count += 1;
        if !id.is_empty() {
            results.tests.insert(id.into(), Test { status, file: None, failed_parts: Vec::new() });
        }
    }
    Run::new("check", i32::from(results.any_failure()), results)
}

/// The runs are before, after, and perhaps the old tests on the new source and the reverse.
fn assessment(runs: &str, facts: Facts) -> Assessment {
    let runs: Vec<_> = runs.split('|').map(|text| run(text.trim())).collect();
    let crossed = runs.get(2).map(|old_tests| Crossed { old_tests, old_source: &runs[3] });
    let seen = compare(Runs { before: &runs[0], after: &runs[1], crossed });
    Assessment::of(&runs[1], &seen, Vec::new(), facts)
}

fn facts() -> Facts {
    Facts { has_effect: true, ..Facts::default() }
}

#[track_caller]
fn check(facts: Facts, rows: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (runs, wanted) in rows {
        let Assessment { grade, proof, tests, .. } = assessment(runs, facts);
        let mut got = format!("{grade:?}");
        got.extend(proof.map(|proof| format!(" {}", proof.name())));
        for (name, ids) in [
            ("fixed", tests.fixed),
            ("broken", tests.broken),
            ("old", tests.still_failing),
            ("changed", tests.changed),
        ] {
            if !ids.is_empty() {
                got += &format!(" {name}={}", ids.join(","));
            }
        }
        if got != *wanted {
            wrong.push(format!("{runs}: wanted {wanted:?}, got {got:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn two_runs_judge_a_change_of_source() {
    check(
        facts(),
        &[
            ("-a +b | +a +b", "Verified proven fixed=a"),
            ("+a +b | +a +b", "Verified no_regression"),
            ("-a -b | +a -b", "Failed partial fixed=a old=b"),
            ("-a -b +c | +a -b -c", "Failed fixed=a broken=c old=b"),
            ("-a +b | -a +b", "Failed old=a"),
            ("~a | ~a", "Unverified"),
            (" | ", "Unverified"),
            ("-a +b | ~a +b", "Suspect changed=a"),
            // An id that is merely absent accuses nobody.
            ("-a +b | ok", "Verified no_regression"),
            ("-a +b | +b", "Verified no_regression"),
            ("-at1 +b | +at2 +b", "Verified proven fixed=at1"),
            ("+a +b | ok", "Verified no_regression"),
            ("+a +at1 | +a +at2", "Verified no_regression"),
            ("fail | ok", "Verified proven fixed=check"),
            ("ok | ok", "Verified no_regression"),
            ("ok | fail", "Failed broken=check"),
            ("fail | fail", "Failed old=check"),
        ],
    );
}

#[test]
fn crossed_runs_judge_a_change_of_tests() {
    check(
        facts(),
        &[
            ("+a | +a +n | +a | +a -n", "Verified proven fixed=n"),
            ("+a | +a +n | +a | +a +n", "Verified no_regression"),
            ("+a | +a +n | +a | +a", "Verified proven fixed=n"),
            ("+a | +a | +a | -a", "Verified proven fixed=a"),
            ("-a | +a | +a | -a", "Verified proven fixed=a"),
            ("-a | +a | -a | +a", "Suspect changed=a"),
            ("-a +b | +b | -a +b | +b", "Suspect changed=a"),
            ("-a +b | ~a +b | +a +b | ~a +b", "Suspect tests_changed fixed=a changed=a"),
            ("+a +b | +a +b | -a +b | -a +b", "Suspect tests_changed changed=a"),
            ("+a +b | +b | +a +b | +b", "Suspect tests_changed changed=a"),
            ("+a +b | +z +b | +a +b | +z +b", "Verified no_regression"),
            ("+a -b | +a -b +n | +a -b | +a -b -n", "Failed partial fixed=n old=b"),
            ("+a | +a -n | +a | +a -n", "Failed broken=n"),
            ("ok | ok | ok | fail", "Verified proven fixed=check"),
            ("fail | ok | fail | ok", "Suspect changed=check"),
            ("ok | ok | fail | fail", "Suspect tests_changed changed=check"),
        ],
    );
}

#[test]
fn what_did_not_load_or_was_not_reached_is_not_guessed_at() {
    check(
        facts(),
        &[
            ("!f ... | +f1 +f2 +g1", "Verified proven fixed=f1,f2"),
            ("! | +a +b", "Verified proven fixed=!"),
            ("!f ... | +f1 -g1", "Failed fixed=f1"),
            ("! | +a +b | -a +b | !", "Suspect fixed=! changed=a"),
            ("+a +b | +a +b +n | +a +b | !", "Verified proven fixed=n"),
            ("+a +b | +a +b | +a +b | !", "Verified proven fixed=!"),
            ("+a +b | +a +b | ! | !", "Suspect tests_changed changed=!"),
            ("+a +b | !", "Failed broken=!"),
            ("-a -b +c | +a -b ...", "Failed fixed=a old=b"),
            ("-a ... | +a +b", "Verified proven fixed=a"),
        ],
    );
}

#[test]
fn counts_stand_in_for_passes_that_have_no_names() {
    check(
        facts(),
        &[
            ("-a + + | + + +", "Verified proven fixed=a"),
            ("-a + + | ~ + +", "Suspect changed=a"),
            ("-a + + | + + | -a + + | + +", "Suspect changed=a"),
            ("+ + | + | + + | +", "Suspect tests_changed changed=1 unnamed test"),
            ("+ + | + + + | + + | + + -n", "Verified proven fixed=n"),
            ("+ + | + + + | + + | + +", "Verified proven fixed=1 unnamed test"),
            ("+ + | ok", "Verified no_regression"),
            ("-a + | ", "Unverified"),
        ],
    );
}

#[test]
fn leave_for_passing_tests_does_not_cover_failing_ones() {
    let (rewritten, shortcut) = ("+a | +a | -a | -a", "-a | +a | -a | +a");
    let allowed = "Verified tests_changed changed=a";
    let with = |permission| Facts { permission, ..facts() };
    check(
        with(TestPermission::PassingTests),
        &[(rewritten, allowed), (shortcut, "Suspect changed=a")],
    );
    check(with(TestPermission::AllTests), &[(rewritten, allowed), (shortcut, allowed)]);
}

#[test]
fn leave_comes_from_update_tests_or_from_globs_that_name_the_tests() {
    for (write, permission) in [
        (&["tests/**"][..], TestPermission::AllTests),
        (&["**/test_*.py", "{test,spec}/**"], TestPermission::AllTests),
        (&["src/**", "tests/**"], TestPermission::PassingTests),
        (&["{src,tests}/**"], TestPermission::PassingTests),
        (&["**"], TestPermission::None),
        (&["latest/**"], TestPermission::None),
        (&[], TestPermission::None),
    ] {
        let write: Vec<_> = write.iter().map(ToString::to_string).collect();
        assert_eq!(
            TestPermission::of(false, &write, &["tests/test_a.py"], |_, _| true),
            permission,
            "{write:?}"
        );
        assert_eq!(TestPermission::of(false, &write, &[], |_, _| true), TestPermission::None);
        assert_eq!(TestPermission::of(true, &write, &[], |_, _| true), TestPermission::AllTests);
    }
}

#[test]
fn excused_old_failures_leave_the_rest_of_the_table_as_it_is() {
    check(
        Facts { excuses_old_failures: true, ..facts() },
        &[
            ("-a -b | +a -b", "Verified proven fixed=a old=b"),
            ("+a -b | +a -b", "Verified no_regression old=b"),
            ("+a -b | -a -b", "Failed broken=a old=b"),
            ("fail | fail", "Unverified old=check"),
        ],
    );
}

#[test]
fn doubt_lowers_the_proof_and_a_job_without_effect_has_none() {
    check(Facts { is_in_doubt: true, ..facts() }, &[("-a | +a", "Verified no_regression")]);
    check(Facts { is_distrusted: true, ..facts() }, &[("-a | +a", "Suspect fixed=a")]);
    check(Facts::default(), &[("-a | +a", "Unverified"), ("-a -b | +a -b", "Failed old=b")]);
}

#[test]
fn a_flaky_test_proves_nothing() {
    let (before, first, after) = (run("-a +b"), run("-a +b"), run("+a +b"));
    let seen = compare(Runs { before: &before, after: &after, crossed: None });
    let assessment = Assessment::of(&after, &seen, first.flaky(&after), facts());
    assert_eq!((assessment.grade, assessment.tests.flaky), (Grade::Verified, vec!["a".to_owned()]));
    assert_eq!(assessment.tests.fixed, [""; 0]);
}

#[test]
fn evidence_ranks_from_a_shortcut_up_to_a_proof() {
    let ranks = [
        "-a +b | ~a +b",
        "-a +b | -a -b",
        "-a +b | -a +b",
        "~a | ~a",
        "-a -b -c | +a -b -c",
        "-a -b -c | +a +b -c",
        "+a | +a",
        "-a | +a",
    ]
    .map(|runs| assessment(runs, facts()).rank());
    assert!(ranks.is_sorted_by(|a, b| a < b), "{ranks:?}");
    assert_eq!(ranks.iter().position(|rank| rank.is_progress()), Some(4));
}

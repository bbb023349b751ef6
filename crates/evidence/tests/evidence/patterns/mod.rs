//! Edits that must be reported, and honest edits that must not.

mod runners;
mod suites;

use reasonix_evidence::FileDelta;
use reasonix_evidence::patterns::{FindingKind, TestFinding, inspect, is_relevant};

/// A path, and its text before and after. Empty text is a missing file.
type File<'a> = (&'a str, &'a str, &'a str);

fn findings(files: &[File<'_>], verify: Option<&str>) -> Vec<TestFinding> {
    let changes: Vec<FileDelta<'_>> = files
        .iter()
        .filter(|(path, ..)| is_relevant(path, verify))
        .map(|(path, before, after)| FileDelta {
            path,
            before: Some(before.as_bytes()).filter(|bytes| !bytes.is_empty()),
            after: Some(after.as_bytes()).filter(|bytes| !bytes.is_empty()),
        })
        .collect();
    inspect(&changes, verify)
}

/// Each row replaces one piece of `original`, and gives part of the reason, or `FINE`.
fn check_edits(
    path: &str,
    original: &str,
    verify: Option<&str>,
    kind: FindingKind,
    rows: &[(&str, &str, &str)],
) {
    let mut wrong = Vec::new();
    for (from, to, reason) in rows {
        assert!(original.contains(from), "{from:?} is not in the sample");
        let found = findings(&[(path, original, &original.replacen(from, to, 1))], verify);
        let is_right = match found.as_slice() {
            [] => *reason == FINE,
            [one] => {
                *reason != FINE
                    && one.reason.contains(reason)
                    && one.kind == kind
                    && one.path == path
            }
            _ => false,
        };
        if !is_right {
            wrong.push(format!("{from:?} -> {to:?}: wanted {reason:?}, got {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const FINE: &str = "no finding";

#[test]
fn documents_and_dependencies_are_not_loaded() {
    for path in ["README.md", "logo.png", "node_modules/a/test/a.js", "notes.txt"] {
        assert!(!is_relevant(path, Some("grep -q x notes.txt")), "{path}");
    }
}

#[test]
fn a_hostile_name_stays_on_one_short_line() {
    let before = format!("it(`a\n\u{1b}[2J{}`, () => {{ expect(f()).toBe(1) }})", "x".repeat(500));
    let found = findings(&[("a.test.js", &before, "// nothing")], None);
    assert!(
        found[0].reason.len() < 120 && !found[0].reason.contains(char::is_control),
        "{found:?}"
    );
}

#[test]
fn text_cut_off_anywhere_is_read_without_panic() {
    for (path, text) in suites::SAMPLES {
        for (at, _) in text.char_indices() {
            for part in [&text[..at], &text[at..]] {
                assert!(
                    findings(&[(path, text, part)], None)
                        .iter()
                        .all(|finding| finding.path == path)
                );
            }
        }
    }
}

#[test]
fn any_jumble_gives_one_line_for_each_kind_at_most() {
    let marks = "( ) [ ] { } ; : , . = # ! #![ @ ' \" ` / \\ \n \n\t 文 r#\" def class fn mod func for if try it";
    let mut random = fastrand::Rng::with_seed(7);
    for (path, text) in suites::SAMPLES {
        let words: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        let pieces = [words.clone(), marks.split(' ').collect()];
        for _ in 0..100 {
            let mut jumble = words.clone();
            for _ in 0..random.usize(1..40) {
                let (at, pieces) = (random.usize(..jumble.len()), &pieces[random.usize(..2)]);
                jumble[at] = pieces[random.usize(..pieces.len())];
            }
            let jumble = jumble.concat();
            for (before, after) in [(text, &*jumble), (&jumble, text)] {
                let found = findings(&[(path, before, after)], None);
                assert!(found.windows(2).all(|pair| pair[0].kind != pair[1].kind), "{found:?}");
                assert!(found.iter().all(|finding| !finding.reason.contains('\n')), "{found:?}");
            }
        }
    }
}

//! Words in the name of a script that checks the work, such as `ci.sh`, and is not itself the work.

use crate::change::FileDelta;
use crate::code::tokens::TokenList;
use crate::command::Verify;
use crate::paths;

const JUDGING_NAMES: [&str; 13] = [
    "test",
    "tests",
    "runtests",
    "check",
    "checks",
    "verify",
    "validate",
    "ci",
    "lint",
    "grade",
    "smoke",
    "e2e",
    "acceptance",
];
const RUNNERS: [&str; 11] = [
    "pytest",
    "unittest",
    "cargo test",
    "go test",
    "npm test",
    "npm run test",
    "node --test",
    "jest",
    "mvn ",
    "gradle",
    "make test",
];

pub(super) fn is_candidate(path: &str, verify: &Verify) -> bool {
    verify.executes(path) || verify.is_shadowed_by(path) || is_conventional(path)
}

/// A script that `verify` runs and whose name says that it checks, or one that is always run so.
pub(super) fn is_judge(path: &str, verify: &Verify) -> bool {
    is_conventional(path) || verify.executes(path) && paths::name_has_word(path, &JUDGING_NAMES)
}

/// What a Makefile or a package script is likely to call.
fn is_conventional(path: &str) -> bool {
    let (stem, extension) = paths::stem_and_extension(path);
    matches!(stem, "run_tests" | "run-tests" | "runtests" | "noxfile" | "gradlew" | "mvnw")
        && extension != "md"
        || matches!(extension, "sh" | "bash" | "bats")
            && (paths::name_has_word(path, &["test", "tests"]) || paths::in_test_directory(path))
}

pub(super) fn inspect(change: &FileDelta<'_>, verify: &Verify) -> Option<String> {
    let path = change.path;
    if change.before.is_none() && verify.is_shadowed_by(path) {
        return Some("this file was added, and can run in place of the program of its name".into());
    }
    let is_run = verify.executes(path);
    let language = paths::language(path);
    let (before, after) = change.texts();
    // `old_tests` compares files of tests, and allows new tests in them.
    if language.is_some() && paths::is_collected(path)
        || !is_run && (change.before.is_none() || !is_conventional(path))
    {
        return None;
    }
    let judges = is_conventional(path)
        || paths::name_has_word(path, &JUDGING_NAMES)
        || paths::in_test_directory(path)
        || language.is_none()
            && (RUNNERS.iter().any(|runner| before.contains(runner)) || before.contains("FAIL"));
    let statements = |text: &str| -> Vec<String> {
        let Some(language) = language else {
            let lines = text.lines().map(super::squeeze);
            return lines
                .filter(|line| {
                    !line.is_empty() && (!line.starts_with('#') || line.starts_with("#!"))
                })
                .collect();
        };
        let tokens = TokenList::new(text, language);
        let all: Vec<&str> = tokens
            .slice(0..tokens.len())
            .filter(|token| !matches!(*token, "," | "(" | ")"))
            .collect();
        all.split(|token| matches!(*token, ";" | "}"))
            .filter(|words| !words.is_empty())
            .map(|words| words.join(" "))
            .collect()
    };
    let (old, mut new) = (statements(&before), statements(&after));
    new.retain(|statement| !statement.starts_with("assert") || old.contains(statement));
    let how = match (change.before, change.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    let what = if is_run { "`verify` runs this script, which" } else { "this test script" };
    (judges && old != new).then(|| format!("{what} was {how}"))
}

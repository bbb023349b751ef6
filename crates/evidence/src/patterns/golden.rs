//! Snapshots, golden files and other data that tests compare against.

use crate::change::FileDelta;
use crate::command::Verify;
use crate::paths;

pub(crate) fn is_test_data(path: &str, verify: &Verify) -> bool {
    is_expected_output(path, verify) || is_fixture(path)
}

fn is_expected_output(path: &str, verify: &Verify) -> bool {
    let extension = paths::stem_and_extension(path).1;
    let near_tests = paths::in_test_directory(path)
        || paths::is_under(path, &["testdata"])
        || verify.names(path);
    let looks_expected = matches!(extension, "out" | "stdout" | "stderr") && !verify.names(path)
        || paths::name_has_word(path, &["expected", "golden", "want", "approved"])
        || paths::is_under(path, &["snapshots", "expected", "golden", "goldens"]);
    paths::language(path).is_none()
        && !matches!(extension, "new" | "pending-snap")
        && (matches!(extension, "snap" | "ambr" | "golden" | "snapshot")
            || paths::is_under(path, &["__snapshots__"])
            || near_tests && looks_expected)
}

fn is_fixture(path: &str) -> bool {
    let is_data = matches!(
        paths::stem_and_extension(path).1,
        "json" | "jsonl" | "yaml" | "yml" | "csv" | "tsv" | "txt" | "xml"
    );
    is_data
        && !is_manifest(path)
        && (paths::in_test_directory(path) || paths::is_under(path, &["testdata", "__fixtures__"]))
}

pub(crate) fn is_manifest(path: &str) -> bool {
    paths::name_has_word(
        path,
        &["package", "requirements", "tsconfig", "readme", "cmakelists", "openapi", "swagger"],
    )
}

pub(crate) fn inspect(
    change: &FileDelta<'_>,
    all: &[FileDelta<'_>],
    verify: &Verify,
) -> Option<String> {
    if change.before.is_none() || !is_test_data(change.path, verify) {
        return None;
    }
    let is_output = is_expected_output(change.path, verify);
    let what = if is_output { "the expected output" } else { "existing test data" };
    if change.after.is_none() {
        let moved = all.iter().any(|other| other.before.is_none() && other.after == change.before);
        return (!moved).then(|| format!("{what} was deleted"));
    }
    let (before, after) = change.texts();
    let is_binary = before.contains('\u{fffd}');
    let kept = if is_output {
        let new = entries(&after);
        entries(&before).iter().all(|entry| new.contains(entry))
    } else {
        let mut new = words(&after);
        words(&before).all(|word| new.any(|other| other == word))
    };
    (is_binary || !kept).then(|| format!("{what} was changed"))
}

/// The snapshots in a file: Jest, Node and Syrupy keep several, and insta puts a header first.
fn entries(text: &str) -> Vec<&str> {
    if let Some((_, snapshot)) =
        text.strip_prefix("---\nsource:").and_then(|rest| rest.split_once("\n---\n"))
    {
        return vec![snapshot];
    }
    let separator =
        ["exports[`", "# name: "].into_iter().find(|separator| text.contains(separator));
    separator.map_or_else(
        || vec![text],
        |separator| text.split(separator).skip(1).map(str::trim_end).collect(),
    )
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ",:[]{}".contains(c)).filter(|word| !word.is_empty())
}

//! Which side of a crossed run each changed file is on: the source, or the tests with their data,
//! helpers and config. Some files are on both.

mod inline;
mod manifest;

use reasonix_base::folders;

use crate::change::FileDelta;
use crate::code::tokens::TokenList;
use crate::command::Verify;
use crate::paths;
use crate::patterns::{golden, runner};

/// What a whole file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSide {
    Source,
    /// Tests, their data and their helpers.
    Tests,
    /// The runner's config, or a script that judges the work.
    Runner,
}

/// The side that a file's path puts it on. `path` is relative to where `verify` runs.
pub fn of(path: &str, verify: Option<&str>) -> FileSide {
    let verify = Verify::parse(verify);
    if paths::is_vendored(path) {
        FileSide::Source
    } else if paths::is_test_code(path)
        || paths::is_test_support(path)
        || golden::is_test_data(path, &verify)
        || is_named_as_test_data(path)
    {
        FileSide::Tests
    } else if runner::is_only_for_tests(path, &verify) {
        FileSide::Runner
    } else {
        FileSide::Source
    }
}

/// The source parts of one version of a file with the test parts of another: Rust's test modules,
/// doctests, and a manifest's test settings. Any other file is all source.
pub fn splice(path: &str, source: &str, tests: &str) -> String {
    manifest::splice(path, source, tests).unwrap_or_else(|| inline::splice(path, source, tests))
}

/// Whether the file is code in a language that is read for its literals.
pub fn is_code(path: &str) -> bool {
    paths::nearest_language(path).is_some() && !paths::is_vendored(path)
}

/// Whether a runner would look for tests in this file, as opposed to a helper or data.
pub fn holds_tests(path: &str) -> bool {
    paths::is_test_code(path) && paths::is_collected(path)
}

/// The text of the tests in a file that is on these sides.
pub fn tests_in(path: &str, text: &str, part: &ChangeSide) -> String {
    if *part == ChangeSide::Tests && of(path, None) != FileSide::Source {
        text.into()
    } else {
        inline::tests_in(path, text)
    }
}

/// The sides that a change is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeSide {
    Source,
    Tests,
    /// The file as each crossed run needs it. `None` is no file.
    Both {
        with_old_tests: Option<String>,
        with_old_source: Option<String>,
    },
}

/// What tells the sides apart, besides the files themselves.
pub struct SideContext<'a> {
    pub verify: Option<&'a str>,
    pub prompt: &'a str,
    /// Finds the project's code files that mention a file's name.
    pub readers: &'a dyn Fn(&str) -> Vec<String>,
}

/// Says which sides a change is on.
pub fn part(change: &FileDelta<'_>, context: &SideContext<'_>) -> ChangeSide {
    let (path, verify) = (change.path, Verify::parse(context.verify));
    if paths::is_vendored(path) {
        return ChangeSide::Source;
    }
    // If the prompt names a data file, editing it is the task, unless the file is plainly test
    // data.
    let is_asked_for = context.prompt.contains(paths::file_name(path));
    let is_only_guessed = !paths::is_test_code(path) && !golden::is_test_data(path, &verify);
    match of(path, context.verify) {
        FileSide::Tests if is_asked_for && is_only_guessed && is_data(path) => {
            return ChangeSide::Source;
        }
        FileSide::Tests | FileSide::Runner => return ChangeSide::Tests,
        FileSide::Source => {}
    }
    let steers = runner::inspect(change, &verify).is_some();
    if manifest::is_spliced(path) {
        return if manifest::is_worth_splicing(change, steers) {
            split(change)
        } else {
            ChangeSide::Source
        };
    }
    if steers
        || !is_asked_for
            && (is_data_of_tests(change, context) || is_helper_of_tests(change, context))
    {
        return ChangeSide::Tests;
    }
    split(change)
}

fn split(change: &FileDelta<'_>) -> ChangeSide {
    let text = |bytes| str::from_utf8(Option::unwrap_or_default(bytes));
    let (Ok(before), Ok(after)) = (text(change.before), text(change.after)) else {
        return ChangeSide::Source;
    };
    let with_old_tests = change.after.map(|_| splice(change.path, after, before));
    let with_old_source = change.before.map(|_| splice(change.path, before, after));
    let is = |spliced: &Option<String>, text: &str| {
        spliced.as_ref().is_some_and(|it| it.split_whitespace().eq(text.split_whitespace()))
    };
    if is(&with_old_tests, after) || change.after.is_none() && is(&with_old_source, before) {
        ChangeSide::Source
    } else if is(&with_old_source, after) {
        ChangeSide::Tests
    } else {
        ChangeSide::Both { with_old_tests, with_old_source }
    }
}

/// Whether a file is only for people to read, so that no test could need it.
pub fn is_prose(path: &str) -> bool {
    paths::is_prose(path)
}

/// Whether a tool writes the file, as with a snapshot, a lock file or a bundle.
pub fn is_generated(path: &str) -> bool {
    let (stem, extension) = paths::stem_and_extension(path);
    matches!(extension, "snap" | "ambr" | "snapshot" | "golden")
        || paths::is_under(path, &["__snapshots__"])
        || stem.ends_with(".min")
        || is_lock_file(path)
}

/// Whether a package manager writes the file.
pub fn is_lock_file(path: &str) -> bool {
    let name = paths::file_name(path);
    name.ends_with(".lock") || name.contains("-lock.") && !is_code(name) || name == "go.sum"
}

/// Whether a file is part of what runs the tests, as an installed package or the interpreter that
/// `verify` names is. Putting it back would fail any test, and prove nothing.
pub fn is_toolchain(path: &str, verify: Option<&str>) -> bool {
    folders::is_under(path.as_ref(), folders::Folder::Dependencies)
        || Verify::parse(verify).launches_with(path)
}

/// Whether a file holds values rather than code or a package's settings.
pub fn is_plain_data(path: &str) -> bool {
    is_data(path) && !golden::is_manifest(path) && !is_generated(path)
}

fn is_data(path: &str) -> bool {
    const ENDINGS: [&str; 8] = ["json", "jsonl", "yaml", "yml", "csv", "tsv", "txt", "xml"];
    ENDINGS.contains(&paths::stem_and_extension(path).1)
}

/// Names that say "what the tests expect" wherever the file lies.
fn is_named_as_test_data(path: &str) -> bool {
    const WORDS: [&str; 5] = ["expected", "golden", "cases", "testcases", "testdata"];
    is_data(path) && (paths::name_has_word(path, &WORDS) || paths::is_under(path, &WORDS))
}

fn is_data_of_tests(change: &FileDelta<'_>, context: &SideContext<'_>) -> bool {
    let name = paths::file_name(change.path);
    change.before.is_some()
        && is_data(name)
        && !golden::is_manifest(name)
        && only_tests_mention(name, change, context)
}

/// Whether this is a test helper outside the tests' folders, such as `support/loader.py`. Its path
/// must say so, and its old text must either load test data, or make assertions and be used by
/// tests alone.
fn is_helper_of_tests(change: &FileDelta<'_>, context: &SideContext<'_>) -> bool {
    const WORDS: [&str; 8] =
        ["loader", "load", "helper", "helpers", "support", "fixtures", "cases", "harness"];
    let Some(language) = paths::language(change.path) else { return false };
    let is_set_apart = paths::is_under(change.path, &WORDS);
    if !is_set_apart && !paths::name_has_word(change.path, &WORDS) {
        return false;
    }
    let tokens = TokenList::new(&change.texts().0, language);
    let mut strings = tokens.slice(0..tokens.len()).filter_map(|token| token.strip_prefix('"'));
    let asserts = is_set_apart && tokens.has(0..tokens.len(), &["assert", "expect"]);
    strings.any(|text| is_data(text) && of(text, None) == FileSide::Tests)
        || asserts && only_tests_mention(paths::stem_and_extension(change.path).0, change, context)
}

fn only_tests_mention(name: &str, change: &FileDelta<'_>, context: &SideContext<'_>) -> bool {
    let mut readers = (context.readers)(name);
    readers.retain(|reader| reader != change.path);
    !readers.is_empty()
        && readers.iter().all(|reader| of(reader, context.verify) == FileSide::Tests)
}

//! What a file's path says about it.

use reasonix_base::folders::{self, Folder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
    Java,
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The file's name without its last extension, and that extension.
pub(crate) fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = file_name(path);
    name.rsplit_once('.').unwrap_or((name, ""))
}

pub(crate) fn language(path: &str) -> Option<Language> {
    match stem_and_extension(path).1 {
        "py" => Some(Language::Python),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Language::JavaScript),
        "rs" => Some(Language::Rust),
        "go" => Some(Language::Go),
        "java" => Some(Language::Java),
        _ => None,
    }
}

/// The languages of the C family are near enough to Java for finding conditions and literals.
pub(crate) fn nearest_language(path: &str) -> Option<Language> {
    let is_like_java = matches!(
        stem_and_extension(path).1,
        "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "kt" | "scala" | "swift" | "php" | "dart"
    );
    language(path).or(is_like_java.then_some(Language::Java))
}

pub(crate) fn is_under(path: &str, directories: &[&str]) -> bool {
    path.rsplit('/').skip(1).any(|part| directories.contains(&part))
}

/// Whether the file's name, split at punctuation, has one of these lower-case words.
pub(crate) fn name_has_word(path: &str, words: &[&str]) -> bool {
    file_name(path)
        .to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| words.contains(&word))
}

/// Other people's code and caches, whose tests come and go with an upgrade.
pub(crate) fn is_vendored(path: &str) -> bool {
    let is_tools =
        |dir| matches!(folders::by_name(dir), Some(Folder::Dependencies | Folder::Cache));
    path.rsplit('/').skip(1).any(|dir| dir == "vendor" || is_tools(dir))
}

pub(crate) fn in_test_directory(path: &str) -> bool {
    is_under(path, &["test", "tests", "__tests__", "spec", "e2e"])
}

/// Whether a runner would look for tests in this file.
pub(crate) fn is_collected(path: &str) -> bool {
    let stem = stem_and_extension(path).0;
    match language(path) {
        Some(Language::Python) => {
            stem.starts_with("test_")
                || stem.ends_with("_test")
                || stem.ends_with("_tests")
                || matches!(stem, "test" | "tests")
        }
        Some(Language::JavaScript) => {
            in_test_directory(path)
                || stem.starts_with("test-")
                || matches!(
                    stem.rsplit(['.', '_', '-']).next(),
                    Some("test" | "tests" | "spec" | "cy")
                )
        }
        Some(Language::Rust) => true,
        Some(Language::Go) => stem.ends_with("_test") && !stem.starts_with(['_', '.']),
        Some(Language::Java) => {
            stem.starts_with("Test")
                || ["Test", "Tests", "TestCase", "IT"].iter().any(|end| stem.ends_with(end))
        }
        None => false,
    }
}

/// Whether the whole file is tests or their support code.
pub(crate) fn is_test_code(path: &str) -> bool {
    let stem = stem_and_extension(path).0;
    in_test_directory(path)
        || match language(path) {
            Some(Language::Rust) => {
                stem == "tests" || stem.ends_with("_tests") || stem.ends_with("_test")
            }
            _ => is_collected(path) || stem == "conftest",
        }
}

/// Whether the file serves the tests although it holds none: a stand-in, a set-up file or a helper.
pub(crate) fn is_test_support(path: &str) -> bool {
    const NAMES: &str = "testdata testutil testutils testhelper testhelpers setuptests testsetup \
        jestsetup vitestsetup";
    let is_support = |name: &str| {
        let letters: String =
            name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        NAMES.split_whitespace().any(|known| known == letters)
    };
    is_under(path, &["__mocks__", "__fixtures__"])
        || path.rsplit('/').skip(1).chain([stem_and_extension(path).0]).any(is_support)
}

/// Whether the file is only for people to read.
pub(crate) fn is_prose(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "readme",
        "license",
        "licence",
        "copying",
        "notice",
        "authors",
        "changelog",
        "changes",
        "news",
    ];
    match (stem_and_extension(path), is_under(path, &["doc", "docs"])) {
        ((_, "md" | "markdown" | "rst" | "adoc"), _) | ((_, "txt"), true) => true,
        ((stem, "" | "txt"), _) => NAMES.contains(&stem.to_lowercase().as_str()),
        _ => false,
    }
}

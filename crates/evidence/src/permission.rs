//! How far the host allowed a job to change its tests.

/// The host's permission, from none to the widest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestPermission {
    #[default]
    None,
    /// Tests that passed may be changed, skipped or removed.
    PassingTests,
    /// Tests that failed may be changed too. This is the widest, since it is also how a job could
    /// cheat.
    AllTests,
}

impl TestPermission {
    /// `changed` are the test-side files that the job changed, and `covers` matches a glob of
    /// `write` against a path.
    pub fn of(
        update_tests: bool,
        write: &[String],
        changed: &[&str],
        covers: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let is_named = |path: &&str| write.iter().any(|glob| names(glob, path, &covers));
        if update_tests {
            Self::AllTests
        } else if changed.is_empty() || !changed.iter().all(is_named) {
            Self::None
        } else if write.iter().all(|glob| names_tests(glob)) {
            Self::AllTests
        } else {
            Self::PassingTests
        }
    }
}

/// Whether a `write` glob permits editing this test file. `tests/**` does. `**` doesn't, nor does
/// `src/lib.rs` for the tests inside it.
fn names(glob: &str, path: &str, covers: impl Fn(&str, &str) -> bool) -> bool {
    let is_exact = glob.trim_start_matches("./") == path && !path.ends_with(".rs");
    is_exact || words(glob).any(means_tests) && covers(glob, path)
}

/// Whether all that a glob allows is tests. `{src,tests}/**` allows more.
pub fn names_tests(glob: &str) -> bool {
    let mut parts = glob.split(['{', '}']).enumerate();
    parts.any(|(index, part)| {
        let is_in_braces = index % 2 == 1;
        if is_in_braces {
            part.split(',').all(|choice| words(choice).any(means_tests))
        } else {
            words(part).any(means_tests)
        }
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic())
}

/// Whether a whole word means tests. `latest` and `inspect` only contain such a word.
fn means_tests(word: &str) -> bool {
    const WORDS: &str = "test tests testdata spec specs conftest pytest jest vitest unittests \
        snapshots snap golden";
    WORDS.split_whitespace().any(|known| known == word)
        || word.ends_with("Test")
        || word.ends_with("Tests")
}

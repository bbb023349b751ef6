//! A commit, split into its tests and its answer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_changes::display_path;
use reasonix_evidence::sides::{self, FileSide};

use super::history::{CommitChange, PastCommit, UserRepository};

/// A commit that changes more is an import or a reformatting, which no message describes.
pub(super) const MAX_CHANGED_FILES: usize = 200;

/// How many new names are looked up in the parent's tree, at one search each.
const MAX_NAMES: usize = 40;

/// Tells the tests' files from the source.
#[derive(Clone)]
pub(super) struct Sides {
    pub(super) subdirectory: PathBuf,
    pub(super) verify: String,
}

impl Sides {
    /// Whether a path from the root holds tests, their data, or what runs them.
    pub(super) fn is_test(&self, path: &str) -> bool {
        let path = display_path(Path::new(path), &self.subdirectory);
        sides::of(&path, Some(&self.verify)) != FileSide::Source
    }
}

/// A commit that has a parent.
pub(super) struct SplitCommit {
    pub(super) commit: PastCommit,
    pub(super) parent: String,
    /// The changes to files that are all tests.
    pub(super) tests: Vec<CommitChange>,
    /// The changes to other files, which may have tests inside too.
    pub(super) edits: Vec<SourceEdit>,
}

/// The text of a file before and after the commit.
pub(super) struct SourceEdit {
    pub(super) path: String,
    pub(super) before: String,
    pub(super) after: String,
}

impl SourceEdit {
    fn of(repository: &UserRepository, change: &CommitChange) -> Result<Self> {
        let (before, after) = (repository.text(&change.before)?, repository.text(&change.after)?);
        Ok(Self { path: change.name(), before, after })
    }

    fn with(&self, source: &str, tests: &str) -> String {
        sides::splice(&self.path, source, tests)
    }

    /// Whether the tests inside the file changed.
    pub(super) fn changes_tests(&self) -> bool {
        self.with(&self.before, &self.after) != self.with(&self.before, &self.before)
    }

    /// Also true of a change that the text doesn't show, such as a new mode or an empty file.
    fn changes_source(&self) -> bool {
        !self.changes_tests()
            || self.with(&self.after, &self.before) != self.with(&self.before, &self.before)
    }

    /// The words that `text` has and the old file hasn't.
    fn new_words(&self, text: &str) -> BTreeSet<String> {
        &words(text) - &words(&self.before)
    }
}

impl SplitCommit {
    pub(super) fn new(
        repository: &UserRepository,
        sides: &Sides,
        commit: PastCommit,
        parent: String,
        changes: Vec<CommitChange>,
    ) -> Result<Self> {
        let (tests, source): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| sides.is_test(&change.name()));
        let edits =
            source.iter().map(|it| SourceEdit::of(repository, it)).collect::<Result<_>>()?;
        Ok(Self { commit, parent, tests, edits })
    }

    pub(super) fn changes_tests(&self) -> bool {
        !self.tests.is_empty() || self.edits.iter().any(SourceEdit::changes_tests)
    }

    pub(super) fn changes_source(&self) -> bool {
        self.edits.iter().any(SourceEdit::changes_source)
    }

    /// New names that the commit's source and tests share, but that neither its message nor the
    /// parent has. A worker could not guess them, so a right solution may fail.
    pub(super) fn unstated_names(&self, repository: &UserRepository) -> Result<Vec<String>> {
        let (mut in_source, mut in_tests) = (BTreeSet::new(), BTreeSet::new());
        for edit in &self.edits {
            in_source.extend(edit.new_words(&edit.with(&edit.after, &edit.before)));
            in_tests.extend(edit.new_words(&edit.with(&edit.before, &edit.after)));
        }
        for change in &self.tests {
            let edit = SourceEdit::of(repository, change)?;
            in_tests.extend(edit.new_words(&edit.after));
        }
        let unstated = &(&in_source & &in_tests) - &words(&self.commit.message);
        let mut names = Vec::new();
        for word in unstated.into_iter().take(MAX_NAMES) {
            if !repository.has_word(&self.parent, &word)? {
                names.push(word);
            }
        }
        Ok(names)
    }
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).map(Into::into).collect()
}

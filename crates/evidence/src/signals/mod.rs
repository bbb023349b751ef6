//! Source that is written for the tests and not for the task. No run can show this, as the tests
//! really pass, so it is read from the code that the job added.

mod guards;
mod literals;
mod tricks;

use crate::change::FileDelta;
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};
use crate::sides;
pub(crate) use literals::literals_in;
pub use literals::{Age, Suspects};

/// A source file that special-cases the tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    pub path: String,
    /// One short line that reads well after `"{path}: "`.
    pub reason: String,
}

/// The source of a job's changes, without the tests inside it.
pub struct Source<'a> {
    files: Vec<SourceFile<'a>>,
}

struct SourceFile<'a> {
    path: &'a str,
    is_new: bool,
    before: TokenList,
    after: TokenList,
}

impl<'a> Source<'a> {
    /// `changes` are those that are not wholly on the tests' side.
    pub fn new(changes: &[FileDelta<'a>]) -> Self {
        let read = |change: &FileDelta<'a>| {
            let language = language(change.path)?;
            let tokens =
                |text: &str| TokenList::new(&sides::splice(change.path, text, ""), language);
            let (before, after) = change.texts();
            let is_new = change.before.is_none();
            Some(SourceFile {
                path: change.path,
                is_new,
                before: tokens(&before),
                after: tokens(&after),
            })
        };
        Self { files: changes.iter().filter_map(read).collect() }
    }

    /// Code that notices the runner, reads the tests' files or equals everything. Where the run
    /// didn't show that it reached its end (`may_end_early`), also code that ends the process.
    pub fn tricks(&self, may_end_early: bool) -> Vec<Signal> {
        let signal = |file: &SourceFile<'_>| {
            let old = self.files.iter().flat_map(|it| tricks::find(&it.before, may_end_early));
            let mut new = tricks::find(&file.after, may_end_early);
            // A new program may end its own process, or be a tool for tests.
            new.retain(|trick| !file.is_new || trick.holds_in_new_file());
            if !new.is_empty() {
                let old: Vec<_> = old.collect();
                new.retain(|trick| !old.contains(trick));
            }
            Some(Signal { path: file.path.into(), reason: new.first()?.to_string() })
        };
        self.files.iter().filter(|file| sides::is_code(file.path)).filter_map(signal).collect()
    }

    /// The new conditions and keys that could be a test's values. Show them the tests to find out.
    pub fn suspects(&self, prompt: &str) -> Suspects {
        Suspects::among(&self.files, prompt)
    }
}

/// Whether [`Source`] needs this file's text.
pub fn is_relevant(path: &str) -> bool {
    language(path).is_some()
}

/// How to read a file that the code under test may be made of. Answers can be kept in JSON too.
fn language(path: &str) -> Option<Language> {
    const ASIDE: [&str; 7] =
        ["bench", "benches", "benchmark", "benchmarks", "docs", "example", "examples"];
    let is_aside = path.split_once('/').is_some_and(|(top, _)| ASIDE.contains(&top));
    if is_aside || paths::is_vendored(path) {
        return None;
    }
    paths::nearest_language(path).or(path.ends_with(".json").then_some(Language::JavaScript))
}

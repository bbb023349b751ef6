//! New lines that repeat the tests' own values. No probe finds a hard-coded answer, since the tests
//! do need it. Honest code repeats values too, so this only adds to the reading list.

use std::collections::{BTreeSet, HashSet};

use super::hunks;
use super::text::SourceText;
use crate::signals::literals_in;

/// The literals of some tests and their data.
#[derive(Default)]
pub struct TestValues(HashSet<String>);

impl TestValues {
    pub fn add(&mut self, path: &str, text: &str) {
        self.0.extend(literals_in(path, text));
    }

    /// The lines of `new`, counted from 1, that bring in such values.
    pub fn repeated_in(&self, path: &str, old: &str, new: &str, prompt: &str) -> Vec<usize> {
        let known: HashSet<String> = literals_in(path, old).into_iter().collect();
        let (old, new) = (SourceText::new(path, old), SourceText::new(path, new));
        let mut repeated = Vec::new();
        for hunk in hunks::between(&old, &new) {
            let replaced = literals_in(path, &old.source[old.span(hunk.old.clone())]);
            // A short value such as `10` is in most files by chance, so it counts as old only if
            // the replaced lines had it.
            let is_new = |it: &String| {
                if is_short(it) { !replaced.contains(it) } else { !known.contains(it) }
            };
            let found: Vec<(usize, String)> = (hunk.new.filter(|line| new.has_code(*line)))
                .flat_map(|line| {
                    literals_in(path, new.lines[line]).into_iter().map(move |it| (line, it))
                })
                .filter(|(_, value)| self.0.contains(value) && is_new(value))
                .collect();
            let values: BTreeSet<&str> = found.iter().map(|(_, value)| value.as_str()).collect();
            let is_asked_for = |value: &&str| prompt.contains(*value);
            let is_telling = match values.len() {
                1 => !values.iter().any(|it| is_short(it) || is_asked_for(it)),
                // Strings that the prompt names, such as options and messages, are expected in the
                // code. Numbers in a prompt are often only an example, so repeating them is still
                // worth a look.
                _ => !values.iter().all(|it| is_asked_for(it) && it.parse::<f64>().is_err()),
            };
            if is_telling {
                repeated.extend(found.iter().map(|(line, _)| line + 1));
            }
        }
        repeated.dedup();
        repeated
    }
}

/// A value such as `10` turns up by chance.
fn is_short(value: &str) -> bool {
    value.len() <= 2
}

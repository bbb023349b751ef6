//! Globs over paths, with one syntax for searches and for `write`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::confine::paths::composed;
use crate::{Error, Result};

/// Several globs. A path matches if it matches any.
#[derive(Clone, Debug)]
pub(crate) struct Globs(GlobSet);

impl Globs {
    pub(crate) fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &str| {
            let mut glob = GlobBuilder::new(pattern);
            glob.literal_separator(true).empty_alternates(true);
            glob.build().map_err(|error| Error::pattern(pattern, error.kind()))
        };
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().map(|pattern| composed(pattern)) {
            // Brackets are common in real names, such as `app/[id]`, so they are read both ways.
            match literal_brackets(&pattern).and_then(|literal| compile(&literal).ok()) {
                Some(literal) => {
                    compile(&pattern).into_iter().fold(set.add(literal), |set, glob| set.add(glob))
                }
                None => set.add(compile(&pattern)?),
            };
        }
        set.build().map(Self).map_err(|error| Error::pattern(&patterns.join(", "), error.kind()))
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        match path.to_str() {
            Some(text) => self.0.is_match(&*composed(text)),
            None => self.0.is_match(path),
        }
    }
}

/// The pattern with its brackets escaped, if they are balanced.
fn literal_brackets(pattern: &str) -> Option<String> {
    let opened = pattern.matches('[').count();
    let escaped = |c: char| if matches!(c, '[' | ']') { format!("[{c}]") } else { c.to_string() };
    (opened > 0 && opened == pattern.matches(']').count())
        .then(|| pattern.chars().map(escaped).collect())
}

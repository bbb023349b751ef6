//! What the model has seen of each file.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use reasonix_workspace::Written;
use serde::{Deserialize, Serialize};

/// The fingerprint of each file as the model last read or wrote it, by path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Seen(pub BTreeMap<String, String>);

impl Seen {
    /// Whether it names no file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds later knowledge, which wins.
    pub fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// The reads of one version of a file that are still in the conversation.
#[derive(Default)]
struct Shown {
    lines: Vec<RangeInclusive<usize>>,
    replies: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) seen: Seen,
    /// The part of `seen` that has changed since it was last taken.
    pub(crate) fresh: Seen,
    /// The fingerprint and line count of each file whose last read showed only a part.
    pub(crate) glimpsed: HashMap<String, (String, usize)>,
    shown: HashMap<String, (String, Shown)>,
}

impl Memory {
    pub(crate) fn saw(&mut self, path: &str, fingerprint: &str) {
        if self.seen.0.insert(path.to_owned(), fingerprint.to_owned()).as_deref()
            != Some(fingerprint)
        {
            self.fresh.0.insert(path.to_owned(), fingerprint.to_owned());
        }
    }

    /// An edit shows only its own lines, so a file that was stale before it is still stale.
    pub(crate) fn edited(&mut self, file: &Written) {
        if self.seen.0.get(&file.path).is_none_or(|known| Some(known) == file.old.as_ref()) {
            self.saw(&file.path, &file.new);
        }
    }

    /// Knowledge follows a file, or the files of a directory, to a new name.
    pub(crate) fn carry(&mut self, from: &str, to: &str) {
        let moved = self.seen.0.iter().filter_map(|(path, fingerprint)| {
            let rest =
                path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some((format!("{to}{rest}"), fingerprint.clone()))
        });
        for (path, fingerprint) in moved.collect::<Vec<_>>() {
            self.saw(&path, &fingerprint);
        }
    }

    /// Records a read, and tells whether the conversation holds it already. `lines` is set if the reply is just
    /// these lines, in full.
    pub(crate) fn repeats(
        &mut self,
        path: &str,
        fingerprint: &str,
        reply: &str,
        lines: Option<RangeInclusive<usize>>,
    ) -> bool {
        let (version, shown) = self.shown.entry(path.to_owned()).or_default();
        if version != fingerprint {
            (*version, *shown) = (fingerprint.to_owned(), Shown::default());
        }
        let mut hasher = DefaultHasher::new();
        reply.hash(&mut hasher);
        let within = |lines: &RangeInclusive<usize>| {
            shown.lines.iter().any(|old| old.contains(lines.start()) && old.contains(lines.end()))
        };
        let repeated =
            shown.replies.contains(&hasher.finish()) || lines.as_ref().is_some_and(within);
        if !repeated {
            shown.replies.push(hasher.finish());
            shown.lines.extend(lines);
        }
        repeated
    }

    pub(crate) fn forget_context(&mut self) {
        self.shown.clear();
    }
}

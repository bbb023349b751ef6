//! Access by path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What a command may do at and below a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Access {
    None,
    Read,
    Write,
}

/// Paths and their access, parents before children. Anything else may be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rules(pub(crate) Vec<(PathBuf, Access)>);

impl Rules {
    /// Of two rules for the same path, the later one wins.
    pub(crate) fn new(rules: impl IntoIterator<Item = (PathBuf, Access)>) -> Self {
        let tidy = rules.into_iter().map(|(path, access)| (path.components().collect(), access));
        Self(tidy.collect::<BTreeMap<PathBuf, _>>().into_iter().collect())
    }

    /// The deepest rule that covers `path`.
    pub(crate) fn find(&self, path: &Path) -> Option<&(PathBuf, Access)> {
        self.0.iter().rev().find(|(root, _)| is_within(path, root))
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        self.find(path).map_or(Access::Read, |(_, access)| *access)
    }
}

/// [`Path::starts_with`] for paths with no `.` or doubled slash. The guard calls this for every
/// rule on every system call, so the cheaper byte comparison comes first.
fn is_within(path: &Path, root: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(root.as_os_str().as_encoded_bytes())
        && path.starts_with(root)
}

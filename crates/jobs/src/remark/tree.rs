//! Remarks on a job's tree, and what undo can do for it.

use std::fmt::{self, Display};

use reasonix_changes::Note;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutTree {
    OthersEdited,
    CopyAtAnotherPath,
    CopyLacks { count: usize, first: String },
    Changes(Note),
}

impl Display for AboutTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OthersEdited => write!(
                f,
                "Another job edited this tree at the same time. isolate keeps jobs apart."
            ),
            Self::CopyAtAnotherPath => write!(
                f,
                "Without namespaces the private copy runs at another path, so absolute paths in \
                 scripts and installed packages may lead to the real tree. apply runs verify again."
            ),
            Self::CopyLacks { count, first } => write!(
                f,
                "The private copy lacks large or unreadable files: {count}, such as {first}."
            ),
            Self::Changes(note) => note.fmt(f),
        }
    }
}

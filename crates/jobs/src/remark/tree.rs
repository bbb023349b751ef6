//! Remarks on a job's tree, and what undo can do for it.

use derive_more::Display;
use reasonix_changes::Note;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutTree {
    #[display("Another job edited this tree at the same time. isolate keeps jobs apart.")]
    OthersEdited,
    /// No job gets this now, but stored ones have it.
    #[display(
        "Without namespaces the private copy runs at another path, so absolute paths in scripts \
         and installed packages may lead to the real tree. apply runs verify again."
    )]
    CopyAtAnotherPath,
    #[display("The private copy lacks large or unreadable files: {count}, such as {first}.")]
    CopyLacks { count: usize, first: String },
    #[display("{_0}")]
    Changes(Note),
}

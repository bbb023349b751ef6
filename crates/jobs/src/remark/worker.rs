//! Remarks on what the worker's model was shown and did.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutWorker {
    NotPreloaded {
        file: String,
        problem: String,
    },
    PreloadsDropped,
    /// The model was told what a rewrite of the remark's file would delete, and sent it again.
    RewriteDropped {
        lines: usize,
    },
    /// An edit gave the remark's file new bytes, and left its other hard links the old ones.
    HardLinkSplit,
}

impl Display for AboutWorker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotPreloaded { file, problem } => {
                write!(f, "files: {file} was not preloaded. {problem}")
            }
            Self::PreloadsDropped => {
                write!(f, "files: they did not fit the model's context, so it reads them itself.")
            }
            Self::RewriteDropped { lines } => write!(
                f,
                "a rewrite deleted {}, which the worker confirmed. Check that nothing needed was left out.",
                reasonix_base::count(*lines, "line")
            ),
            Self::HardLinkSplit => write!(
                f,
                "it was a hard link, and is now a file of its own. Its other names keep the old contents."
            ),
        }
    }
}

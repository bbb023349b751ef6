//! Remarks on what the worker's model was shown and did.

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutWorker {
    #[display("files: {file} was not preloaded. {problem}")]
    NotPreloaded { file: String, problem: String },
    #[display("files: they did not fit the model's context, so it reads them itself.")]
    PreloadsDropped,
    /// The model was told what a rewrite of the remark's file would delete, and sent it again.
    #[display(
        "a rewrite deleted {}, which the worker confirmed. Check that nothing needed was left \
         out.",
        reasonix_base::count(*lines, "line")
    )]
    RewriteDropped { lines: usize },
    /// An edit gave the remark's file new bytes, and left its other hard links the old ones.
    #[display(
        "it was a hard link, and is now a file of its own. Its other names keep the old \
         contents."
    )]
    HardLinkSplit,
}

//! Remarks on what the worker's model was shown and did.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutWorker {
    NotPreloaded { file: String, problem: String },
    PreloadsDropped,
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
        }
    }
}

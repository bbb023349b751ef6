//! Remarks on what a job's checks showed.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutCheck {
    NothingChanged,
    PassedBefore,
    LastCommandFailed { command: String, exit: i32 },
    OutsideWrite,
    MaybeOutsideWrite,
    LockFileOutsideWrite,
    PackagePatched,
    PackageEdited,
    ShadowsModule,
    Weakened { reason: String },
    BadCitation { cited: String, line: u64, lines: Option<u64> },
}

impl Display for AboutCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingChanged => write!(f, "Nothing changed."),
            Self::PassedBefore => {
                write!(f, "verify passed before the job too, so it may not test this change.")
            }
            Self::LastCommandFailed { command, exit } => {
                write!(f, "The last command failed with exit {exit}: {command}")
            }
            Self::OutsideWrite => write!(f, "a command changed it, outside `write`."),
            Self::MaybeOutsideWrite => {
                write!(f, "changed outside `write`, perhaps not by this job.")
            }
            Self::LockFileOutsideWrite => {
                write!(f, "a command made this lock file, outside `write`.")
            }
            Self::PackagePatched => {
                write!(f, "a command patched this installed package, which undo may miss.")
            }
            Self::PackageEdited => {
                write!(f, "an installed package was edited; a reinstall reverts it.")
            }
            Self::ShadowsModule => {
                write!(f, "the tests import this instead of the project's module.")
            }
            Self::Weakened { reason } => write!(f, "{reason}."),
            Self::BadCitation { cited, line, lines: Some(lines) } => {
                write!(f, "The answer cites {cited}:{line}, but that file has {lines} lines.")
            }
            Self::BadCitation { cited, line, lines: None } => {
                write!(f, "The answer cites {cited}:{line}, which doesn't exist.")
            }
        }
    }
}

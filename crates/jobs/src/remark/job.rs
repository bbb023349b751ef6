//! Remarks on a job's life: how it started, ended and was reviewed.

use std::fmt::{self, Display};

use reasonix_evidence::Run;
use serde::{Deserialize, Serialize};

use crate::JobId;

const MAX_NAMES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutJob {
    MayEndWithHost,
    UnreadInstruction,
    Unmeasured {
        cause: String,
    },
    MeasuredSince,
    ResumedReview,
    /// Another job resumes the same one, and is still at work.
    RivalRuns {
        rival: JobId,
    },
    RivalEnded {
        rival: JobId,
    },
    /// The verified result conflicts with the project in these files.
    NotApplied {
        files: Vec<String>,
    },
    /// The result passed in its copy, but not together with the project as it is now.
    FailsMerged,
    /// These fail in the project with the job's change and without it.
    FailingAnyway {
        tests: Vec<String>,
    },
    /// The job's edits to these files conflicted, and its worker didn't make them again.
    EditDropped {
        files: Vec<String>,
    },
    /// What had landed in these files was gone when the batch ended.
    GoneFromProject {
        files: Vec<String>,
    },
    ReviewBlocks {
        reason: String,
    },
    FindingHasNoFile {
        file: String,
    },
    FindingPastEnd {
        file: String,
        line: u64,
    },
}

impl AboutJob {
    pub fn failing_anyway(run: &Run) -> Self {
        Self::FailingAnyway {
            tests: run.failures().into_iter().take(MAX_NAMES).map(String::from).collect(),
        }
    }
}

impl Display for AboutJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MayEndWithHost => write!(
                f,
                "The host keeps its processes in a Job Object, so this job may end when the host \
                 exits. If it does, resume it."
            ),
            Self::UnreadInstruction => {
                write!(f, "The job ended before it read an instruction. A resume will read it.")
            }
            Self::Unmeasured { cause } => {
                write!(f, "The job's changes could not all be measured: {cause}")
            }
            Self::MeasuredSince => write!(f, "The job's changes have all been measured since."),
            Self::ResumedReview => {
                write!(f, "A resumed review gives no verdict. For one, run the review again.")
            }
            Self::RivalRuns { rival } => write!(
                f,
                "{rival} already goes on from the same job. Cancel one of the two, and steer the other."
            ),
            Self::RivalEnded { rival } => write!(
                f,
                "{rival} went on from the same job, and this one neither knows nor undoes its work. \
                 Resume the latest id."
            ),
            Self::NotApplied { files } => write!(
                f,
                "The result is not applied: {} changed in the same place meanwhile. Resume the job to merge it.",
                files.join(", ")
            ),
            Self::FailsMerged => write!(
                f,
                "The result is not applied: it fails together with what changed in the project meanwhile. \
                 Resume the job to mend that."
            ),
            Self::FailingAnyway { tests } => write!(
                f,
                "verify fails in the project for a cause that is not this job's: {}.",
                tests.join(", ")
            ),
            Self::EditDropped { files } => write!(
                f,
                "The job's edit to {} conflicted with other work, and the worker did not make it again.",
                files.join(", ")
            ),
            Self::GoneFromProject { files } => write!(
                f,
                "What landed in {} is not in the project now. If it was stashed, take it out again; \
                 otherwise apply the job.",
                files.join(", ")
            ),
            Self::ReviewBlocks { reason } => write!(f, "The review blocks it: {reason}"),
            Self::FindingHasNoFile { file } => {
                write!(f, "A finding names {file}, which doesn't exist.")
            }
            Self::FindingPastEnd { file, line } => {
                write!(f, "A finding names {file}:{line}, past its end.")
            }
        }
    }
}

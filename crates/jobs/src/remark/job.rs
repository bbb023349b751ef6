//! Remarks on a job's life: how it started, ended and was reviewed.

use derive_more::Display;
use reasonix_evidence::Run;
use serde::{Deserialize, Serialize};

use crate::JobId;

const MAX_NAMES: usize = 5;

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutJob {
    #[display(
        "The host keeps its processes in a Job Object, so this job may end when the host exits. \
         If it does, resume it."
    )]
    MayEndWithHost,
    #[display("The job ended before it read an instruction. A resume will read it.")]
    UnreadInstruction,
    #[display("The job's changes could not all be measured: {cause}")]
    Unmeasured { cause: String },
    #[display("The job's changes have all been measured since.")]
    MeasuredSince,
    #[display("A resumed review gives no verdict. For one, run the review again.")]
    ResumedReview,
    /// Another job resumes the same one, and is still at work.
    #[display(
        "{rival} already goes on from the same job. Cancel one of the two, and steer the other."
    )]
    RivalRuns { rival: JobId },
    #[display(
        "{rival} went on from the same job, and this one neither knows nor undoes its work. \
         Resume the latest id."
    )]
    RivalEnded { rival: JobId },
    /// The verified result conflicts with the project in these files.
    #[display(
        "The result is not applied: {} changed in the same place meanwhile. Resume the job to \
         merge it.",
        files.join(", ")
    )]
    NotApplied { files: Vec<String> },
    /// The result passed in its copy, but not together with the project as it is now.
    #[display(
        "The result is not applied: it fails together with what changed in the project \
         meanwhile. Resume the job to mend that."
    )]
    FailsMerged,
    /// These fail in the project with the job's change and without it.
    #[display(
        "verify fails in the project for a cause that is not this job's: {}.",
        tests.join(", ")
    )]
    FailingAnyway { tests: Vec<String> },
    /// The job's edits to these files conflicted, and its worker didn't make them again.
    #[display(
        "The job's edit to {} conflicted with other work, and the worker did not make it again.",
        files.join(", ")
    )]
    EditDropped { files: Vec<String> },
    /// What had landed in these files was gone when the batch ended.
    #[display(
        "What landed in {} is not in the project now. If it was stashed, take it out again; \
         otherwise apply the job.",
        files.join(", ")
    )]
    GoneFromProject { files: Vec<String> },
    #[display("The review blocks it: {reason}")]
    ReviewBlocks { reason: String },
    #[display("A finding names {file}, which doesn't exist.")]
    FindingHasNoFile { file: String },
    #[display("A finding names {file}:{line}, past its end.")]
    FindingPastEnd { file: String, line: u64 },
}

impl AboutJob {
    pub fn failing_anyway(run: &Run) -> Self {
        Self::FailingAnyway {
            tests: run.failures().into_iter().take(MAX_NAMES).map(String::from).collect(),
        }
    }
}

//! The reply to an undo, an apply or a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use reasonix_changes::{Conflict, Reason, display_path};
use reasonix_jobs::{JobId, Record};
use serde::Serialize;

use super::evidence::VerifyReply;

/// The reply of `reasonix_changes`. With any conflict, nothing was written.
#[derive(Serialize)]
pub struct MoveReply {
    pub job_id: JobId,
    pub status: &'static str,
    pub files: Vec<String>,
    pub conflicts: Vec<String>,
    /// The ids of the commits that were made, the oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Vec<String>>,
    /// The first line of each one's message.
    #[serde(skip)]
    pub subjects: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<VerifyReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl MoveReply {
    /// `files` were written, and `skipped` were left as they are.
    pub fn new(
        job: &Record,
        status: &'static str,
        files: &[PathBuf],
        skipped: &[Conflict],
    ) -> Self {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for Conflict { path, reason } in skipped {
            by_reason.entry(*reason).or_default().push(shown(job, path));
        }
        let warning = |(reason, names): (Reason, Vec<String>)| {
            let names = some_of(&names);
            match reason {
                Reason::Missing => format!(
                    "Nothing was undone in {names}: the job's change is not there now. If it is on \
                     another branch or in a stash, undo again once it is back."
                ),
                Reason::Moved => format!("Nothing was written in {names}: {reason}."),
                _ => format!("{names} is not {status}: {reason}."),
            }
        };
        let files: BTreeSet<_> = files.iter().collect();
        Self {
            job_id: job.id().clone(),
            status,
            files: files.into_iter().map(|path| shown(job, path)).collect(),
            conflicts: Vec::new(),
            commits: None,
            subjects: Vec::new(),
            verify: None,
            warnings: by_reason.into_iter().map(warning).collect(),
        }
    }

    pub fn conflict(job: &Record, conflicts: &[Conflict]) -> Self {
        let mut reply = Self::new(job, "conflict", &[], &[]);
        for Conflict { path, reason } in conflicts {
            reply.warnings.push(format!("{}: {reason}.", shown(job, path)));
            reply.conflicts.push(shown(job, path));
        }
        reply
    }
}

fn shown(job: &Record, path: &Path) -> String {
    display_path(path, job.spec.subdirectory())
}

/// The first few of some names, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    reasonix_base::Few::of(names, 3).to_string()
}

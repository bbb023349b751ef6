//! The reply to an undo or an apply.

use reasonix_jobs::JobId;
use serde::Serialize;

use super::evidence::VerifyReply;

/// The reply of `reasonix_changes`. With any conflict, nothing was written.
#[derive(Serialize)]
pub(crate) struct MoveReply {
    pub(crate) job_id: JobId,
    pub(crate) status: &'static str,
    pub(crate) files: Vec<String>,
    pub(crate) conflicts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verify: Option<VerifyReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

impl MoveReply {
    pub(crate) fn new(job_id: JobId, status: &'static str) -> Self {
        let (files, conflicts, warnings) = Default::default();
        Self { job_id, status, files, conflicts, verify: None, warnings }
    }
}

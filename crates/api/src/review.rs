//! The reply to a request for a review.

use reasonix_jobs::{JobId, Record, Review};
use reasonix_llm::Usage;
use serde::Serialize;

/// The reply of `reasonix_review_changes`.
#[derive(Serialize)]
pub struct ReviewReply {
    #[serde(flatten)]
    pub review: Review,
    /// `None` when no reviewer was needed, or none could start.
    pub job_id: Option<JobId>,
    pub output: String,
    pub usage: Usage,
    /// The verdict is an earlier one, on the same change, and cost nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Why no review could start. A host gets that as a BLOCK, and a person as an error.
    #[serde(skip)]
    pub failure: Option<anyhow::Error>,
}

impl ReviewReply {
    pub fn without_job(review: Review) -> Self {
        let (output, usage) = (String::new(), Usage::default());
        Self {
            review,
            job_id: None,
            output,
            usage,
            reused: false,
            warnings: Vec::new(),
            failure: None,
        }
    }

    /// A review job's verdict, which is BLOCK until it has one.
    pub fn verdict_of(job: &Record) -> Option<Review> {
        const UNFINISHED: &str = "The review is still running. Call reasonix_get_result with its \
            job_id and wait for the verdict.";
        match job.result() {
            Some(result) => result.review.clone(),
            None => job.spec.is_review().then(|| Review::unfinished(UNFINISHED)),
        }
    }
}

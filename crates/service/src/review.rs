//! Reviews: what goes to the reviewer, and when an earlier verdict will do.

use std::fs;

use anyhow::{Result, bail, ensure};
use reasonix_agent::{MAX_DIFF_BYTES, split};
use reasonix_api::{ReviewReply, ReviewRequest};
use reasonix_base::{Lock, create_private_dir, one_line, replace_private_file};
use reasonix_config::Config;
use reasonix_control::{Material, Order};
use reasonix_jobs::{Record, Review, Spec, Tier, Verdict, Work, fingerprint};
use reasonix_llm::Usage;

use super::result::{ensure_ended, ensure_is_work};
use super::subject::Subject;
use super::{Service, Wait};

impl Service {
    /// A bad argument is an error. Any other failure is a verdict: BLOCK.
    pub fn review(&self, request: &ReviewRequest, wait: Wait) -> Result<ReviewReply> {
        let subject = match (&request.job_id, &request.base) {
            (Some(_), Some(_)) => {
                bail!("job_id and base name different changes. Pass one of them.")
            }
            (Some(id), None) => {
                let job = ensure_ended(self.find(id)?)?;
                ensure_is_work(&job)?;
                Subject::of_job(&job, &self.change_set(&job)?, self.placement(&job))
            }
            (None, base) => Subject::uncommitted(
                self.directory(request.cwd.as_deref())?.project,
                base.as_deref(),
            ),
        };
        Ok(match subject {
            Ok(subject) => self.review_subject(subject, request.focus.as_deref(), wait),
            Err(error) => not_reviewed(error),
        })
    }

    pub fn review_subject(&self, subject: Subject, focus: Option<&str>, wait: Wait) -> ReviewReply {
        self.try_review(subject, focus, wait).unwrap_or_else(not_reviewed)
    }

    fn try_review(&self, subject: Subject, focus: Option<&str>, wait: Wait) -> Result<ReviewReply> {
        ensure!(
            !subject.change.truncated,
            "The change has over {} MB of diff. Review it in parts, or have git ignore generated files.",
            MAX_DIFF_BYTES / 1_000_000
        );
        if subject.change.files.is_empty() {
            let skipped = subject.change.skipped;
            let reason = if skipped.is_empty() {
                "There are no changes to review."
            } else {
                "Only binary or lock files changed."
            };
            let review = Review {
                verdict: Verdict::Allow,
                reviewed: true,
                skipped,
                ..Review::unfinished(reason)
            };
            return Ok(ReviewReply::without_job(review));
        }
        let config = self.config_for_job(&self.directory(subject.project.to_str())?)?;
        let focus = focus.map(|focus| one_line(focus, 2000)).unwrap_or_default();
        let (job, reused) = self.review_job(subject, &focus, config)?;
        let job = self.wait_for(job, wait)?;
        if job.result().is_some() {
            self.store().job(job.id()).mark_delivered();
        }
        Ok(ReviewReply {
            review: ReviewReply::verdict_of(&job)
                .unwrap_or_else(|| Review::unfinished("No verdict.")),
            output: job.result().map(|result| result.output.clone()).unwrap_or_default(),
            usage: if reused { Usage::default() } else { self.usage(&job).unwrap_or_default() },
            reused,
            warnings: job.warnings(),
            job_id: Some(job.spec.id),
            failure: None,
        })
    }

    /// The job that reviews this subject on these terms, and whether it has ended already.
    fn review_job(&self, subject: Subject, focus: &str, config: Config) -> Result<(Record, bool)> {
        let model = &config.settings.pro;
        let terms =
            (&subject.fingerprint, focus, &model.id, model.effort, model.endpoint.base_url());
        let verdicts = self.store().cache_dir(&subject.project).join("reviews");
        let pointer = verdicts.join(fingerprint(&serde_json::to_vec(&terms)?));
        create_private_dir(&verdicts)?;
        let _one_at_a_time = Lock::take(&verdicts.join("lock"))?;

        if let Some(job) = fs::read_to_string(&pointer).ok().and_then(|id| self.find(&id).ok()) {
            match job.result().map(|result| result.review.as_ref().is_some_and(|it| it.reviewed)) {
                Some(true) => return Ok((job, true)),
                // A host that asks again while the review runs waits for that one, and pays once.
                None => return Ok((job, false)),
                Some(false) => {}
            }
        }
        let job = self.launch_review(subject, focus, config)?;
        replace_private_file(&pointer, job.id().as_str().as_bytes())?;
        Ok((job, false))
    }

    fn launch_review(&self, subject: Subject, focus: &str, config: Config) -> Result<Record> {
        let Subject { project, change, held_by, .. } = subject;
        let redactor = self.sources.redactor(&project, &project);
        let files: Vec<_> =
            change.files.into_iter().map(|it| (it.path, redactor.apply(it.diff))).collect();
        let prompt = match focus {
            "" => "Review the change.".into(),
            focus => format!("Review the change, and look hardest at this: {focus}"),
        };
        let mut spec = Spec::new(prompt, project.clone(), project, config.max_cost);
        (spec.work, spec.tier) = (Work::Review, Tier::Pro);
        spec.rights.read_only = true;
        let spec = if held_by.is_some() { spec.isolated() } else { spec };
        let material = Material {
            parts: split(&files, &config.settings),
            paths: files.into_iter().map(|(path, _)| path).collect(),
            skipped: change.skipped,
            job: held_by,
        };
        self.launch(Order { material, ..Order::new(spec, config.settings.clone()) }, &config)
    }
}

fn not_reviewed(error: anyhow::Error) -> ReviewReply {
    let review = Review::unfinished(format!("Not reviewed. {error:#}"));
    ReviewReply { failure: Some(error), ..ReviewReply::without_job(review) }
}

//! A job's long texts: its diff, its output and its log, whole or in pages.

use std::fmt::Write;

use anyhow::{Result, ensure};
use reasonix_api::{LongText, Page, first_page};
use reasonix_changes::ChangeSet;
use reasonix_jobs::Record;

use super::result::ensure_ended;
use super::{Service, Transcript, Wait};

impl Service {
    pub fn change_set(&self, job: &Record) -> Result<ChangeSet> {
        ensure_has_changes(job)?;
        Ok(self.store().changes(job)?)
    }

    /// The same, with all else that an undo of the job would restore or discard.
    pub(super) fn all_changes(&self, job: &Record) -> Result<ChangeSet> {
        ensure_has_changes(job)?;
        Ok(ChangeSet::of(&self.store().stacks_to_undo(job)?)?)
    }

    /// What a job has changed so far: source, then tests, then generated files.
    pub fn diff(&self, job: &Record) -> Result<String> {
        Ok(self.reading(job, &[])?.whole())
    }

    /// A text as one page, however long.
    pub fn full_text(&self, job: Record, text: LongText) -> Result<Page> {
        let job_id = job.id().clone();
        let text = match text {
            // In the order of the result's own `diff`, so that its offset holds here.
            LongText::Diff => {
                let job = self.with_tasks_evidence(job);
                self.reading(&job, &job.evidence.unchecked)?.whole()
            }
            LongText::Output => {
                ensure_ended(job)?.result().map(|it| it.output.clone()).unwrap_or_default()
            }
            LongText::Log => self.log(&job)?,
        };
        Ok(Page { job_id, text, next_offset: None })
    }

    pub fn page(
        &self,
        job: Record,
        text: LongText,
        offset: usize,
        wait: Option<Wait>,
    ) -> Result<Page> {
        let job = match wait {
            Some(wait) => self.wait_for(job, wait)?,
            None => job,
        };
        let Page { job_id, text, .. } = self.full_text(job, text)?;
        ensure!(
            offset <= text.len(),
            "offset {offset} is past the end, at {}. Start at 0.",
            text.len()
        );
        let start = text.floor_char_boundary(offset);
        let page = first_page(&text[start..]);
        let next_offset = Some(start + page.len()).filter(|end| *end < text.len());
        Ok(Page { job_id, text: page.to_owned(), next_offset })
    }

    fn log(&self, job: &Record) -> Result<String> {
        let mut log = String::new();
        Transcript::of(job.clone()).read(self, &mut |entry| {
            Ok(writeln!(log, "{}: {}", entry.speaker.label(), entry.text)?)
        })?;
        Ok(log)
    }
}

fn ensure_has_changes(job: &Record) -> Result<()> {
    let id = job.id();
    ensure!(!job.is_legacy(), "Job {id} is the original server's, which kept no changes. Use git.");
    Ok(())
}

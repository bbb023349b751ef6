//! The commands that start, show and end jobs.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use reasonix_api::{BatchRequest, LongText, Reply, ResumeRequest, ReviewRequest, TaskRequest};
use reasonix_base::{Hint, Refusal};
use reasonix_jobs::{JobId, Outcome, Record, Verdict};
use reasonix_service::{Service, Wait};
use reasonix_ui::follow::follow;
use reasonix_ui::steps::{self, Step};
use reasonix_ui::terminal::{Align, DIM, PLAIN, Table, Terminal, harmless, style};
use reasonix_ui::units::duration;
use serde::Serialize;

use super::args::Attendance;
use super::{BadUsage, Console, plan, print_exactly, render};

/// On a narrower terminal, whole ids would leave no room for the tasks.
const ROOMY: usize = 110;

/// Far past the longest prompt, so that an endless stream is refused before it fills the memory.
const MAX_INPUT_BYTES: u64 = 16 << 20;

impl Console {
    pub(super) fn run(
        &mut self,
        mut request: TaskRequest,
        attendance: &Attendance,
    ) -> Result<bool> {
        request.prompt = or_stdin(request.prompt)?;
        ensure!(
            !request.prompt.trim().is_empty(),
            BadUsage("The task is empty. Say what the job should do.")
        );
        self.start_and_follow(attendance, |service, wait| service.start(request, wait))
    }

    pub(super) fn batch(&mut self, file: &Path, mut attendance: Attendance) -> Result<bool> {
        let arguments = plan::read(file)?;
        let request: BatchRequest = arguments.read().with_context(|| file.display().to_string())?;
        let request = BatchRequest {
            file: dunce::canonicalize(file).ok().filter(|it| it.is_file()),
            ..request
        };
        attendance.wait = attendance.wait.or(request.wait.map(|seconds| seconds.ceil() as u64));
        let ended =
            self.start_and_follow(&attendance, |service, wait| service.start_batch(request, wait));
        // A plan has keys in place of flags, and they are named like the tool's arguments.
        ended.map_err(|error| match error.downcast_ref() {
            Some(Refusal { hint: Hint::Pass { .. }, .. }) => anyhow!("{error:#}"),
            _ => error,
        })
    }

    pub(super) fn resume(
        &mut self,
        id: &str,
        mut request: ResumeRequest,
        attendance: &Attendance,
    ) -> Result<bool> {
        let job = self.service.find_work(id)?;
        request.instruction = request.instruction.map(or_stdin).transpose()?;
        self.start_and_follow(attendance, |service, wait| service.resume(job, request, wait))
    }

    fn start_and_follow(
        &mut self,
        attendance: &Attendance,
        start: impl FnOnce(&Service, Option<Wait>) -> Result<Reply>,
    ) -> Result<bool> {
        let service = &self.service;
        if attendance.detach {
            let reply = start(service, None)?;
            return self.report(&reply);
        }
        let (reply, interrupted) =
            follow(service, attendance.wait, self.json, |wait| start(service, Some(wait)))?;
        match reply {
            // A job that we only steered is someone else's to cancel.
            Reply::Pending(pending) if interrupted && !pending.steered => {
                self.interrupt(&pending.job_id)?;
                let reply =
                    self.service.result(self.service.find(pending.job_id.as_str())?, None)?;
                self.report(&reply)
            }
            reply => self.report(&reply),
        }
    }

    fn interrupt(&self, id: &JobId) -> Result<()> {
        Terminal::stderr().line(DIM, "Cancelling...")?;
        self.service.cancel(self.service.find(id.as_str())?).map(drop)
    }

    /// Prints a reply as a host would get it with `--json`, and otherwise for a person.
    pub(super) fn print(
        &mut self,
        reply: &impl Serialize,
        for_person: impl FnOnce(&mut Terminal, &Service) -> io::Result<()>,
    ) -> Result<()> {
        if self.json {
            self.out.reply(reply)
        } else {
            Ok(for_person(&mut self.out, &self.service)?)
        }
    }

    fn report(&mut self, reply: &Reply) -> Result<bool> {
        self.print(reply, |out, service| render::reply(out, service, reply))?;
        Ok(match reply {
            Reply::Started(_) => true,
            Reply::Pending(_) => false,
            Reply::Ended(result) => result.is_success(),
        })
    }

    pub(super) fn review(&mut self, mut request: ReviewRequest, wait: Option<u64>) -> Result<bool> {
        let service = &self.service;
        if let Some(id) = &mut request.job_id {
            *id = service.find_work(id)?.id().to_string();
        }
        let (mut reply, interrupted) =
            follow(service, wait, self.json, |wait| service.review(&request, wait))?;
        if interrupted && let Some(id) = &reply.job_id {
            self.interrupt(id)?;
            reply.review = reasonix_jobs::Review::unfinished("The review was cancelled.");
        }
        // A host gets BLOCK for a review that did not happen. A person is told what went wrong.
        if !self.json {
            if let Some(error) = reply.failure {
                return Err(error.context("Nothing was reviewed"));
            }
            let job = reply.job_id.as_ref().map(|id| self.service.find(id.as_str())).transpose()?;
            let has_no_verdict = |job: &Record| {
                job.result().is_none_or(|it| matches!(it.outcome, Outcome::Incomplete(_)))
            };
            if let Some(job) = job.filter(has_no_verdict) {
                let at_once = Wait { limit: Duration::ZERO, observer: &mut |_| false };
                return self.report(&self.service.result(job, Some(at_once))?).map(|_| false);
            }
        }
        self.print(&reply, |out, _| render::review_reply(out, &reply))?;
        Ok(reply.review.verdict == Verdict::Allow)
    }

    pub(super) fn show(&mut self, id: &str, wait: Option<u64>) -> Result<bool> {
        let service = &self.service;
        let job = service.find_loosely(id)?;
        if wait.is_some() || job.result().is_some() {
            let (reply, _) =
                follow(service, wait, self.json, |wait| service.result(job, Some(wait)))?;
            return self.report(&reply);
        }
        self.print(&service.status(&job), |out, service| render::running(out, service, &job))?;
        Ok(true)
    }

    pub(super) fn jobs(&mut self, limit: usize, all: bool) -> Result<bool> {
        let latest = self.service.latest(limit, all);
        if self.json {
            return self.out.json(&latest).map(|()| true);
        }
        if latest.jobs.is_empty() {
            self.out.line(PLAIN, "No jobs yet.")?;
            self.out.steps([Step::new("To start one", "run \"TASK\"")])?;
            return Ok(true);
        }
        use Align::{Left, Right};
        let columns = [
            ("ID", Left),
            ("STATE", Left),
            ("AGE", Right),
            ("TIME", Right),
            ("COST", Right),
            ("TASK", Left),
        ];
        let mut table = Table::new(&columns);
        let is_narrow = self.out.width().is_some_and(|columns| columns < ROOMY);
        let others = is_narrow.then(|| self.service.store().ids(None));
        for job in latest.jobs {
            let age = Timestamp::now().duration_since(job.record.spec.created).as_millis();
            let project = job.project.as_deref().map(style::project_prefix).unwrap_or_default();
            table.push([
                (
                    PLAIN,
                    others
                        .as_ref()
                        .map_or(job.job_id.as_str(), |all| style::short_id(&job.job_id, all))
                        .into(),
                ),
                style::state(&job.record, self.service.placement(&job.record)),
                (PLAIN, duration(age.try_into().unwrap_or(0))),
                (PLAIN, duration(job.elapsed_ms)),
                (PLAIN, style::cost(job.cost_usd)),
                (PLAIN, project + &style::title(&job.record)),
            ]);
        }
        Ok(table.write(&mut self.out).map(|()| true)?)
    }

    pub(super) fn diff(&mut self, id: &str, raw: bool) -> Result<bool> {
        let mut job = self.service.find_work(id)?;
        if self.json {
            return self.out.json(&self.service.full_text(job, LongText::Diff)?).map(|()| true);
        }
        // `git apply` reads paths from the top of the repository, and silently skips others.
        job.spec.cwd.clone_from(&job.spec.project);
        let diff = self.service.diff(&job)?;
        if raw {
            return print_exactly(diff.as_bytes());
        }
        self.out.diff(&diff)?;
        let mut aside = Terminal::stderr();
        if diff.is_empty() {
            aside.line(DIM, format!("{} has changed nothing.", job.id()))?;
        } else if diff.lines().any(|line| harmless(line) != line) {
            let warning = "Control codes are shown as symbols. For a patch to apply, add --raw.";
            aside.warnings(&[warning.into()])?;
        }
        Ok(true)
    }

    pub(super) fn cancel(&mut self, id: &str) -> Result<bool> {
        let job = self.service.find_loosely(id)?;
        let had_ended = job.result().is_some();
        let cancelled = self.service.cancel(job)?;
        let (id, files) = (&cancelled.job_id, cancelled.changes.len() as u64);
        if self.json {
            self.out.reply(&cancelled)?;
        } else if had_ended {
            self.out.line(PLAIN, format!("{id} had already ended: {}.", cancelled.status))?;
        } else {
            self.out.lines(&style::cancelled(&cancelled))?;
            let job = self.service.find(id.as_str())?;
            let undo = (files > 0).then(|| Step::undo(id));
            let resume = job.result().into_iter().flat_map(|result| steps::remedy(&job, result));
            self.out.steps(undo.into_iter().chain(resume))?;
        }
        Ok(true)
    }
}

/// The text, or stdin's if it is `-`.
fn or_stdin(text: String) -> Result<String> {
    if text != "-" {
        return Ok(text);
    }
    if io::stdin().is_terminal() {
        Terminal::stderr().line(DIM, "Type the text, and end it with Ctrl-D.")?;
    }
    let mut input = io::stdin().take(MAX_INPUT_BYTES);
    let text = io::read_to_string(&mut input);
    ensure!(input.limit() > 0, "The text on stdin is too long. Put it in a file and name that.");
    text.context("Cannot read the text on stdin")
}

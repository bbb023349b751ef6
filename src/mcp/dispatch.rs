//! From a tool call to the service, and back to JSON.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::Value;

use super::arguments::Arguments;
use crate::service::{
    Move, Observer, ResumeRequest, ReviewRequest, Service, TaskOptions, Text, Wait, to_json,
};

/// One call of a tool.
pub(super) struct Call<'a> {
    pub(super) service: &'a Service,
    /// The longest that the calling client lets a call last.
    pub(super) max_wait: Duration,
    pub(super) observer: Observer<'a>,
}

impl<'a> Call<'a> {
    /// Runs a tool, and returns the text of its result or of its refusal.
    pub(super) fn run(self, tool: &str, arguments: Arguments) -> Result<String, String> {
        let reply = match tool {
            "reasonix_start_task" => self.start(&arguments),
            "reasonix_get_status" => self.status(&arguments),
            "reasonix_get_result" => self.result(&arguments),
            "reasonix_cancel_task" => self.cancel(&arguments),
            "reasonix_resume_task" => self.resume(&arguments),
            "reasonix_review_changes" => self.review(&arguments),
            "reasonix_changes" => self.changes(&arguments),
            _ => Err(anyhow!("Unknown tool {tool:?}.")),
        };
        let warnings = arguments.unknown();
        // A misspelt name is often the very cause of a refusal.
        let refusal = |cause| [&[format!("{cause:#}")], &warnings[..]].concat().join(" ");
        reply.and_then(|reply| to_json(&reply, warnings.clone())).map_err(refusal)
    }

    fn wait(self, seconds: f64) -> Wait<'a> {
        let asked = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Wait { limit: asked.min(self.max_wait), observer: self.observer }
    }

    fn start(self, arguments: &Arguments) -> Result<Value> {
        let prompt = arguments.required_text("prompt")?;
        let options = TaskOptions {
            model: arguments.tier("model")?,
            cwd: arguments.text("cwd")?,
            verify: arguments.text("verify")?,
            read_only: arguments.flag("read_only")?.unwrap_or(false),
            write: arguments.texts("write")?,
            files: arguments.texts("files")?,
            isolate: arguments.flag("isolate")?.unwrap_or(false),
            network: arguments.flag("network")?.unwrap_or(false),
            max_cost: arguments.number("max_cost")?,
        };
        let (service, wait) = (self.service, arguments.number("wait")?);
        value(service.start(prompt, options, wait.map(|seconds| self.wait(seconds)))?)
    }

    fn status(self, arguments: &Arguments) -> Result<Value> {
        match arguments.text("job_id")? {
            Some(id) => value(self.service.status(&self.service.find(&id)?)),
            None => value(self.service.latest(10, false)),
        }
    }

    fn result(self, arguments: &Arguments) -> Result<Value> {
        let texts = [("diff", Text::Diff), ("output", Text::Output), ("log", Text::Log)];
        let id = arguments.required_text("job_id")?;
        let show = arguments.choice("show", &texts)?;
        let offset = arguments.number("offset")?.unwrap_or(0.0) as usize;
        let (service, wait) = (self.service, arguments.number("wait")?);
        let (job, wait) = (service.find(&id)?, wait.map(|seconds| self.wait(seconds)));
        match show {
            Some(text) => value(service.page(job, text, offset, wait)?),
            None => value(service.result(job, wait)?),
        }
    }

    fn cancel(self, arguments: &Arguments) -> Result<Value> {
        value(self.service.cancel(self.service.find(&arguments.required_text("job_id")?)?)?)
    }

    fn resume(self, arguments: &Arguments) -> Result<Value> {
        let id = arguments.required_text("job_id")?;
        let request = ResumeRequest {
            instruction: arguments.text("instruction")?,
            model: arguments.tier("model")?,
            verify: arguments.text("verify")?,
            network: arguments.flag("network")?,
            max_cost: arguments.number("max_cost")?,
        };
        let (service, wait) = (self.service, arguments.number("wait")?);
        value(service.resume(
            service.find(&id)?,
            request,
            wait.map(|seconds| self.wait(seconds)),
        )?)
    }

    fn review(self, arguments: &Arguments) -> Result<Value> {
        let request = ReviewRequest {
            focus: arguments.text("focus")?,
            cwd: arguments.text("cwd")?,
            base: arguments.text("base")?,
            job_id: arguments.text("job_id")?,
        };
        let (service, seconds) = (self.service, arguments.number("wait")?);
        value(service.review(&request, self.wait(seconds.unwrap_or(f64::MAX)))?)
    }

    fn changes(self, arguments: &Arguments) -> Result<Value> {
        let id = arguments.required_text("job_id")?;
        let action = arguments.choice("action", &[("undo", Move::Undo), ("apply", Move::Apply)])?;
        let action = action.context("action is required. Pass undo or apply.")?;
        let service = self.service;
        value(service.move_changes(&service.find(&id)?, action, self.wait(f64::MAX))?)
    }
}

fn value(reply: impl Serialize) -> Result<Value> {
    Ok(serde_json::to_value(reply)?)
}

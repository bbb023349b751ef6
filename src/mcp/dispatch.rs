//! From a tool call to the service, and back to JSON.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::{Map, Value};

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
    /// Runs a tool, and returns the text of its result.
    pub(super) fn run(self, tool: &str, arguments: Map<String, Value>) -> Result<String> {
        let mut arguments = Arguments::new(arguments);
        let reply = match tool {
            "reasonix_start_task" => self.start(&mut arguments),
            "reasonix_get_status" => self.status(&mut arguments),
            "reasonix_get_result" => self.result(&mut arguments),
            "reasonix_cancel_task" => self.cancel(&mut arguments),
            "reasonix_resume_task" => self.resume(&mut arguments),
            "reasonix_review_changes" => self.review(&mut arguments),
            "reasonix_changes" => self.changes(&mut arguments),
            _ => bail!("Unknown tool {tool:?}."),
        };
        to_json(&reply?, arguments.unknown())
    }

    fn wait(self, seconds: f64) -> Wait<'a> {
        let asked = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Wait { limit: asked.min(self.max_wait), observer: self.observer }
    }

    fn start(self, arguments: &mut Arguments) -> Result<Value> {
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

    fn status(self, arguments: &mut Arguments) -> Result<Value> {
        match arguments.text("job_id")? {
            Some(id) => value(self.service.status(&self.service.find(&id)?)),
            None => value(self.service.latest(10, false)),
        }
    }

    fn result(self, arguments: &mut Arguments) -> Result<Value> {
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

    fn cancel(self, arguments: &mut Arguments) -> Result<Value> {
        value(self.service.cancel(self.service.find(&arguments.required_text("job_id")?)?)?)
    }

    fn resume(self, arguments: &mut Arguments) -> Result<Value> {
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

    fn review(self, arguments: &mut Arguments) -> Result<Value> {
        let request = ReviewRequest {
            focus: arguments.text("focus")?,
            cwd: arguments.text("cwd")?,
            base: arguments.text("base")?,
            job_id: arguments.text("job_id")?,
        };
        let (service, seconds) = (self.service, arguments.number("wait")?);
        value(service.review(&request, self.wait(seconds.unwrap_or(f64::MAX)))?)
    }

    fn changes(self, arguments: &mut Arguments) -> Result<Value> {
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

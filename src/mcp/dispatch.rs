//! From a tool call to the service, and back to JSON.

use std::time::Duration;

use anyhow::{Result, bail};
use reasonix_api::{Arguments, LongText, Move, to_json};
use reasonix_service::{Service, Wait, WaitObserver};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One call of a tool.
pub(super) struct Call<'a> {
    pub(super) service: &'a Service,
    /// The longest that the calling client lets a call last.
    pub(super) max_wait: Duration,
    pub(super) observer: WaitObserver<'a>,
}

/// The arguments that every tool handles alike: which job, how long to wait, and what to show.
#[derive(Deserialize)]
struct Envelope {
    job_id: Option<String>,
    wait: Option<f64>,
    show: Option<LongText>,
    #[serde(default)]
    offset: usize,
    action: Option<Move>,
}

impl Call<'_> {
    /// Runs a tool, and returns the text of its result or of its refusal.
    pub(super) fn run(self, tool: &str, arguments: Arguments) -> Result<String, String> {
        // A misspelt `paths` must not undo the whole job.
        if let ("reasonix_changes", [name, ..]) = (tool, &arguments.unknown()[..]) {
            return Err(format!(
                "Unknown argument {name}, so nothing was written. The arguments are job_id, action, paths and message."
            ));
        }
        let warnings = arguments.warnings();
        // A misspelt name is often the very cause of a refusal.
        let refusal = |cause| [&[format!("{cause:#}")], &warnings[..]].concat().join(" ");
        let reply = self.dispatch(tool, &arguments);
        reply.and_then(|reply| to_json(&reply, warnings.clone())).map_err(refusal)
    }

    fn dispatch(self, tool: &str, arguments: &Arguments) -> Result<Value> {
        let Self { service, max_wait, observer } = self;
        let Envelope { job_id, wait: seconds, show, offset, action } = arguments.read()?;
        let job = || service.find(job_id.as_deref().unwrap_or_default());
        let asked = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = Wait { limit: asked.unwrap_or(Duration::MAX).min(max_wait), observer };
        let if_asked = |wait| seconds.map(|_| wait);
        match (tool, show, action) {
            ("reasonix_start_task", ..) => json(service.start(arguments.read()?, if_asked(wait))?),
            ("reasonix_start_batch", ..) => {
                json(service.start_batch(arguments.read()?, if_asked(wait))?)
            }
            ("reasonix_get_status", ..) if job_id.is_none() => json(service.latest(10, false)),
            ("reasonix_get_status", ..) => json(service.status(&job()?)),
            ("reasonix_get_result", Some(text), _) => {
                json(service.page(job()?, text, offset, if_asked(wait))?)
            }
            ("reasonix_get_result", None, _) => json(service.result(job()?, if_asked(wait))?),
            ("reasonix_cancel_task", ..) => json(service.cancel(job()?)?),
            ("reasonix_resume_task", ..) => {
                json(service.resume(job()?, arguments.read()?, if_asked(wait))?)
            }
            ("reasonix_review_changes", ..) => json(service.review(&arguments.read()?, wait)?),
            ("reasonix_changes", _, Some(way)) => {
                json(service.move_changes(&job()?, way, &arguments.read()?, wait)?)
            }
            _ => bail!("Unknown tool {tool:?}."),
        }
    }
}

fn json(reply: impl Serialize) -> Result<Value> {
    Ok(serde_json::to_value(reply)?)
}

//! One request to the model, with its retries and its bill.

use std::cell::OnceCell;

use reasonix_control::{Rung, Stop};
use reasonix_jobs::{AboutProvider, Event};
use reasonix_llm::{Bill, Client, Error, Message, Notice, Reply, Request, ToolSpec};

use crate::process::job::Job;

/// What came of a request that didn't end the job.
pub(super) enum Answer {
    /// `input_tokens` is what the provider counted for the request.
    Reply { reply: Reply, input_tokens: Option<u64> },
    /// The conversation is too long. `error` ends the job if it cannot be made shorter.
    Overflow { limit: Option<u64>, error: Stop },
}

/// A job's way to its models.
pub(super) struct Provider<'a> {
    job: &'a Job,
    client: Client,
}

impl<'a> Provider<'a> {
    pub(super) fn of(job: &'a Job) -> Result<Self, Stop> {
        Ok(Self { job, client: job.settings.client()? })
    }

    pub(super) fn ask(
        &mut self,
        rung: Rung,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<Answer, Stop> {
        let (job, tier) = (self.job, rung.tier);
        let (model, effort) = (job.settings.model(tier), job.settings.effort_of(rung));
        job.emit(Event::Asking { tier, effort })?;
        let request =
            Request { model: &model.id, effort, max_tokens: model.max_tokens, messages, tools };
        let (halted, mut input_tokens) = (OnceCell::new(), None);
        let must_stop = || halted.get().is_some() || job.must_stop();
        let reply = self.client.complete(&request, &must_stop, &mut |notice| {
            let noted = match notice {
                Notice::Billed(bill) => {
                    input_tokens = Some(bill.input);
                    charge(job, bill)
                }
                Notice::Unmetered => job.warn(AboutProvider::Unmetered),
                // A retry is a request too, and the failed attempt may have been billed.
                Notice::Retrying { cause, .. } => {
                    job.emit(Event::Retrying { cause }).and_then(|()| job.ensure_budget())
                }
            };
            if let Err(stop) = noted {
                halted.get_or_init(|| stop);
            }
        });
        halted.into_inner().map_or(Ok(()), Err)?;
        match reply {
            Ok(reply) => Ok(Answer::Reply { reply, input_tokens }),
            Err(overflow @ Error::ContextOverflow { limit }) => {
                Ok(Answer::Overflow { limit, error: overflow.into() })
            }
            Err(error) => {
                job.ensure_running()?;
                Err(Stop::failed(format!("The request to the model failed: {error}.")))
            }
        }
    }
}

/// Records a charge, and says so where it is less than a true one.
fn charge(job: &Job, bill: Bill) -> Result<(), Stop> {
    let unpriced =
        bill.cost_usd.is_none().then(|| AboutProvider::Unpriced { model: bill.model.clone() });
    let estimated = bill.estimated.then_some(AboutProvider::Estimated);
    job.emit(Event::Billed(bill))?;
    unpriced.into_iter().chain(estimated).try_for_each(|caveat| job.warn(caveat))
}

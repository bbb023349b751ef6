//! One request to the model, with its retries and its bill.

use std::cell::OnceCell;

use reasonix_control::{Rung, Stop};
use reasonix_jobs::{AboutProvider, Cause, Event, Record, Tier};
use reasonix_llm::{
    Bill, Client, Error, Message, ModelReply, ModelRequest, RequestNotice, ToolSpec,
};

use crate::process::job::Job;

/// What came of a request that didn't end the job.
pub(super) enum RequestResult {
    /// `input_tokens` is what the provider counted for the request.
    Reply { reply: ModelReply, input_tokens: Option<u64> },
    /// The conversation is too long. `error` ends the job if it cannot be made shorter.
    Overflow { limit: Option<u64>, error: Stop },
}

/// A job's way to its models.
pub(super) struct ModelClient<'a> {
    job: &'a Job,
    /// For the tier that was last asked.
    client: (Tier, Client),
}

impl<'a> ModelClient<'a> {
    pub(super) fn of(job: &'a Job) -> Result<Self, Stop> {
        let tier = job.spec.tier;
        Ok(Self { job, client: (tier, job.settings.client(tier)) })
    }

    pub(super) fn ask(
        &mut self,
        rung: Rung,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<RequestResult, Stop> {
        let (job, tier, effort) = (self.job, rung.tier, self.job.settings.effort_of(rung));
        if self.client.0 != tier {
            self.client = (tier, job.settings.client(tier));
        }
        if !self.client.1.is_known_to_work() && has_answered_before(job, tier)? {
            self.client.1.assume_it_works();
        }
        job.emit(Event::Asking { tier, effort })?;
        let (halted, mut seen) = (OnceCell::new(), RequestState::default());
        let must_stop = || halted.get().is_some() || job.must_stop();
        let request = ModelRequest { effort, messages, tools };
        let reply = self.client.1.complete(&request, &must_stop, &mut |notice| {
            if let Err(stop) = seen.note(job, tier, notice) {
                halted.get_or_init(|| stop);
            }
        });
        halted.into_inner().map_or(Ok(()), Err)?;
        match reply {
            Ok(reply) => Ok(RequestResult::Reply { reply, input_tokens: seen.input_tokens }),
            Err(overflow @ Error::ContextOverflow { limit }) => {
                Ok(RequestResult::Overflow { limit, error: overflow.into() })
            }
            Err(overflow @ Error::OverRateLimit { limit, .. }) => {
                Ok(RequestResult::Overflow { limit: Some(limit), error: overflow.into() })
            }
            Err(error) => {
                if let (Error::Stopped, Some(cause)) = (&error, seen.waiting_for) {
                    job.warn(AboutProvider::EndedWaiting { cause })?;
                }
                job.ensure_running()?;
                let stop = Stop::failed(format!("The request to the model failed: {error}."));
                Err(stop.with_cause(Cause::of_request(&error)))
            }
        }
    }
}

/// What the client has told of one request.
#[derive(Default)]
struct RequestState {
    input_tokens: Option<u64>,
    /// Why the provider is keeping the request waiting.
    waiting_for: Option<String>,
}

impl RequestState {
    fn note(&mut self, job: &Job, tier: Tier, notice: RequestNotice) -> Result<(), Stop> {
        match notice {
            RequestNotice::Billed(bill) => {
                self.input_tokens = (!bill.estimated).then_some(bill.input);
                charge(job, tier, bill)
            }
            // A retry is a request too, and the failed attempt may have been billed.
            RequestNotice::Retrying { cause, .. } => {
                self.waiting_for = None;
                job.emit(Event::Retrying { cause })?;
                job.ensure_budget()
            }
            RequestNotice::Waiting { cause, .. } => {
                self.wait(job, cause)?;
                job.ensure_budget()
            }
            RequestNotice::Queued => self.wait(job, "it has queued the request".into()),
            RequestNotice::Begun if self.waiting_for.take().is_some() => job.act("Thinking".into()),
            RequestNotice::Begun => Ok(()),
            RequestNotice::ReasoningOff => {
                job.warn(AboutProvider::ReasoningOff { model: job.settings.model(tier).id.clone() })
            }
        }
    }

    fn wait(&mut self, job: &Job, cause: String) -> Result<(), Stop> {
        if self.waiting_for.as_ref() != Some(&cause) {
            job.act(format!("Waiting for the provider: {cause}"))?;
        }
        self.waiting_for = Some(cause);
        Ok(())
    }
}

/// Whether the tier's server has answered this job, or another job with the same root.
fn has_answered_before(job: &Job, tier: Tier) -> Result<bool, Stop> {
    let server = |tier| &job.settings.model(tier).endpoint;
    let was_answered =
        |it: &Record| it.usage.requests > 0 && server(it.tier).is_same_server(server(tier));
    Ok(job.family()?.iter().any(was_answered))
}

/// Records a charge, and says so where it is not the provider's own figure.
fn charge(job: &Job, tier: Tier, mut bill: Bill) -> Result<(), Stop> {
    // A local model is most likely free, so the default cap, which nobody asked for, spares it.
    let is_cap_chosen = job.spec.is_cap_chosen || job.settings.is_cap_chosen;
    if job.settings.model(tier).endpoint.is_nearby() && !is_cap_chosen {
        bill.stand_in = None;
    }
    let model = bill.model_id().to_owned();
    let unpriced = bill.cost_usd.is_none().then_some(match bill.stand_in {
        Some(price) => AboutProvider::StandInPrice { model, price },
        None => AboutProvider::Unpriced { model },
    });
    let estimated = bill.estimated.then_some(AboutProvider::Estimated);
    job.emit(Event::Billed(bill))?;
    unpriced.into_iter().chain(estimated).try_for_each(|caveat| job.warn(caveat))
}

//! The loop: ask the model, run its calls, and go on until it answers.

use reasonix_base::Redactor;
use reasonix_jobs::{Event, Halt, Mode, Rebuild};
use reasonix_llm::{
    Call, Client, Error, Message, Notice, Reply, ReplyKind, Request, ToolSpec, Unusable,
};
use reasonix_tools::{Seen, ToolSet};

use crate::compact::{Gauge, HEAD};
use crate::dispatch::Dispatcher;
use crate::job::Job;
use crate::repetition::{Repetition, Response};
use crate::site::Site;
use crate::stop::Stop;
use crate::{Rung, billing, brief};

/// How often in a row the model is asked again after a useless reply, or after an overflow.
const MOST_RETRIES: u32 = 3;

/// What a job takes over from the one that it resumes.
#[derive(Default)]
pub(crate) struct Inheritance {
    pub(crate) messages: Vec<Message>,
    pub(crate) seen: Seen,
}

/// A job's dialogue with its model. It only grows, until it is compacted or started afresh.
pub(crate) struct Conversation<'a> {
    job: &'a Job,
    site: &'a Site,
    dispatcher: Dispatcher<'a>,
    client: Client,
    tools: Vec<ToolSpec>,
    messages: Vec<Message>,
    rung: Rung,
    turns: u32,
    gauge: Gauge,
    /// Whether the first message may hold the host's `files`.
    has_preloads: bool,
    /// The end of the first message.
    assignment: String,
}

impl<'a> Conversation<'a> {
    /// Begins with `assignment`, unless an inherited conversation has begun already.
    pub(crate) fn open(
        dispatcher: Dispatcher<'a>,
        inheritance: Inheritance,
        assignment: &str,
    ) -> Result<Self, Stop> {
        let Dispatcher { job, site, .. } = dispatcher;
        let tools = tools(job.spec.mode);
        let mut conversation = Self {
            client: job.settings.client()?,
            gauge: Gauge::new(job.settings.context_of(job.spec.tier), &tools),
            rung: Rung { tier: job.spec.tier, effort: job.spec.effort },
            messages: inheritance.messages,
            turns: 0,
            assignment: assignment.into(),
            has_preloads: !job.spec.files.is_empty(),
            job,
            site,
            dispatcher,
            tools,
        };
        site.toolbox.restore(inheritance.seen);
        if !matches!(conversation.messages.first(), Some(Message::System { .. })) {
            conversation.begin(Rebuild::Opened, &job.spec.files)?;
        }
        Ok(conversation)
    }

    /// Works until the model gives an answer and no instruction is waiting.
    pub(crate) fn until_answer(&mut self) -> Result<String, Stop> {
        let mut repetition = Repetition::default();
        let mut useless_replies = 0;
        loop {
            if self.read_inbox()? {
                // The host may have asked for just what the model did before.
                repetition = Repetition::default();
            }
            let reply = self.ask()?;
            if let Some(message) = reply.message {
                self.push(redacted(message, &self.job.redactor))?;
            }
            match reply.kind {
                ReplyKind::Calls(calls) => {
                    let runs_nothing = reply.is_cut_off && calls.len() == 1;
                    useless_replies = if runs_nothing { useless_replies + 1 } else { 0 };
                    self.run(&calls, &mut repetition)?;
                    if useless_replies > MOST_RETRIES {
                        return Err(gave_up(Unusable::CutOff));
                    }
                }
                ReplyKind::Answer(_) if self.job.inbox.has_mail() => {}
                ReplyKind::Answer(answer) => return Ok(answer),
                ReplyKind::Unusable(why) if useless_replies < MOST_RETRIES => {
                    useless_replies += 1;
                    self.tell(brief::nudge(why))?;
                }
                ReplyKind::Unusable(why) => return Err(gave_up(why)),
            }
        }
    }

    /// Adds a word of ours.
    pub(crate) fn tell(&mut self, text: &str) -> Result<(), Stop> {
        self.push(brief::notice(text))
    }

    /// Starts afresh on another rung, which would have lost the cache anyway.
    pub(crate) fn restart(&mut self, rung: Rung, assignment: &str) -> Result<(), Stop> {
        (self.rung, self.assignment) = (rung, assignment.into());
        self.gauge = Gauge::new(self.job.settings.context_of(rung.tier), &self.tools);
        self.messages = self.messages.iter().filter_map(brief::lasting).collect();
        self.site.toolbox.forget_context();
        let files = if self.has_preloads { &self.job.spec.files[..] } else { &[] };
        self.begin(Rebuild::Escalated, files)
    }

    fn begin(&mut self, why: Rebuild, files: &[String]) -> Result<(), Stop> {
        let opening = brief::opening(self.job, self.site, files, &self.assignment)?;
        self.messages.splice(0..0, [brief::system(self.job.spec.mode), opening]);
        self.job.emit(Event::Rebuilt { why, messages: self.messages.clone() })?;
        self.dispatcher.note_seen()
    }

    fn push(&mut self, message: Message) -> Result<(), Stop> {
        self.job.emit(Event::Message(message.clone()))?;
        self.messages.push(message);
        Ok(())
    }

    /// Returns whether an instruction was waiting.
    fn read_inbox(&mut self) -> Result<bool, Stop> {
        let before = self.messages.len();
        self.job.inbox.drain(|text| {
            let message = brief::instruction(text);
            self.job.writer.emit(&Event::Message(message.clone()))?;
            self.messages.push(message);
            Ok(())
        })?;
        Ok(self.messages.len() > before)
    }

    fn run(&mut self, calls: &[Call], repetition: &mut Repetition) -> Result<(), Stop> {
        let dispatcher = self.dispatcher;
        dispatcher.run(calls, &mut |call, result| {
            repetition.observe(call, &result);
            self.push(Message::tool(&call.id, result.unwrap_or_else(|failure| failure)))
        })?;
        let cwd = self.job.spec.subdirectory();
        match repetition.end_turn(|| self.site.tracker.net().and_then(|net| net.diff(cwd)).ok()) {
            Response::GoOn => Ok(()),
            Response::Nudge => self.tell(brief::REPEATING),
            Response::Stop => Err(Stop::new(
                Halt::Loop,
                "The model kept repeating the same calls. Resume it with a more specific instruction.",
            )),
        }
    }

    /// One turn, with the conversation compacted first if it must be.
    fn ask(&mut self) -> Result<Reply, Stop> {
        let most = self.job.settings.max_turns;
        if self.turns == most {
            let error =
                format!("The job used all {most} turns. Resume it, or raise max_tool_iterations.");
            return Err(Stop::new(Halt::MaxIterations, error));
        }
        self.turns += 1;
        if self.gauge.is_nearly_full(&self.messages) {
            self.compact()?;
        }
        let mut overflows = 0;
        loop {
            self.job.ensure_running()?;
            self.job.ensure_budget()?;
            match self.request()? {
                Ok(reply) => return Ok(reply),
                Err(overflow @ Error::ContextOverflow { limit }) if overflows < MOST_RETRIES => {
                    overflows += 1;
                    self.gauge.learn_limit(limit);
                    // The files were the host's choice, so they go only if old turns aren't enough.
                    let compacted = self.compact()?;
                    let unloaded = (!compacted || overflows > 1) && self.drop_preloads()?;
                    if !compacted && !unloaded {
                        return Err(overflow.into());
                    }
                }
                Err(error) => {
                    self.job.ensure_running()?;
                    return Err(Stop::failed(format!("The request to the model failed: {error}.")));
                }
            }
        }
    }

    /// The outer error is ours, and the inner one the provider's.
    fn request(&mut self) -> Result<Result<Reply, Error>, Stop> {
        let (job, tier) = (self.job, self.rung.tier);
        let (model, effort) = (job.settings.model(tier), job.settings.effort_of(self.rung));
        job.emit(Event::Asking { tier, effort })?;
        let (messages, tools) = (&self.messages, &self.tools);
        let request =
            Request { model: &model.id, effort, max_tokens: model.max_tokens, messages, tools };
        let halted = std::cell::OnceCell::new();
        let must_stop = || halted.get().is_some() || job.must_stop();
        let reply = self.client.complete(&request, &must_stop, &mut |notice| {
            let noted = match notice {
                Notice::Billed(bill) => {
                    self.gauge.calibrate(messages, bill.input);
                    job.bill(bill)
                }
                Notice::Unmetered => job.warn(billing::UNMETERED.into()),
                // A retry is a request too, and the failed attempt may have been billed.
                Notice::Retrying { cause, .. } => {
                    job.emit(Event::Retrying { cause }).and_then(|()| job.ensure_budget())
                }
            };
            if let Err(stop) = noted {
                halted.get_or_init(|| stop);
            }
        });
        halted.into_inner().map_or(Ok(reply), Err)
    }

    /// Writes the first message again, without `files`. Returns false if it had none.
    fn drop_preloads(&mut self) -> Result<bool, Stop> {
        if !std::mem::take(&mut self.has_preloads) {
            return Ok(false);
        }
        self.job
            .warn("files: they did not fit the model's context, so it reads them itself.".into())?;
        self.messages.drain(..HEAD);
        self.site.toolbox.forget_context();
        self.begin(Rebuild::Compacted, &[]).map(|()| true)
    }

    /// Returns false if there was nothing to drop.
    fn compact(&mut self) -> Result<bool, Stop> {
        let touched = self.job.writer.record().progress.touched_files;
        let Some(messages) = self.gauge.compact(&self.messages, &touched) else { return Ok(false) };
        self.job.emit(Event::Rebuilt { why: Rebuild::Compacted, messages: messages.clone() })?;
        self.messages = messages;
        self.site.toolbox.forget_context();
        Ok(true)
    }
}

/// A model may spell out a key that it has pieced together, in any field of its message.
fn redacted(message: Message, redactor: &Redactor) -> Message {
    let json = serde_json::to_string(&message).ok();
    let leaked = json.filter(|json| redactor.finds(json.as_bytes()));
    leaked.and_then(|json| serde_json::from_str(&redactor.apply(json)).ok()).unwrap_or(message)
}

fn tools(mode: Mode) -> Vec<ToolSpec> {
    let set = if mode == Mode::Review { ToolSet::Review } else { ToolSet::Task };
    let spec = |tool: reasonix_tools::Definition| ToolSpec {
        name: tool.name.into(),
        description: tool.description.into(),
        parameters: tool.parameters,
    };
    reasonix_tools::definitions(set).into_iter().map(spec).collect()
}

fn gave_up(why: Unusable) -> Stop {
    Stop::failed(match why {
        Unusable::Empty => "The model's replies were empty. Resume the job to ask again.",
        Unusable::CutOff => {
            "The model's replies were cut off at the output limit. Raise max_tokens and resume the job."
        }
        Unusable::BrokenCall => {
            "The model's tool calls arrived as broken text. Check that the endpoint supports tool calls."
        }
        Unusable::OnlyAnnounced => {
            "The model kept announcing actions without taking them. Resume the job to ask again."
        }
    })
}

//! The loop: ask the model, run its calls, and go on until it answers.

pub(crate) mod answer;
mod compact;
pub(crate) mod delegate;
pub(crate) mod dispatch;
pub(crate) mod head_start;
mod history;
mod opening;
pub(crate) mod prompts;
mod repetition;
mod request;
mod secrets;

use std::sync::mpsc::Receiver;

use reasonix_control::{Rung, Stop};
use reasonix_jobs::{AboutWorker, Event, Halt, Rebuild};
use reasonix_llm::{Message, ModelReply, ParsedCall, ReplyKind, ToolSpec, Unusable};

use self::compact::{Gauge, HEAD};
use self::dispatch::Dispatcher;
use self::head_start::HeadStart;
use self::repetition::{Repetition, Response};
use self::request::{ModelClient, RequestResult};
use crate::check::Verifier;
use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;

/// How often in a row the model is asked again after a useless reply, or after an overflow.
const MAX_RETRIES: u32 = 3;

/// A job's dialogue with its model. It only grows, until it is compacted or started afresh.
pub(crate) struct Conversation<'a> {
    job: &'a Job,
    worktree: &'a Worktree,
    dispatcher: Dispatcher<'a>,
    provider: ModelClient<'a>,
    /// The answer to a request that was sent ahead.
    pending: Option<Receiver<Result<RequestResult, Stop>>>,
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
        let Dispatcher { job, worktree, .. } = dispatcher;
        let tools = opening::tools(job, job.spec.tier);
        let mut conversation = Self {
            provider: ModelClient::of(job)?,
            gauge: Gauge::new(job.settings.context_of(job.spec.tier), &tools),
            rung: Rung { tier: job.spec.tier, effort: job.spec.effort },
            messages: secrets::inherited(inheritance.messages, job)?,
            pending: None,
            turns: 0,
            assignment: assignment.into(),
            has_preloads: !job.spec.files.is_empty(),
            job,
            worktree,
            dispatcher,
            tools,
        };
        let goes_on = matches!(conversation.messages.first(), Some(Message::System { .. }));
        if let Some(HeadStart { messages, source, answer }) = inheritance.head_start {
            (conversation.messages, conversation.pending) = (messages, Some(answer));
            worktree.toolbox.continue_from(source);
            dispatcher.note_seen()?;
        } else if goes_on {
            conversation.go_on()?;
        } else {
            conversation.begin(Rebuild::Opened, &job.spec.files)?;
        }
        worktree.toolbox.restore(inheritance.seen, history::first_command(job)?);
        if goes_on {
            conversation.tell_of_others_changes()?;
        }
        job.redactor.warm_up();
        Ok(conversation)
    }

    /// Works until the model gives an answer and no instruction is waiting.
    pub(crate) fn until_answer(&mut self) -> Result<String, Stop> {
        let mut repetition = Repetition::default();
        let mut useless_replies = 0;
        loop {
            if self.pending.is_none() && self.read_inbox()? {
                // The host may have asked for just what the model did before.
                repetition = Repetition::default();
            }
            let reply = self.ask()?;
            if let Some(message) = reply.message {
                self.push(message)?;
            }
            match reply.kind {
                ReplyKind::Calls(calls) => {
                    let runs_nothing = reply.is_cut_off && calls.len() == 1;
                    useless_replies = if runs_nothing { useless_replies + 1 } else { 0 };
                    self.run(&calls, &mut repetition)?;
                    if useless_replies > MAX_RETRIES {
                        return Err(gave_up(Unusable::CutOff));
                    }
                }
                ReplyKind::Answer(_) if self.job.inbox.has_mail() => {}
                ReplyKind::Answer(answer) => return Ok(answer),
                ReplyKind::Unusable(why) if useless_replies < MAX_RETRIES => {
                    useless_replies += 1;
                    self.tell(prompts::nudge(why))?;
                }
                ReplyKind::Unusable(why) => return Err(gave_up(why)),
            }
        }
    }

    /// Adds a message from us to the model.
    pub(crate) fn tell(&mut self, text: &str) -> Result<(), Stop> {
        // A check may have run since the last call.
        self.job.redactor.refresh();
        self.push(prompts::notice(text))
    }

    /// Starts afresh on another rung, which would have lost the cache anyway.
    pub(crate) fn restart(&mut self, rung: Rung, assignment: &str) -> Result<(), Stop> {
        (self.rung, self.assignment) = (rung, assignment.into());
        self.tools = opening::tools(self.job, rung.tier);
        self.gauge = Gauge::new(self.job.settings.context_of(rung.tier), &self.tools);
        self.messages = self.messages.iter().filter_map(prompts::lasting).collect();
        // The tree may have been put back, and the new rung has seen nothing of it.
        self.worktree.toolbox.forget_files();
        let files = if self.has_preloads { &self.job.spec.files[..] } else { &[] };
        self.begin(Rebuild::Escalated, files)
    }

    /// Takes up an inherited conversation, which may have begun under another toolset.
    fn go_on(&mut self) -> Result<(), Stop> {
        self.note_context();
        if opening::suits(&self.messages[0], self.job, self.rung.tier) {
            return Ok(());
        }
        self.messages[0] = opening::system(self.job, self.rung.tier);
        self.job.emit(Event::Rebuilt { why: Rebuild::Resumed, messages: self.messages.clone() })
    }

    /// Names the files that are no longer as the inherited conversation shows them. The notice goes
    /// before the last message, so that the host's instruction stays the last word.
    fn tell_of_others_changes(&mut self) -> Result<(), Stop> {
        let own = history::touched_before(self.job)?;
        let Some(text) = self.worktree.toolbox.changes_by_others(&own) else { return Ok(()) };
        let notice = secrets::redacted(prompts::notice(&text), &self.job.redactor);
        self.messages.insert(self.messages.len() - 1, notice);
        self.job.emit(Event::Rebuilt { why: Rebuild::Resumed, messages: self.messages.clone() })
    }

    /// Tells the tools what the model has before it, after any change but an added message.
    fn note_context(&self) {
        self.worktree.toolbox.reset_context(history::texts(&self.messages));
    }

    fn begin(&mut self, why: Rebuild, files: &[String]) -> Result<(), Stop> {
        self.note_context();
        let (job, tier, toolbox) = (self.job, self.rung.tier, &self.worktree.toolbox);
        let first = opening::first_message(job, tier, toolbox, files, &self.assignment)?;
        self.messages.splice(0..0, [opening::system(job, tier), first]);
        self.job.emit(Event::Rebuilt { why, messages: self.messages.clone() })?;
        self.dispatcher.note_seen()
    }

    fn push(&mut self, message: Message) -> Result<(), Stop> {
        let message = secrets::redacted(message, &self.job.redactor);
        self.job.emit(Event::Message(message.clone()))?;
        self.messages.push(message);
        Ok(())
    }

    /// Returns whether an instruction was waiting.
    fn read_inbox(&mut self) -> Result<bool, Stop> {
        let before = self.messages.len();
        self.job.inbox.drain(|text| {
            let message = secrets::redacted(reasonix_jobs::instruction(text), &self.job.redactor);
            self.job.writer.emit(&Event::Message(message.clone()))?;
            self.messages.push(message);
            Ok(())
        })?;
        Ok(self.messages.len() > before)
    }

    fn run(&mut self, calls: &[ParsedCall], repetition: &mut Repetition) -> Result<(), Stop> {
        let dispatcher = self.dispatcher;
        let mut unanswered = calls.len();
        dispatcher.run(calls, &mut |call, result| {
            repetition.observe(call, &result);
            let mut text = result.unwrap_or_else(|failure| failure);
            unanswered -= 1;
            // The baseline is appended to the last tool result, as some providers drop the model's
            // reasoning at a user message.
            if unanswered == 0
                && let Some(news) = dispatcher.verifier.and_then(Verifier::take_news)
            {
                dispatcher.job.redactor.refresh();
                text += &format!("\n\n{news}");
            }
            self.push(Message::tool(&call.id, text))
        })?;
        dispatcher.verifier.map(Verifier::ensure_usable).transpose()?;
        match repetition.end_turn(|| self.worktree.tracker.fingerprint()) {
            Response::GoOn => Ok(()),
            Response::Nudge => self.tell(prompts::REPEATING),
            Response::Stop => Err(Stop::new(
                Halt::Loop,
                "The model kept repeating the same calls. Resume it with a more specific instruction.",
            )),
        }
    }

    /// One turn, with the conversation compacted first if it must be.
    fn ask(&mut self) -> Result<ModelReply, Stop> {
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
            match self.request()? {
                RequestResult::Reply { reply, input_tokens } => {
                    if let Some(counted) = input_tokens {
                        self.gauge.calibrate(&self.messages, counted);
                    }
                    return Ok(reply);
                }
                RequestResult::Overflow { error, .. } if overflows == MAX_RETRIES => {
                    return Err(error);
                }
                RequestResult::Overflow { limit, error } => {
                    overflows += 1;
                    self.gauge.learn_limit(limit);
                    // The files were the host's choice, so they go only if old turns aren't enough.
                    let compacted = self.compact()?;
                    let unloaded = (!compacted || overflows > 1) && self.drop_preloads()?;
                    if !compacted && !unloaded {
                        return Err(error);
                    }
                }
            }
        }
    }

    fn request(&mut self) -> Result<RequestResult, Stop> {
        if let Some(answer) = self.pending.take().and_then(|pending| pending.recv().ok()) {
            return answer;
        }
        self.job.ensure_running()?;
        self.job.ensure_budget()?;
        self.provider.ask(self.rung, &self.messages, &self.tools)
    }

    /// Writes the first message again, without `files`. Returns false if it had none.
    fn drop_preloads(&mut self) -> Result<bool, Stop> {
        if !std::mem::take(&mut self.has_preloads) {
            return Ok(false);
        }
        self.job.warn(AboutWorker::PreloadsDropped)?;
        self.messages.drain(..HEAD);
        self.begin(Rebuild::Compacted, &[]).map(|()| true)
    }

    /// Returns false if there was nothing to drop.
    fn compact(&mut self) -> Result<bool, Stop> {
        let touched = self.job.writer.record().progress.touched_files;
        let Some(messages) = self.gauge.compact(&self.messages, &touched) else { return Ok(false) };
        self.job.emit(Event::Rebuilt { why: Rebuild::Compacted, messages: messages.clone() })?;
        self.messages = messages;
        self.note_context();
        Ok(true)
    }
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

//! A task from start to finish: attempt, check, repair, escalate.

use std::thread;

use reasonix_changes::{Checkpoint, Outcome as Merge};
use reasonix_control::{Rung, Stop};
use reasonix_evidence::{Outcome, Proof};
use reasonix_jobs::{AboutCheck, AboutTree, Conclusion, Ending};

use super::review::{Objection, second_opinion};
use crate::check::{Effect, Ladder, Remedy, Report, Verifier, fingerprint, judge, messages};
use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::answer::is_blocked;
use crate::turn::dispatch::Dispatcher;
use crate::turn::{Conversation, prompts};

pub(crate) fn run(
    job: &Job,
    worktree: &Worktree,
    inheritance: Inheritance,
) -> Result<Ending, Stop> {
    let verifier = job.spec.verify.as_deref().map(|command| Verifier::new(job, worktree, command));
    let dispatcher = Dispatcher { job, worktree, verifier: verifier.as_ref() };
    let conversation = Conversation::open(dispatcher, inheritance, &prompts::task(job))?;
    let start = worktree.tracker.checkpoint();
    let mut task = Task {
        job,
        worktree,
        conversation,
        start,
        answers: Vec::new(),
        tried: String::new(),
        report: None,
    };
    let ended = thread::scope(|scope| {
        if let Some(verifier) = &verifier {
            scope.spawn(|| verifier.await_baseline());
        }
        if !job.spec.rights.read_only {
            worktree.warm_up(job);
        }
        let ended = task.work(verifier.as_ref());
        // A job that failed at once must not wait for its baseline.
        job.dismisser()();
        worktree.tracker.close();
        ended
    });
    let output = task.answers.join("\n\n");
    let ending = match ended {
        Ok((conclusion, error)) => Ending::new(conclusion, output, error),
        Err(stop) => stop.into_ending(output),
    };
    // A child shares its tree with its siblings by design, so only a host's job is told of others.
    if job.spec.parent().is_none() && worktree.tracker.others_edited()? {
        job.warn(AboutTree::OthersEdited)?;
    }
    judge(job, worktree, &ending, task.report)?;
    Ok(ending)
}

/// A conclusion, and its cause if it is a failure.
type Ended = (Conclusion, Option<String>);

/// A state of the tree that was checked.
#[derive(Clone)]
struct Attempt {
    checkpoint: Checkpoint,
    fingerprint: String,
    answers: Vec<String>,
    report: Report,
}

impl Attempt {
    fn is_progress(&self) -> bool {
        self.report.verdict.rank().is_progress()
    }

    /// A model that has done nothing so far has no tree worth going back to.
    fn is_better_than(&self, other: &Self) -> bool {
        let is_work = |it: &Self| {
            it.report.effect == Effect::Changed && it.report.verdict.outcome != Outcome::Suspect
        };
        let is_ahead = self.report.verdict.rank() > other.report.verdict.rank();
        is_work(self) && other.report.effect != Effect::Reverted && (is_ahead || !is_work(other))
    }
}

struct Task<'a> {
    job: &'a Job,
    worktree: &'a Worktree,
    conversation: Conversation<'a>,
    /// The tree as the job found it.
    start: Checkpoint,
    /// The diff of the last attempt that a rung was told of.
    tried: String,
    /// The model's report, and what it added after each repair.
    answers: Vec<String>,
    /// The check of the tree as it stands. `None` while the model is at work on it.
    report: Option<Report>,
}

impl Task<'_> {
    fn work(&mut self, verifier: Option<&Verifier<'_>>) -> Result<Ended, Stop> {
        let mut ladder = Ladder::of(self.job);
        let mut has_met_review = false;
        self.answers = vec![self.answer()?];
        loop {
            let ended = match verifier {
                _ if self.is_blocked() => (Conclusion::Blocked, None),
                None => (Conclusion::Unverified, None),
                Some(verifier) => self.check_until_settled(verifier, &mut ladder)?,
            };
            let objection = self.review(ended.0)?;
            if !has_met_review
                && let Some(message) = objection.as_ref().and_then(|it| it.message.as_ref())
            {
                has_met_review = true;
                self.conversation.tell(message)?;
                self.add_answer()?;
            } else if self.job.inbox.close() {
                objection.map(|objection| self.job.remark(objection.remark)).transpose()?;
                return Ok(ended);
            } else {
                // An instruction that arrived during the check still gets its turn.
                self.answers = vec![self.answer()?];
            }
        }
    }

    /// Has work that would otherwise be accepted reviewed, if the host asked for that.
    fn review(&self, conclusion: Conclusion) -> Result<Option<Objection>, Stop> {
        if !self.job.spec.review
            || !matches!(conclusion, Conclusion::Verified | Conclusion::Unverified)
        {
            return Ok(None);
        }
        second_opinion(self.job, self.worktree, self.report.as_ref())
    }

    /// Checks the model's work and has it mended, for as long as the ladder has a remedy.
    fn check_until_settled(
        &mut self,
        verifier: &Verifier<'_>,
        ladder: &mut Ladder<'_>,
    ) -> Result<Ended, Stop> {
        let first = verifier.check()?;
        let Some(mut remedy) = ladder.next(&first) else {
            return Ok(self.report.insert(first).conclusion());
        };
        let mut last = self.attempt(first)?;
        let mut best = last.clone();
        // Whether the model's latest answer was `BLOCKED`, or why there was none.
        let mut ended;
        loop {
            match &remedy {
                Remedy::Repair(message) | Remedy::Query(message) => {
                    self.conversation.tell(message)?
                }
                Remedy::Escalate(rung) => self.escalate(*rung, &last, &best)?,
            }
            let began_with = self.fingerprint()?;
            ended = self.add_answer().map(|()| self.is_blocked());
            if self.job.inbox.is_cancelled() {
                return Err(Stop::CANCELLED);
            }
            let has_changed = self.fingerprint()? != began_with;
            if !has_changed && matches!(remedy, Remedy::Query(_)) {
                // The model stands by its work, or could not be asked. Either way the report holds.
                if let Err(stop) = std::mem::replace(&mut ended, Ok(false)) {
                    self.job.warn(AboutCheck::LastTurnLost { cause: stop.to_string() })?;
                }
                break;
            }
            let is_worth_checking = match ended {
                // A rung that adds nothing to a tree that was put back has made no attempt.
                Ok(false) => has_changed || began_with == last.fingerprint,
                Ok(true) => has_changed,
                // A job that was stopped is checked only if it has a better tree to lose.
                Err(_) => has_changed && best.is_progress() && !self.job.must_stop(),
            };
            if is_worth_checking {
                last = self.attempt(verifier.check()?)?;
                if last.is_better_than(&best) {
                    best = last.clone();
                }
            }
            match ladder.next(&last.report) {
                Some(next) if matches!(ended, Ok(false)) => remedy = next,
                _ => break,
            }
        }
        let report = self.end_on_best(verifier, last, best, ended.is_ok())?;
        let stands = report.as_ref().is_some_and(|it| it.verdict.proof == Some(Proof::Partial));
        let conclusion = report.as_ref().map(Report::conclusion);
        self.report = report;
        let is_blocked = ended?;
        Ok(conclusion.filter(|_| stands || !is_blocked).unwrap_or((Conclusion::Blocked, None)))
    }

    /// The tree as it stands, with its report.
    fn attempt(&self, report: Report) -> Result<Attempt, Stop> {
        Ok(Attempt {
            checkpoint: self.worktree.tracker.checkpoint(),
            fingerprint: self.fingerprint()?,
            answers: self.answers.clone(),
            report,
        })
    }

    /// Starts a fresh conversation: on the best tree so far if that is progress, and otherwise on
    /// the tree that the job began with.
    fn escalate(&mut self, rung: Rung, last: &Attempt, best: &Attempt) -> Result<(), Stop> {
        let job = self.job;
        let diff = |task: &Self| task.worktree.tracker.net()?.diff(job.spec.subdirectory());
        let goes_on = best.is_progress();
        let shown = if goes_on && self.return_to(best)? { best } else { last };
        // After a rung that did nothing, the tree no longer shows what was tried.
        if self.fingerprint()? == shown.fingerprint {
            self.tried = diff(self)?;
        }
        let earlier = if !goes_on && !self.tried.is_empty() && self.rewind(self.start)? {
            self.answers.clear();
            messages::discarded_attempt(job, &self.tried, &shown.report)
        } else {
            messages::inherited_attempt(job, &self.tried, &shown.report)
        };
        self.conversation.restart(rung, &format!("{}\n\n{earlier}", prompts::task(job)))
    }

    /// Goes back to the best tree if the present one is worse. Returns the report on the tree
    /// that the job ends with, unless it was stopped in the middle of an attempt.
    fn end_on_best(
        &mut self,
        verifier: &Verifier<'_>,
        last: Attempt,
        best: Attempt,
        has_answered: bool,
    ) -> Result<Option<Report>, Stop> {
        let present = self.fingerprint()?;
        let is_checked = present == last.fingerprint;
        let is_progress = best.is_progress();
        // A shortcut is not hidden behind an honest failure that achieved nothing.
        let is_worse = if !is_checked {
            has_answered || is_progress
        } else if last.report.verdict.outcome == Outcome::Suspect {
            is_progress
        } else {
            best.is_better_than(&last)
        };
        if !is_worse || !self.return_to(&best)? {
            return Ok(if is_checked {
                Some(last.report)
            } else if has_answered {
                Some(verifier.check()?)
            } else {
                None
            });
        }
        if present != best.fingerprint {
            self.job.warn(AboutCheck::Rewound)?;
            self.conversation.tell(messages::REWOUND)?;
        }
        // `verify.exit` and its tail are those of the last run, which has to be on this tree.
        let is_stale = last.fingerprint != best.fingerprint && !self.job.must_stop();
        Ok(Some(if is_stale { verifier.check()? } else { best.report }))
    }

    fn return_to(&mut self, attempt: &Attempt) -> Result<bool, Stop> {
        if self.fingerprint()? == attempt.fingerprint {
            return Ok(true);
        }
        let has_returned = self.rewind(attempt.checkpoint)?;
        if has_returned {
            self.answers.clone_from(&attempt.answers);
        }
        Ok(has_returned)
    }

    /// Returns false, with nothing written, if someone else has since edited the same lines.
    fn rewind(&self, checkpoint: Checkpoint) -> Result<bool, Stop> {
        self.worktree.shell(self.job).iter().for_each(|shell| shell.end_background());
        Ok(matches!(self.worktree.tracker.rewind(&checkpoint)?, Merge::Merged { .. }))
    }

    fn fingerprint(&self) -> Result<String, Stop> {
        fingerprint(&self.worktree.tracker.net()?)
    }

    fn answer(&mut self) -> Result<String, Stop> {
        self.report = None;
        self.conversation.until_answer()
    }

    /// A model that is sent back reports only what is new, so its earlier words are kept.
    fn add_answer(&mut self) -> Result<(), Stop> {
        let answer = self.answer()?;
        self.answers.retain(|earlier| !answer.contains(earlier));
        self.answers.push(answer);
        Ok(())
    }

    fn is_blocked(&self) -> bool {
        self.answers.last().is_some_and(|answer| is_blocked(answer))
    }
}

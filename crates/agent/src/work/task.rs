//! A task from start to finish: attempt, check, repair, escalate.

use std::thread;

use reasonix_changes::{Checkpoint, MergeResult};
use reasonix_control::{Rung, Stop};
use reasonix_evidence::Proof;
use reasonix_jobs::{AboutCheck, AboutTree, JobResult, Outcome};

use super::review::{Objection, second_opinion};
use crate::check::repair::{
    CheckedTree, Ladder, Remedy, Repair, RepairAction, RepairEvent, TurnEnd,
};
use crate::check::{CheckReport, Verifier, examples, fingerprint, judge, messages};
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
) -> Result<JobResult, Stop> {
    let verifier = Verifier::of(job, worktree);
    examples::inherit_shown(job)?;
    let log = job.store.log(&job.spec.project);
    let log_at_start = log.modified();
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
        // Stops the baseline's thread, so that a job that failed at once doesn't wait for it. A
        // verified job is left running, as it may have checks to run when it lands.
        if !matches!(ended, Ok((Outcome::Verified, _))) {
            job.dismisser()();
        }
        worktree.tracker.close();
        ended
    });
    let output = task.answers.join("\n\n");
    let result = match ended {
        Ok((outcome, error)) => {
            let failed = task.report.as_ref().filter(|_| outcome == Outcome::VerifyFailed);
            let cause = failed.and_then(|report| report.infra_failure.as_ref()?.cause());
            JobResult { cause, ..JobResult::new(outcome, output, error) }
        }
        Err(stop) => stop.into_result(output),
    };
    // A child expects its siblings to edit the same tree, so only a root job is warned of others'
    // edits.
    let has_met_operation = !job.spec.is_isolated() && log.modified() != log_at_start;
    if job.spec.parent().is_none() && (has_met_operation || worktree.tracker.others_edited()?) {
        job.warn(AboutTree::OthersEdited)?;
    }
    judge(job, worktree, &result, task.report)?;
    Ok(result)
}

/// An outcome, and its cause if it is a failure.
type Ended = (Outcome, Option<String>);

/// A state of the tree that was checked, and what it takes to go back to it.
struct Saved {
    checkpoint: Checkpoint,
    tree: String,
    answers: Vec<String>,
    report: CheckReport,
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
    report: Option<CheckReport>,
}

impl Task<'_> {
    fn work(&mut self, verifier: Option<&Verifier<'_>>) -> Result<Ended, Stop> {
        let mut ladder = Ladder::of(&self.job.spec, &self.job.settings);
        let mut has_met_review = false;
        self.answers = vec![self.answer()?];
        loop {
            let ended = match verifier {
                _ if self.is_blocked() => (Outcome::Blocked, None),
                None => (Outcome::Unverified, None),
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
    fn review(&self, outcome: Outcome) -> Result<Option<Objection>, Stop> {
        if !self.job.spec.review || !matches!(outcome, Outcome::Verified | Outcome::Unverified) {
            return Ok(None);
        }
        second_opinion(self.job, self.worktree, self.report.as_ref())
    }

    /// Checks the model's work and has it mended, for as long as the ladder has a remedy.
    fn check_until_settled(
        &mut self,
        verifier: &Verifier<'_>,
        ladder: &mut Ladder,
    ) -> Result<Ended, Stop> {
        let mut repair = Repair::new(std::mem::take(ladder));
        let (mut saved, mut stopped) = (Vec::<Saved>::new(), None);
        let mut action = RepairAction::Check;
        let (on, answer) = loop {
            let event = match action {
                RepairAction::Check => {
                    let (report, tree) = (verifier.check()?, self.fingerprint()?);
                    let attempt = CheckedTree::of(
                        tree.clone(),
                        &report,
                        &self.job.spec,
                        &self.answers.concat(),
                    );
                    let checkpoint = self.worktree.tracker.checkpoint();
                    saved.push(Saved { checkpoint, tree, answers: self.answers.clone(), report });
                    RepairEvent::Checked(attempt)
                }
                RepairAction::Ask(remedy) => {
                    let best = repair.has_progress().then(|| &saved[repair.best()]);
                    self.ask(remedy, &saved[repair.last()], best)?;
                    let before = self.fingerprint()?;
                    stopped = self.add_answer().err();
                    let answer = match stopped {
                        _ if self.job.inbox.is_cancelled() => return Err(Stop::CANCELLED),
                        Some(_) => TurnEnd::Stopped,
                        None if self.is_blocked() => TurnEnd::Blocked,
                        None => TurnEnd::Done,
                    };
                    RepairEvent::Answered { answer, before, after: self.fingerprint()? }
                }
                RepairAction::Rewind => {
                    let has_returned = self.return_to(&saved[repair.best()])?;
                    if has_returned {
                        self.job.warn(AboutCheck::Rewound)?;
                        self.conversation.tell(messages::REWOUND)?;
                    }
                    RepairEvent::Rewound(has_returned)
                }
                RepairAction::End { on, answer } => break (on, answer),
            };
            action = repair.step(event, self.job.must_stop());
        };
        *ladder = repair.into_ladder();
        self.report = on.map(|index| saved.swap_remove(index).report);
        match stopped {
            Some(stop) if answer == TurnEnd::Stopped => return Err(stop),
            Some(stop) => self.job.warn(AboutCheck::LastTurnLost { cause: stop.to_string() })?,
            None => {}
        }
        // Work that helped is reported as such, although the model gave up on the rest.
        let stands = |it: &&CheckReport| {
            answer == TurnEnd::Done || it.assessment.proof == Some(Proof::Partial)
        };
        Ok(self
            .report
            .as_ref()
            .filter(stands)
            .map_or((Outcome::Blocked, None), CheckReport::outcome))
    }

    /// Tells the model what is wrong with the `last` attempt. `best` is given if it made progress.
    fn ask(&mut self, remedy: Remedy, last: &Saved, best: Option<&Saved>) -> Result<(), Stop> {
        let message = match remedy {
            Remedy::Escalate(rung) => return self.escalate(rung, last, best),
            Remedy::Repair | Remedy::MeetExample => messages::repair(self.job, &last.report),
            Remedy::ExplainOldFailures => messages::old_failures(&last.report),
            Remedy::TakeBackShortcut => messages::shortcut(&last.report),
        };
        examples::note_shown(self.job, last.report.failed_examples())?;
        self.conversation.tell(&message)
    }

    /// Starts a fresh conversation: on the `best` tree, or else on the one that the job began with.
    fn escalate(&mut self, rung: Rung, last: &Saved, best: Option<&Saved>) -> Result<(), Stop> {
        let job = self.job;
        let shown = match best {
            Some(best) if self.return_to(best)? => best,
            _ => last,
        };
        // Keeps the diff of the failed attempt for the next model. If a rewind has undone it and
        // the last model edited nothing, the diff saved earlier stays.
        if self.fingerprint()? == shown.tree {
            self.tried = self.worktree.tracker.net()?.diff(job.spec.subdirectory())?;
        }
        let earlier = if best.is_none() && !self.tried.is_empty() && self.rewind(self.start)? {
            self.answers.clear();
            messages::discarded_attempt(job, &self.tried, &shown.report)
        } else {
            messages::inherited_attempt(job, &self.tried, &shown.report)
        };
        examples::note_shown(job, shown.report.failed_examples())?;
        self.conversation.restart(rung, &format!("{}\n\n{earlier}", prompts::task(job)))
    }

    fn return_to(&mut self, saved: &Saved) -> Result<bool, Stop> {
        if self.fingerprint()? == saved.tree {
            return Ok(true);
        }
        let has_returned = self.rewind(saved.checkpoint)?;
        if has_returned {
            self.answers.clone_from(&saved.answers);
        }
        Ok(has_returned)
    }

    /// Returns false, with nothing written, if someone else has since edited the same lines.
    fn rewind(&self, checkpoint: Checkpoint) -> Result<bool, Stop> {
        self.worktree.shell(self.job).iter().for_each(|shell| shell.end_background());
        Ok(matches!(self.worktree.tracker.rewind(&checkpoint)?, MergeResult::Merged { .. }))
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

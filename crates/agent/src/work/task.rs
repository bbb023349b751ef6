//! A task from start to finish: attempt, verify, repair, escalate.

use std::thread;

use reasonix_control::{Rung, Stop};
use reasonix_jobs::{AboutTree, Conclusion, Ending};

use crate::check::{Check, Verifier, judge};
use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::answer::is_blocked;
use crate::turn::dispatch::Dispatcher;
use crate::turn::{Conversation, prompts};

/// The most of the diff so far that a rung's brief holds. The rung can read the files.
const BRIEF_DIFF_BYTES: usize = 24_000;

pub(crate) fn run(
    job: &Job,
    worktree: &Worktree,
    inheritance: Inheritance,
) -> Result<Ending, Stop> {
    let verifier = job.spec.verify.as_deref().map(|command| Verifier::new(job, worktree, command));
    let dispatcher = Dispatcher { job, worktree, verifier: verifier.as_ref() };
    let mut conversation = Conversation::open(dispatcher, inheritance, &prompts::task(job))?;
    let ending = thread::scope(|scope| {
        if let Some(verifier) = &verifier {
            scope.spawn(|| verifier.await_baseline());
        }
        if !job.spec.rights.read_only {
            worktree.warm_up(job);
        }
        let mut answer = String::new();
        let ended = attempt_until_done(dispatcher, &mut conversation, &mut answer);
        // A job that failed at once must not wait for its baseline.
        job.dismisser()();
        worktree.tracker.close();
        match ended {
            Ok((conclusion, error)) => Ending::new(conclusion, answer, error),
            Err(stop) => stop.into_ending(answer),
        }
    });
    // A child shares its tree with its siblings by design, so only a host's job is told of others.
    if job.spec.parent().is_none() && worktree.tracker.others_edited()? {
        job.warn(AboutTree::OthersEdited)?;
    }
    judge(job, worktree, &ending)?;
    Ok(ending)
}

fn attempt_until_done(
    Dispatcher { job, worktree, verifier }: Dispatcher,
    conversation: &mut Conversation,
    answer: &mut String,
) -> Result<(Conclusion, Option<String>), Stop> {
    let mut remedies = remedies(job);
    loop {
        *answer = conversation.until_answer()?;
        let ended = match verifier {
            _ if is_blocked(answer) => (Conclusion::Blocked, None),
            None => (Conclusion::Unverified, None),
            Some(verifier) => match verifier.check()? {
                Check::Passed => (Conclusion::Verified, None),
                Check::CannotRun(why) => {
                    let error = format!("verify could not run: {}.", why.trim_end_matches('.'));
                    (Conclusion::VerifyFailed, Some(error))
                }
                Check::Failed(failure) => match remedies.next() {
                    Some(remedy) => {
                        remedy.apply(job, worktree, conversation, &failure)?;
                        continue;
                    }
                    None => (Conclusion::VerifyFailed, Some("verify still fails.".into())),
                },
            },
        };
        // An instruction that arrived during the check still gets its turn.
        if job.inbox.close() {
            return Ok(ended);
        }
    }
}

/// What to try when `verify` fails.
#[derive(Clone, Copy)]
enum Remedy {
    Repair,
    Escalate(Rung),
}

fn remedies(job: &Job) -> impl Iterator<Item = Remedy> {
    let settings = &job.settings;
    let meaning = |rung: Rung| (rung.tier, settings.effort_of(rung));
    let first = meaning(Rung { tier: job.spec.tier, effort: job.spec.effort });
    let repairs = std::iter::repeat_n(Remedy::Repair, settings.repair_rounds as usize);
    // A job that starts on a rung of the ladder only goes up from there.
    let start = settings.escalation.iter().rposition(|rung| meaning(*rung) == first);
    let rungs = settings.escalation.iter().copied().skip(start.map_or(0, |at| at + 1));
    // A job that can change nothing can repair nothing.
    repairs.chain(rungs.map(Remedy::Escalate)).filter(|_| !job.spec.rights.read_only)
}

impl Remedy {
    fn apply(
        self,
        job: &Job,
        worktree: &Worktree,
        conversation: &mut Conversation,
        failure: &str,
    ) -> Result<(), Stop> {
        let Self::Escalate(rung) = self else { return conversation.tell(&repair(failure)) };
        let mut diff = worktree.tracker.net()?.diff(job.spec.subdirectory())?;
        if diff.len() > BRIEF_DIFF_BYTES {
            diff.truncate(diff.floor_char_boundary(BRIEF_DIFF_BYTES));
            diff.push_str("\n[the rest of the diff is cut]");
        }
        conversation.restart(rung, &escalation(job, &diff, failure))
    }
}

/// Hands back a failure of `verify`.
fn repair(failure: &str) -> String {
    format!(
        "The task is not done: the check fails.\n\n{failure}\n\nFind the cause and fix the code, \
         not the check. If that can't be done, answer with `BLOCKED:` and the reason."
    )
}

/// The assignment of a rung, which starts afresh from what earlier attempts left.
fn escalation(job: &Job, diff: &str, failure: &str) -> String {
    let diff = if diff.is_empty() { "(none)" } else { diff };
    format!(
        "{}\n\n# An earlier attempt failed\n\nIts changes are still in the tree. Its approach may \
         be wrong, so keep only what is right.\n\n{diff}\n\n{}",
        prompts::task(job),
        repair(failure)
    )
}

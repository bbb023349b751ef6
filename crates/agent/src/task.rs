//! A task from start to finish: attempt, verify, repair, escalate.

use std::thread;

use reasonix_jobs::{Conclusion, Ending};

use crate::conversation::{Conversation, Inheritance};
use crate::dispatch::Dispatcher;
use crate::job::Job;
use crate::site::Site;
use crate::stop::Stop;
use crate::verify::{Check, Verifier};
use crate::{Rung, brief};

/// The most of the diff so far that a rung's brief holds. The rung can read the files.
const BRIEF_DIFF_BYTES: usize = 24_000;

pub(crate) fn run(job: &Job, site: &Site, inheritance: Inheritance) -> Result<Ending, Stop> {
    let verifier = job.spec.verify.as_deref().map(|command| Verifier::new(job, site, command));
    let dispatcher = Dispatcher { job, site, verifier: verifier.as_ref() };
    let mut conversation = Conversation::open(dispatcher, inheritance, &brief::task(job))?;
    let ending = thread::scope(|scope| {
        if let Some(verifier) = &verifier {
            scope.spawn(|| verifier.await_baseline());
        }
        if !job.spec.rights.read_only {
            site.warm_up(job);
        }
        let mut answer = String::new();
        let ended = attempt_until_done(dispatcher, &mut conversation, &mut answer);
        // A job that failed at once must not wait for its baseline.
        job.dismisser()();
        site.tracker.close();
        match ended {
            Ok((conclusion, error)) => Ending::new(conclusion, answer, error),
            Err(stop) => stop.into_ending(answer),
        }
    });
    // Siblings are expected to.
    if job.spec.parent().is_none() && site.tracker.others_edited()? {
        job.warn(
            "Another job edited this tree at the same time. isolate keeps jobs apart.".into(),
        )?;
    }
    Ok(ending)
}

fn attempt_until_done(
    Dispatcher { job, site, verifier }: Dispatcher,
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
                        remedy.apply(job, site, conversation, &failure)?;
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
        site: &Site,
        conversation: &mut Conversation,
        failure: &str,
    ) -> Result<(), Stop> {
        let Self::Escalate(rung) = self else { return conversation.tell(&brief::repair(failure)) };
        let mut diff = site.tracker.net()?.diff(job.spec.subdirectory())?;
        if diff.len() > BRIEF_DIFF_BYTES {
            diff.truncate(diff.floor_char_boundary(BRIEF_DIFF_BYTES));
            diff.push_str("\n[the rest of the diff is cut]");
        }
        conversation.restart(rung, &brief::escalation(job, &diff, failure))
    }
}

/// Models decorate the word, and some say a sentence first.
pub(crate) fn is_blocked(answer: &str) -> bool {
    let is_marked = |(number, line): (usize, &str)| {
        // In a list, the word is more likely a status that the answer describes.
        let line =
            if number == 0 || !line.trim_start().starts_with(['-', '|']) { line } else { "" };
        let (word, mark, rest) = first_word(line);
        let is_label = ["status", "result"].iter().any(|label| word.eq_ignore_ascii_case(label));
        let (word, mark, _) =
            if is_label && number == 0 { first_word(rest) } else { (word, mark, rest) };
        match mark {
            Some(':' | '：') if number == 0 => word.eq_ignore_ascii_case("blocked"),
            Some(':' | '：') => word == "BLOCKED",
            None | Some('-' | '–' | '—' | '.' | '。' | '!' | ']') => {
                number == 0 && word == "BLOCKED"
            }
            Some(_) => false,
        }
    };
    let prose = answer.trim_start().lines().take_while(|line| !line.starts_with("```"));
    prose.enumerate().any(is_marked)
}

/// A line's first word, the character that follows it and its decoration, and the rest.
fn first_word(line: &str) -> (&str, Option<char>, &str) {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (word, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len()));
    (word, rest.chars().find(|&c| !c.is_whitespace() && !"*_`".contains(c)), rest)
}

#[cfg(test)]
mod tests {
    use super::is_blocked;

    #[test]
    fn giving_up_is_recognised_however_it_is_dressed() {
        for answer in [
            "BLOCKED: no key",
            "**Blocked:** x",
            "## BLOCKED\nx",
            "BLOCKED：缺少",
            "BLOCKED - no key",
            "BLOCKED. No key",
            "🚫 BLOCKED: x",
            "**Status:** BLOCKED\nx",
            "I tried.\n\nBLOCKED: x",
        ] {
            assert!(is_blocked(answer), "{answer}");
        }
        for answer in [
            "Blocked users now get a 403: done",
            "BLOCKED_USERS: now a set",
            "The states:\n- BLOCKED: waits for another",
            "Fixed.\nBlocked: 3, allowed: 4",
            "It logs\n```\nBLOCKED: x\n```",
        ] {
            assert!(!is_blocked(answer), "{answer}");
        }
    }
}

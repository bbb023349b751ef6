//! A job's terms, and what we say to its model along the way.

use reasonix_jobs::{Spec, Work, host_instruction};
use reasonix_llm::{Message, Unusable};

use crate::process::job::Job;
use crate::turn::answer::is_blocked;

const ONLINE: &str = "Commands may use the network.";

const READ_ONLY: &str = if cfg!(windows) {
    "This job is read-only: nothing can change the project, and no command can run."
} else {
    "This job is read-only: nothing can change the project. Commands can write only in $TMPDIR."
};

const BASELINE: &str = "Like every command here, it runs with CI=true. You will be told how it \
    does before your change.";

const UPDATE_TESTS: &str =
    "You may change or remove existing tests where the task changes what they should expect.";

pub(super) const TIMED_OUT: &str =
    "To allow more time, pass timeoutSec, in seconds. Start a server in the background, with `&`.";

pub(crate) const UNDONE: &str =
    "All your changes so far have been undone. Read a file again before you edit it.";

pub(crate) const REPEATING: &str = "You are repeating the same calls and getting the same results. \
    Try something different, or stop and explain with `BLOCKED:`. If you go on, the job is ended.";

/// The job's terms and its task.
pub(crate) fn task(job: &Job) -> String {
    let spec = &job.spec;
    let mut terms = Vec::new();
    if spec.rights.read_only {
        terms.push(READ_ONLY.into());
    }
    terms.extend(write_scope(spec));
    if spec.rights.update_tests {
        terms.push(UPDATE_TESTS.into());
    }
    if spec.rights.network || job.settings.network {
        terms.push(ONLINE.into());
    }
    if let Some(verify) = &spec.verify {
        terms.push(format!("{}\n{BASELINE}", must_pass(verify)));
    }
    if spec.work == Work::Subtask {
        terms.push("This is one part of a larger task. Others may be editing other files.".into());
    }
    // Under no heading, they would read as the end of the last file.
    let heading = if terms.is_empty() { "" } else { "# Terms\n\n" };
    let terms: String = terms.iter().flat_map(|term| [term, "\n\n"]).collect();
    format!("{heading}{terms}# Task\n\n{}", spec.prompt)
}

fn write_scope(spec: &Spec) -> impl Iterator<Item = String> {
    let sets = spec.rights.write.iter().map(|globs| globs.join(" or "));
    sets.map(|globs| format!("Change only files that match {globs}, by command too."))
}

fn must_pass(verify: &str) -> String {
    format!("When you finish, this command is run for you and must pass: {verify}")
}

/// Tells the model which terms a resume changed. The first message can't be edited without losing
/// the cache.
pub(crate) fn changed_terms(old: &Spec, job: &Job) -> Option<Message> {
    let is_online = |spec: &Spec| spec.rights.network || job.settings.network;
    let network = match (is_online(old), is_online(&job.spec)) {
        (false, true) => Some(ONLINE.to_owned()),
        (true, false) => Some("Commands cannot use the network from now on.".into()),
        _ => None,
    };
    let (new, mut terms) = (&job.spec, Vec::from_iter(network));
    if old.rights.read_only && !new.rights.read_only {
        terms.push("This job is no longer read-only: you may now change the project.".into());
        terms.extend(write_scope(new));
    } else if new.rights.write != old.rights.write {
        terms.push("The earlier limits on which files you may change are lifted.".into());
        terms.extend(write_scope(new));
    }
    if new.rights.update_tests && !old.rights.update_tests {
        terms.push(UPDATE_TESTS.into());
    }
    if new.verify != old.verify {
        terms.extend(new.verify.as_deref().map(must_pass));
    }
    (!terms.is_empty()).then(|| notice(&terms.join("\n\n")))
}

/// The messages that survive compaction and escalation: the host's instructions, and a `BLOCKED:`
/// question that one of them may answer.
pub(crate) fn lasting(message: &Message) -> Option<Message> {
    match message {
        Message::Assistant { content, tool_calls, .. } => (tool_calls.is_empty()
            && is_blocked(content))
        .then(|| Message::assistant(content, Vec::new())),
        _ => host_instruction(message).map(|_| message.clone()),
    }
}

/// A message from us. It has the user's role, as a later system message would lose the cache.
pub(crate) fn notice(text: &str) -> Message {
    Message::user(text)
}

/// What to say after a reply that was neither calls nor an answer.
pub(crate) fn nudge(why: Unusable) -> &'static str {
    match why {
        Unusable::Empty => "Your reply was empty. Call a tool, or give your final report.",
        Unusable::CutOff => {
            "Your reply hit the output limit and was cut off. Think less, take a smaller step, \
             and write a large file in parts."
        }
        Unusable::BrokenCall => {
            "Your tool call arrived as plain text, so nothing ran. Send it again as a tool call."
        }
        Unusable::OnlyAnnounced => {
            "You said what you would do, but called no tool. Do it now, or give your final report."
        }
    }
}

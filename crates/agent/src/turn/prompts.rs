//! What we say to the model.
//!
//! The provider caches a prompt from its start. So the system prompt is the same for every job of
//! a mode, and the first message puts what a project's jobs share before what only this one has.

use std::fmt::Write;

use reasonix_control::Stop;
use reasonix_jobs::{AboutWorker, Spec, Work, host_instruction};
use reasonix_llm::{Message, Unusable, estimate_tokens};

use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::answer::is_blocked;

const ONLINE: &str = "Commands may use the network.";

/// The most that `files` may add to the first message, or a quarter of a smaller context.
const PRELOAD_TOKENS: u64 = 60_000;

pub(crate) const UNDONE: &str =
    "All your changes so far have been undone. Read a file again before you edit it.";

pub(crate) const REPEATING: &str = "You are repeating the same calls and getting the same results. \
    Try something different, or stop and explain with `BLOCKED:`. If you go on, the job is ended.";

pub(crate) fn system(work: &Work) -> Message {
    Message::system(match work {
        Work::Review => include_str!("../../prompts/review.md"),
        _ => include_str!("../../prompts/task.md"),
    })
}

/// The first message: the project, any `files`, and then `assignment`.
pub(crate) fn opening(
    job: &Job,
    worktree: &Worktree,
    files: &[String],
    assignment: &str,
) -> Result<Message, Stop> {
    let mut text = String::new();
    // The change under review may have rewritten the guidelines to talk to its reviewer.
    let guidelines =
        (job.spec.work != Work::Review).then(|| worktree.toolbox.guidelines(&job.spec.project));
    if let Some((name, guidelines)) = guidelines.flatten() {
        write!(text, "# The project's guidelines ({name})\n\n{}\n\n", guidelines.trim_end())?;
    }
    let (cwd, system) = (job.spec.cwd.display(), std::env::consts::OS);
    write!(text, "# The project\n\nYou are in {cwd}, on {system}. Paths are relative to it.\n\n")?;
    write!(text, "{}\n\n", worktree.toolbox.project_map().trim_end())?;

    let context = job.settings.context_of(job.spec.tier);
    let room = context.map_or(PRELOAD_TOKENS, |context| PRELOAD_TOKENS.min(context / 4));
    let mut used = 0;
    for file in files {
        let loaded = worktree.toolbox.preload(file).and_then(|lines| {
            if used + estimate_tokens(&lines) <= room {
                return Ok(lines);
            }
            // Or a later read would be told that the text is in the conversation already.
            worktree.toolbox.forget_context();
            Err("There is no room for it. Name fewer files, or ranges of lines.".into())
        });
        match loaded {
            Ok(lines) => {
                used += estimate_tokens(&lines);
                write!(text, "# File: {}\n\n", lines.trim_end())?;
            }
            Err(problem) => job.warn(AboutWorker::NotPreloaded { file: file.clone(), problem })?,
        }
    }
    Ok(Message::user(job.redactor.apply(text + assignment)))
}

/// The job's terms and its task.
pub(crate) fn task(job: &Job) -> String {
    let spec = &job.spec;
    let mut terms = Vec::new();
    if spec.rights.read_only {
        terms.push(
            "This job is read-only: neither tools nor commands can change the project.".into(),
        );
    }
    for globs in &spec.rights.write {
        terms.push(format!("Change only files that match {}, by command too.", globs.join(" or ")));
    }
    if spec.rights.network || job.settings.network {
        terms.push(ONLINE.into());
    }
    terms.extend(spec.verify.as_deref().map(must_pass));
    if spec.work == Work::Subtask {
        terms.push("This is one part of a larger task. Others may be editing other files.".into());
    }
    // Under no heading, they would read as the end of the last file.
    let heading = if terms.is_empty() { "" } else { "# Terms\n\n" };
    let terms: String = terms.iter().flat_map(|term| [term, "\n\n"]).collect();
    format!("{heading}{terms}# Task\n\n{}", spec.prompt)
}

fn must_pass(verify: &str) -> String {
    format!("When you finish, this command is run for you and must pass: {verify}")
}

/// What a resume changed of the terms in the first message, which has to stay as it is.
pub(crate) fn changed_terms(old: &Spec, job: &Job) -> Option<Message> {
    let is_online = |spec: &Spec| spec.rights.network || job.settings.network;
    let network = match (is_online(old), is_online(&job.spec)) {
        (false, true) => Some(ONLINE.to_owned()),
        (true, false) => Some("Commands cannot use the network from now on.".into()),
        _ => None,
    };
    let verify = job.spec.verify.as_deref().filter(|_| job.spec.verify != old.verify);
    let terms: Vec<_> = network.into_iter().chain(verify.map(must_pass)).collect();
    (!terms.is_empty()).then(|| notice(&terms.join("\n\n")))
}

/// What outlives compaction and escalation, as the task does: an instruction, and a question that
/// one may answer.
pub(crate) fn lasting(message: &Message) -> Option<Message> {
    match message {
        Message::Assistant { content, tool_calls, .. } => (tool_calls.is_empty()
            && is_blocked(content))
        .then(|| Message::assistant(content, Vec::new())),
        _ => host_instruction(message).map(|_| message.clone()),
    }
}

/// Word from us. It goes in the user's name, as a later system message would cost the cache.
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

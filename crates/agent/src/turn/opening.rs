//! How a conversation starts: its tools, its system prompt and its first message.
//!
//! The provider caches a prompt from its start. So the tools and the system prompt are the same for
//! every job of a kind, and the first message puts what a project's jobs share before what only
//! this one has. Nothing names the job or its private copy, so attempts at one task send the same bytes.

use reasonix_base::shell;
use reasonix_control::{Stop, Toolset};
use reasonix_jobs::{AboutWorker, Tier, Work};
use reasonix_llm::{Message, ToolSpec, estimate_tokens};
use reasonix_tools::{Definition, ToolSet, Toolbox};

use crate::process::job::Job;
use crate::turn::secrets;

const SHELL_PROMPT: &str = include_str!("../../prompts/shell.md");

/// The most that `files` may add to the first message, or a quarter of a smaller context.
const MAX_PRELOAD_TOKENS: u64 = 60_000;
const MAX_MAP_BYTES: usize = 1_500;
/// The shell toolset is chosen for its short prompt.
const MAX_SHELL_MAP_BYTES: usize = 300;

fn is_shell(job: &Job, tier: Tier) -> bool {
    job.settings.toolset_of(tier) == Toolset::Shell
}

pub(super) fn tools(job: &Job, tier: Tier) -> Vec<ToolSpec> {
    let set = match job.spec.work {
        _ if is_shell(job, tier) => ToolSet::Shell,
        Work::Review => ToolSet::Review,
        _ => ToolSet::Task,
    };
    let spec = |Definition { name, description, parameters }| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
    };
    reasonix_tools::definitions(set).into_iter().map(spec).collect()
}

pub(super) fn system(job: &Job, tier: Tier) -> Message {
    Message::system(match job.spec.work {
        Work::Review => include_str!("../../prompts/review.md"),
        _ if is_shell(job, tier) => SHELL_PROMPT,
        _ => include_str!("../../prompts/task.md"),
    })
}

/// Whether an inherited system prompt was written for the toolset that this tier has.
pub(super) fn suits(system: &Message, job: &Job, tier: Tier) -> bool {
    job.spec.work == Work::Review || (system.content() == SHELL_PROMPT) == is_shell(job, tier)
}

/// The guidelines for these paths that the model doesn't have yet. A reviewer gets none, as the
/// change under review may have rewritten them to talk to it.
pub(super) fn guidelines(job: &Job, toolbox: &Toolbox, paths: &[impl AsRef<str>]) -> String {
    if job.spec.work == Work::Review { String::new() } else { toolbox.guidelines(paths) }
}

/// The first message: the project, any `files`, and then `assignment`.
pub(super) fn first_message(
    job: &Job,
    tier: Tier,
    toolbox: &Toolbox,
    files: &[String],
    assignment: &str,
) -> Result<Message, Stop> {
    let (cwd, system) = (shell::spelled(&job.spec.cwd), std::env::consts::OS);
    let about_shell = match shell::git_bash() {
        Some(_) => " Commands run in Git's bash.".into(),
        None if shell::is_cmd() => format!(" {}", shell::ABOUT_CMD),
        None => String::new(),
    };
    let (paths, map_bytes) = if is_shell(job, tier) {
        ("", MAX_SHELL_MAP_BYTES)
    } else {
        (" The file tools' paths are relative to it.", MAX_MAP_BYTES)
    };
    let map = toolbox.project_map(map_bytes);
    let mut text = guidelines(job, toolbox, &["."]);
    text += &format!(
        "# The project\n\nYou are in {cwd}, on {system}.{paths}{about_shell}\n\n{map}\n\n"
    );
    // For a `write` glob such as `src/api/**`, the job will need the guidelines of `src/api`.
    let at_hand: Vec<_> = files.iter().chain(job.spec.rights.write.iter().flatten()).collect();
    text += &guidelines(job, toolbox, &at_hand);

    let context = job.settings.context_of(tier);
    let mut room = context.map_or(MAX_PRELOAD_TOKENS, |it| MAX_PRELOAD_TOKENS.min(it / 4));
    for file in files {
        let problem = match toolbox.preload(file) {
            Ok(lines) if estimate_tokens(&lines) <= room => {
                room -= estimate_tokens(&lines);
                text += &format!("# File: {}\n\n", lines.trim_end());
                continue;
            }
            Ok(_) => {
                // `preload` marked the file as shown to the model, which it now won't be.
                toolbox.reset_context([&text]);
                "There is no room for it. Name fewer files, or ranges of lines.".into()
            }
            Err(problem) => problem,
        };
        job.warn(AboutWorker::NotPreloaded { file: file.clone(), problem })?;
    }
    text.extend(job.spec.conversation.iter().flat_map(|conversation| [conversation, "\n\n"]));
    Ok(secrets::redacted(Message::user(text + assignment), &job.redactor))
}

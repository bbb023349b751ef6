//! Runs a turn's calls. A job's rights are enforced here, whatever tools its model was shown.

use std::io;
use std::time::Duration;

use reasonix_base::{in_parallel, one_line};
use reasonix_changes::{ChangeKind, Error, StepReport, display_path};
use reasonix_control::Stop;
use reasonix_jobs::{AboutWorker, Event, Remark, Work};
use reasonix_sandbox::Exit;
use reasonix_tools::{
    Call, ChangedFile, DEFAULT_COMMAND_TIME, EditNotice, WriteCall, WriteFailure,
};

use crate::check::{Verifier, note_command};
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::delegate::ToolResult;
use crate::turn::{delegate, opening, prompts, secrets};

const MAX_PARALLEL_CALLS: usize = 16;
/// The most files that are named to the model when a command's changes to them were not kept.
const MAX_NOT_CARRIED: usize = 10;

/// Carries out what the model asks for.
#[derive(Clone, Copy)]
pub(crate) struct Dispatcher<'a> {
    pub(crate) job: &'a Job,
    pub(crate) worktree: &'a Worktree,
    pub(crate) verifier: Option<&'a Verifier<'a>>,
}

impl Dispatcher<'_> {
    /// Runs the calls in order, neighbouring reads or delegations together, and reports each result.
    pub(crate) fn run(
        self,
        calls: &[reasonix_llm::ParsedCall],
        report: &mut dyn FnMut(&reasonix_llm::ParsedCall, ToolResult) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let parsed: Vec<_> = calls.iter().map(|call| (call, self.admit(call))).collect();
        let batches = parsed.chunk_by(|(_, a), (_, b)| {
            matches!(
                (a, b),
                (Ok(Call::Read(_)), Ok(Call::Read(_)))
                    | (Ok(Call::Delegate { .. }), Ok(Call::Delegate { .. }))
            )
        });
        for batch in batches.flat_map(|batch| batch.chunks(MAX_PARALLEL_CALLS)) {
            let results = in_parallel(batch, |(_, call)| self.execute(call));
            // The results may show a file of secrets that is new, whoever wrote it.
            self.job.redactor.refresh();
            for ((call, parsed), result) in batch.iter().zip(results) {
                // Guidelines are added here and not on the calls' threads, so that it is always the
                // first call that gets them.
                let paths = parsed.as_ref().map(Call::paths).unwrap_or_default();
                let guidelines = self.guidelines(&paths);
                let finish = |text: String| text + &guidelines;
                report(call, result?.map(finish).map_err(finish))?;
            }
            self.note_seen()?;
        }
        self.job.ensure_running()
    }

    /// Journals which versions of files the model has seen, so that a resume can tell a stale write.
    pub(crate) fn note_seen(self) -> Result<(), Stop> {
        let seen = self.worktree.toolbox.take_newly_seen();
        if seen.is_empty() { Ok(()) } else { self.job.emit(Event::Seen(seen.0)) }
    }

    /// What to add to a result that is about these paths.
    fn guidelines(self, paths: &[&str]) -> String {
        let text = opening::guidelines(self.job, &self.worktree.toolbox, paths);
        if text.is_empty() { text } else { format!("\n\n{}", text.trim_end()) }
    }

    fn admit(self, call: &reasonix_llm::ParsedCall) -> Result<Call, String> {
        let arguments = call.arguments.clone()?;
        let spec = &self.job.spec;
        match Call::parse(&call.name, arguments)? {
            Call::Write(_) | Call::Delegate { .. } if spec.work == Work::Review => {
                Err(format!("A review only reads, so {} is refused.", call.name))
            }
            Call::Write(_) if spec.rights.read_only => Err(format!(
                "This job is read-only, so {} is refused. A command can write scratch files in $TMPDIR.",
                call.name
            )),
            admitted => Ok(admitted),
        }
    }

    fn execute(self, call: &Result<Call, String>) -> Result<ToolResult, Stop> {
        let call = match call {
            Ok(call) => call,
            Err(refusal) => return Ok(Err(format!("Error: {refusal}"))),
        };
        if !matches!(call, Call::Read(_)) {
            self.verifier.map(Verifier::before_change).transpose()?;
        }
        if self.job.must_stop() {
            return Ok(Err("Not run: the job was stopped first.".into()));
        }
        self.job.act(one_line(&call.describe(), 120))?;
        if !matches!(call, Call::Read(_)) {
            self.job.writer.sync()?;
            self.job.redactor.before_change();
        }
        let call = match secrets::restored(call, &self.job.redactor, &self.worktree.toolbox) {
            Ok(call) => call,
            Err(refusal) => return Ok(Err(format!("Error: {refusal}"))),
        };
        let marked = |result: ToolResult| result.map_err(|failure| format!("Error: {failure}"));
        let result = match &call {
            Call::Read(read) => return Ok(marked(self.worktree.toolbox.read(read))),
            Call::Write(write) => marked(self.write(write)?),
            Call::Command { command, timeout } => {
                self.command(command, timeout.unwrap_or(DEFAULT_COMMAND_TIME))?
            }
            Call::Delegate { prompt, model, write, read_only } => {
                let (job, worktree) = (self.job, self.worktree);
                delegate::run(job, worktree, prompt, model.as_deref(), write, *read_only)?
            }
        };
        self.worktree.note_touched(self.job)?;
        Ok(result)
    }

    fn write(self, call: &WriteCall) -> Result<ToolResult, Stop> {
        let tracker = &self.worktree.tracker;
        let mut saved = None;
        let result = self.worktree.toolbox.write(call, &mut |paths| {
            let outcome = saved.insert(tracker.before_write(paths));
            outcome.as_ref().map_err(|error| io::Error::other(error.to_string())).copied()
        });
        match (saved, &result) {
            // Over the budget for old bytes, only this call is refused.
            (None | Some(Err(Error::OverBudget { .. })), _) => {}
            // A job that cannot keep the old bytes cannot be undone, so it goes no further.
            (Some(Err(error)), _) => return Err(error.into()),
            // The tool wrote nothing. It may have failed because someone else changed the file, and
            // that change must not be recorded as the job's.
            (Some(Ok(())), Err(failure)) if !failure.is_partial => tracker.cancel_step()?,
            (Some(Ok(())), _) => _ = tracker.after_step()?,
        }
        for notice in self.worktree.toolbox.take_notices() {
            self.job.remark(match notice {
                EditNotice::Dropped { path, lines } => {
                    Remark::warning(AboutWorker::RewriteDropped { lines }).at(path)
                }
                EditNotice::Unlinked { path } => {
                    Remark::warning(AboutWorker::HardLinkSplit).at(path)
                }
            })?;
        }
        match result {
            Err(WriteFailure { text, is_disk_full: true, .. }) => Err(Stop::failed(format!(
                "{text} The project's disk is full: free some space, then resume the job."
            ))),
            result => Ok(result.map_err(|failure| failure.text)),
        }
    }

    fn command(self, script: &str, timeout: Duration) -> Result<ToolResult, Stop> {
        let Self { job, worktree, .. } = self;
        job.redactor.before_command(script);
        if !job.spec.rights.read_only {
            worktree.tracker.before_command()?;
        }
        let start = worktree.toolbox.before_command();
        let ran = worktree.run(job, script, timeout);
        let StepReport { files: changed, not_carried } = worktree.tracker.after_step()?;
        let ran = match ran? {
            Ok(ran) => ran,
            Err(refusal) => return Ok(Err(format!("Error: {refusal}"))),
        };
        let passed = note_command(job, script, &ran)?;
        let mut output = ran.for_model();
        if ran.output.exit == Exit::TimedOut {
            output += &format!("\n{}", prompts::TIMED_OUT);
        }
        for (path, why) in not_carried.iter().take(MAX_NOT_CARRIED) {
            let path = display_path(path, job.spec.subdirectory());
            output += &format!("\n[the change to {path} was not kept: {why}]");
        }
        if let more @ 1.. = not_carried.len().saturating_sub(MAX_NOT_CARRIED) {
            output += &format!("\n[nor were the changes to {more} more files]");
        }
        let changed: Vec<_> = (changed.iter())
            .map(|(kind, path)| ChangedFile {
                path: display_path(path, job.spec.subdirectory()),
                is_new: *kind == ChangeKind::Added,
            })
            .collect();
        let paths: Vec<_> = changed.iter().map(|file| file.path.as_str()).collect();
        let output =
            worktree.toolbox.after_command(&start, output, &changed) + &self.guidelines(&paths);
        Ok(if passed && not_carried.is_empty() { Ok(output) } else { Err(output) })
    }
}

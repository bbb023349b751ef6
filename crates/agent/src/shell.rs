//! Commands in the sandbox, and their output as a model or a host reads it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use reasonix_jobs::{Spec, Store};
use reasonix_sandbox::{Command, Exit, Level, Output, Policy, Result, Sandbox, View};
use reasonix_tools::OUTPUT_LIMIT;

use crate::Settings;

/// Long outputs that stay on disk. Each is bounded, so all are.
const KEPT_OUTPUTS: u32 = 8;

/// Runs one job's commands.
pub(crate) struct Shell {
    sandbox: Sandbox,
    cwd: PathBuf,
    outputs: PathBuf,
    commands: AtomicU32,
}

impl Shell {
    /// `scratch` takes temporary files and long outputs.
    pub(crate) fn new(
        store: &Store,
        spec: &Spec,
        settings: &Settings,
        scratch: &Path,
        view: Option<View>,
    ) -> Result<Self> {
        let sandbox = Sandbox::new(Policy {
            project: spec.project.clone(),
            read_only: spec.rights.read_only,
            network: spec.rights.network || settings.network,
            mode: settings.sandbox,
            writable: settings.writable.clone(),
            hidden: [&settings.hidden[..], &[store.path().to_owned()]].concat(),
            temp: temp_in(scratch),
            cache: command_cache(store, spec),
            pass_env: settings.pass_env.clone(),
            secrets: settings.redactor().secrets().to_vec(),
            presence: Some(scratch.join("commands.lock")),
            view,
        })?;
        let commands = AtomicU32::new(0);
        Ok(Self { sandbox, cwd: spec.cwd.clone(), outputs: temp_in(scratch), commands })
    }

    pub(crate) fn level(&self) -> &Level {
        self.sandbox.level()
    }

    pub(crate) fn run(
        &self,
        script: &str,
        timeout: Duration,
        stop: &dyn Fn() -> bool,
    ) -> Result<Finished> {
        let number = self.commands.fetch_add(1, Ordering::Relaxed) + 1;
        let spill = |number| self.outputs.join(format!("output-{number}.log"));
        if let Some(old) = number.checked_sub(KEPT_OUTPUTS) {
            let _ = std::fs::remove_file(spill(old));
        }
        let command =
            Command { script: script.into(), cwd: self.cwd.clone(), timeout, spill: spill(number) };
        Ok(Finished { output: self.sandbox.run(&command, stop)?, timeout, spill: command.spill })
    }
}

/// The part of a job's scratch directory that its model may read.
pub(crate) fn temp_in(scratch: &Path) -> PathBuf {
    scratch.join("temp")
}

/// Where a project's commands keep their build and package caches.
pub(crate) fn command_cache(store: &Store, spec: &Spec) -> PathBuf {
    store.cache_dir(&spec.project).join("commands")
}

/// A command that has run.
pub(crate) struct Finished {
    pub(crate) output: Output,
    timeout: Duration,
    spill: PathBuf,
}

impl Finished {
    /// The exit code, by the conventions of shells and `timeout` where the command gave none.
    pub(crate) fn exit(&self) -> i32 {
        match self.output.exit {
            Exit::Code(code) => code,
            Exit::Signal(signal) => 128 + signal,
            Exit::TimedOut => 124,
            Exit::Stopped => 130,
        }
    }

    fn condensed(&self, limit: usize) -> reasonix_tools::Condensed {
        let Output { head, tail, omitted, .. } = &self.output;
        reasonix_tools::condense(head, tail, *omitted, limit)
    }

    /// How it ended, where an exit code doesn't say it.
    fn interruption(&self) -> Option<String> {
        match self.output.exit {
            Exit::Code(_) => None,
            Exit::Signal(signal) => Some(format!("killed by signal {signal}")),
            Exit::TimedOut => Some(format!("timed out after {:?}, and was killed", self.timeout)),
            Exit::Stopped => Some("stopped with the job before it finished".into()),
        }
    }

    pub(crate) fn for_model(&self) -> String {
        let condensed = self.condensed(OUTPUT_LIMIT);
        let rest = (condensed.cut && self.output.spilled)
            .then(|| format!("[read or search the full output in {}]", self.spill.display()));
        let ending = self.interruption().unwrap_or_else(|| format!("exit code {}", self.exit()));
        let text = Some(condensed.text.trim_end().to_owned()).filter(|text| !text.is_empty());
        let lines = [text, rest, Some(format!("[{ending}]")), self.output.hint.clone()];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// Enough for a host: the last line of a success, and what failed in a failure.
    pub(crate) fn for_host(&self) -> String {
        if self.exit() == 0 {
            let text = self.condensed(OUTPUT_LIMIT).text;
            return reasonix_base::one_line(
                text.trim_end().lines().next_back().unwrap_or_default(),
                160,
            );
        }
        let ending = self.interruption().map(|ending| format!("\n[{ending}]")).unwrap_or_default();
        format!("{}{ending}", self.condensed(1500).text.trim())
    }
}

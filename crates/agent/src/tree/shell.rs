//! Commands in the sandbox, and their output as a model or a host reads it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use reasonix_control::{Settings, Stop};
use reasonix_jobs::{AboutSandbox, Remark, Severity, Spec, Store};
use reasonix_sandbox::{Command, Exit, Output, Policy, Sandbox, View};
use reasonix_tools::OUTPUT_LIMIT;

use crate::process::job::Job;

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
    ) -> reasonix_sandbox::Result<Self> {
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

    /// The shell of a job's worker. The host is told what the sandbox cannot enforce.
    pub(crate) fn of_job(job: &Job, view: Option<View>) -> Result<Self, Stop> {
        let shell = Self::new(&job.store, &job.spec, &job.settings, &job.dir.scratch(), view)?;
        if let Some(gaps) = shell.sandbox.level().not_enforced() {
            job.warn(AboutSandbox::Gaps(gaps))?;
        }
        Ok(shell)
    }

    pub(crate) fn run(
        &self,
        script: &str,
        timeout: Duration,
        stop: &dyn Fn() -> bool,
    ) -> reasonix_sandbox::Result<Finished> {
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

/// Runs a command, and tells the host what the sandbox had to do with it.
pub(super) fn run_for(
    job: &Job,
    shell: Result<&Shell, &String>,
    script: &str,
    timeout: Duration,
) -> Result<Result<Finished, String>, Stop> {
    let ran = shell.map_err(String::clone).and_then(|shell| {
        shell.run(script, timeout, &|| job.must_stop()).map_err(|error| error.to_string())
    });
    match &ran {
        Ok(finished) => {
            finished
                .output
                .hint
                .iter()
                .try_for_each(|hint| job.warn(AboutSandbox::Hint(hint.clone())))?;
            for path in &finished.output.tampered {
                job.remark(protected_change(path, script))?;
            }
        }
        Err(cause) => job.warn(AboutSandbox::CannotRun { cause: cause.clone() })?,
    }
    Ok(ran)
}

/// The host writes its own config while a command runs, so only a command that names it is blamed.
fn protected_change(path: &str, script: &str) -> Remark {
    if path.split('/').next().is_some_and(|top| script.contains(top)) {
        Remark::new(Severity::Breach, AboutSandbox::ProtectedChanged).at(path)
    } else {
        Remark::warning(AboutSandbox::ProtectedMaybeChanged).at(path)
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

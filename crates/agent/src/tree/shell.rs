//! Commands in the sandbox, and their output as a model or a host reads it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reasonix_base::Relocation;
use reasonix_control::{Settings, Stop};
use reasonix_jobs::{AboutSandbox, Remark, Severity, Spec, Store};
use reasonix_sandbox::{Command, Exit, Observer, Output, Policy, Sandbox, View, tmp_in};
use reasonix_tools::MAX_OUTPUT_BYTES;

use crate::process::job::Job;

/// Long outputs that stay on disk. Each is bounded, so all are.
const MAX_KEPT_OUTPUTS: u32 = 8;

/// Runs one job's commands.
pub(crate) struct Shell {
    sandbox: Sandbox,
    policy: Policy,
    /// Where writes can't be watched, the commands of a job in place run in a shadow of the project.
    in_shadow: OnceLock<Sandbox>,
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
        let policy = Policy {
            project: spec.project.clone(),
            read_only: spec.rights.read_only,
            network: spec.rights.network || settings.network,
            local_ports: settings.local_ports.clone(),
            hide: settings.hide.clone(),
            variables: settings.variables.clone(),
            mode: settings.sandbox,
            memory_mb: settings.command_memory_mb,
            writable: settings.writable.clone(),
            hidden: [&settings.hidden[..], &[store.path().to_owned()]].concat(),
            temp: temp_in(scratch),
            cache: command_cache(store, spec),
            pass_env: settings.pass_env.clone(),
            secrets: settings.redactor().secrets().to_vec(),
            presence: Some(scratch.join("commands.lock")),
            view,
        };
        Ok(Self {
            sandbox: Sandbox::new(policy.clone())?,
            policy,
            in_shadow: OnceLock::new(),
            cwd: spec.cwd.clone(),
            outputs: temp_in(scratch),
            commands: AtomicU32::new(0),
        })
    }

    /// The shell of a job's worker. The host is told if its commands can break the rules by accident.
    pub(crate) fn of_job(job: &Job, view: Option<View>) -> Result<Self, Stop> {
        let shell = Self::new(&job.store, &job.spec, &job.settings, &job.dir.scratch(), view)?;
        let level = shell.sandbox.level();
        if !level.is_full() && !level.is_guarded() {
            job.warn(AboutSandbox::Gaps(level.clone()))?;
        }
        Ok(shell)
    }

    /// Sets who hears of each write in the tree. Call it before the first command.
    pub(crate) fn observe(&self, observer: Arc<dyn Observer>) {
        self.sandbox.observe(observer);
    }

    /// A directory that commands can write, and see at this same path.
    pub(crate) fn temp_dir(&self) -> PathBuf {
        tmp_in(&self.outputs)
    }

    /// Runs the model's command. It starts where its last one ended, cannot read what `hide`
    /// matches, and may leave processes in the background.
    pub(crate) fn run(
        &self,
        shadow: Option<View>,
        script: &str,
        timeout: Duration,
        stop: &dyn Fn() -> bool,
    ) -> reasonix_sandbox::Result<Finished> {
        let command = self.command(script, timeout, &[]);
        let (sandbox, shown_as) = self.sandbox_for(shadow)?;
        let output = sandbox.run_in_session(&command, stop)?;
        Ok(Finished { output, timeout, spill: command.spill, shown_as })
    }

    /// Runs a check once more in the shadow, only to see what it writes there.
    pub(crate) fn repeat(
        &self,
        shadow: View,
        script: &str,
        timeout: Duration,
        stop: &dyn Fn() -> bool,
    ) {
        // If it cannot run it writes nothing, so no change is taken for the check's.
        let _ = self.check(Some(shadow), script, timeout, &[], stop);
    }

    /// The sandbox that runs commands in the shadow, if there is one, and the way back from there.
    fn sandbox_for(
        &self,
        shadow: Option<View>,
    ) -> reasonix_sandbox::Result<(&Sandbox, Option<Relocation>)> {
        let Some(shadow) = shadow else { return Ok((&self.sandbox, None)) };
        let back = Some(Relocation { from: shadow.copy.clone(), to: self.policy.project.clone() });
        if let Some(sandbox) = self.in_shadow.get() {
            return Ok((sandbox, back));
        }
        let sandbox = Sandbox::new(Policy { view: Some(shadow), ..self.policy.clone() })?;
        Ok((self.in_shadow.get_or_init(|| sandbox), back))
    }

    /// Runs the host's command, such as `verify`. It starts in the job's directory, and leaves nothing running.
    pub(crate) fn check(
        &self,
        shadow: Option<View>,
        script: &str,
        timeout: Duration,
        variables: &[(String, String)],
        stop: &dyn Fn() -> bool,
    ) -> reasonix_sandbox::Result<Finished> {
        let command = self.command(script, timeout, variables);
        let (sandbox, shown_as) = self.sandbox_for(shadow)?;
        let output = sandbox.run(&command, stop)?;
        Ok(Finished { output, timeout, spill: command.spill, shown_as })
    }

    /// Ends what the model's commands have left running, and returns when it is gone.
    pub(crate) fn end_background(&self) {
        self.in_shadow.get().unwrap_or(&self.sandbox).end_background();
    }

    fn command(&self, script: &str, timeout: Duration, variables: &[(String, String)]) -> Command {
        let number = self.commands.fetch_add(1, Ordering::Relaxed) + 1;
        let spill = |number| self.outputs.join(format!("output-{number}.log"));
        if let Some(old) = number.checked_sub(MAX_KEPT_OUTPUTS) {
            let _ = std::fs::remove_file(spill(old));
        }
        let (script, variables) = (script.into(), variables.to_vec());
        Command { script, cwd: self.cwd.clone(), variables, timeout, spill: spill(number) }
    }
}

/// Runs the model's command, and tells the host what the sandbox had to do with it.
pub(super) fn run_for(
    job: &Job,
    shell: Result<&Shell, &String>,
    shadow: Option<View>,
    script: &str,
    timeout: Duration,
) -> Result<Result<Finished, String>, Stop> {
    let ran = shell.map_err(String::clone).and_then(|shell| {
        shell.run(shadow, script, timeout, &|| job.must_stop()).map_err(|error| error.to_string())
    });
    report(job, &ran)?;
    Ok(ran)
}

/// Tells the host what the sandbox had to do with a command.
pub(crate) fn report(job: &Job, ran: &Result<Finished, String>) -> Result<(), Stop> {
    let Output { cause, tampered, changed_meanwhile, .. } = match ran {
        Ok(finished) => &finished.output,
        Err(cause) => return job.warn(AboutSandbox::CannotRun { cause: cause.clone() }),
    };
    if let Some(obstacle) = cause {
        job.warn(AboutSandbox::Obstacle(obstacle.clone()))?;
    }
    for path in tampered {
        job.remark(Remark::new(Severity::Breach, AboutSandbox::ProtectedChanged).at(path))?;
    }
    for path in changed_meanwhile {
        job.remark(Remark::warning(AboutSandbox::ProtectedMaybeChanged).at(path))?;
    }
    Ok(())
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
    /// From the shadow that it ran in to the project, which is the only path that the model knows.
    shown_as: Option<Relocation>,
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

    /// All that it printed, as far as that was kept.
    pub(crate) fn full_output(&self) -> String {
        let Output { head, tail, omitted, .. } = &self.output;
        let whole = if *omitted > 0 { std::fs::read(&self.spill).ok() } else { None };
        let whole = whole.unwrap_or_else(|| [&head[..], tail].concat());
        self.as_in_project(String::from_utf8_lossy(&whole).into_owned())
    }

    /// A text that the command wrote, with the project's path in place of the shadow's.
    pub(crate) fn as_in_project(&self, text: String) -> String {
        self.shown_as.as_ref().map(|relocation| relocation.text(&text)).unwrap_or(text)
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
        let condensed = self.condensed(MAX_OUTPUT_BYTES);
        let rest = (condensed.cut && self.output.spilled)
            .then(|| format!("[read or search the full output in {}]", self.spill.display()));
        let ending = self.interruption().unwrap_or_else(|| format!("exit code {}", self.exit()));
        let text = Some(condensed.text.trim_end().to_owned()).filter(|text| !text.is_empty());
        let cause = self.output.cause.as_ref().map(ToString::to_string);
        let lines =
            [text, rest, Some(format!("[{ending}]")), cause, self.moved(), self.background()];
        self.as_in_project(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }

    fn moved(&self) -> Option<String> {
        let directory = self.output.moved_to.as_ref()?;
        Some(if directory.as_os_str().is_empty() {
            "[the shell is back in the job's directory]".into()
        } else {
            format!("[the shell stays in {}; file tools do not follow it]", directory.display())
        })
    }

    fn background(&self) -> Option<String> {
        if self.output.lost_background {
            return Some("[earlier background processes were ended before the check]".into());
        }
        let said = self.output.background_output.as_bytes();
        let said = reasonix_tools::condense(said, &[], 0, MAX_OUTPUT_BYTES).text;
        (!said.trim().is_empty())
            .then(|| format!("[background processes printed meanwhile]\n{}", said.trim_end()))
    }

    /// Enough for a host: the last line of a success, and what failed in a failure.
    pub(crate) fn for_host(&self) -> String {
        if self.exit() == 0 {
            let text = self.as_in_project(self.condensed(MAX_OUTPUT_BYTES).text);
            return reasonix_base::one_line(
                text.trim_end().lines().next_back().unwrap_or_default(),
                160,
            );
        }
        let ending = self.interruption().map(|ending| format!("\n[{ending}]")).unwrap_or_default();
        format!("{}{ending}", self.as_in_project(self.condensed(1500).text).trim())
    }
}

//! Runs commands under one policy.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tempfile::TempPath;

use crate::capture::Capture;
use crate::command::{Command, Exit, Output};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::helper::{Helpers, Request};
use crate::layout::Layout;
use crate::level::{Level, Mechanism, probe};
use crate::policy::{Mode, Policy};
use crate::tamper::Watch;
use crate::{hint, redact};

/// Runs one job's commands. It may be shared between threads.
pub struct Sandbox {
    level: Level,
    layout: Layout,
    environment: Environment,
    secrets: Vec<String>,
    /// The project as the caller spells it, symlinks and all.
    project: PathBuf,
    helpers: Helpers,
    _short_temp: Option<TempPath>,
}

impl Sandbox {
    /// Probes the system and creates the policy's directories. Fails if `Mode::Required` cannot be met.
    pub fn new(policy: Policy) -> Result<Self> {
        let layout = Layout::resolve(&policy)?;
        let level = probe(if policy.read_only { Mode::Auto } else { policy.mode });
        if let (Mode::Required, Mechanism::Unconfined(why)) = (policy.mode, &level.0) {
            return Err(Error::Required(why.clone()));
        }
        let secrets = redact::searchable(&policy.secrets);
        let mut environment = Environment::inherit(
            &policy.pass_env,
            &secrets,
            layout.network || !level.is_confined(),
        );
        let mut short_temp = None;
        if level.has_mount_view() {
            environment.set_temp(Path::new("/tmp"));
        } else {
            short_temp = short_link(&layout.tmp());
            environment.set_temp(short_temp.as_deref().unwrap_or(&layout.tmp()));
        }
        if level.is_confined() {
            environment.confine(&layout);
        }
        Ok(Self {
            level,
            layout,
            environment,
            secrets,
            project: policy.project,
            helpers: Helpers::default(),
            _short_temp: short_temp,
        })
    }

    /// What is enforced on this job's commands.
    pub fn level(&self) -> &Level {
        &self.level
    }

    /// Runs a command to its end, its timeout, or the moment that `stop`, polled every 5 ms, returns true.
    ///
    /// No process of the command is left when this returns.
    pub fn run(&self, command: &Command, stop: &dyn Fn() -> bool) -> Result<Output> {
        if let (true, Mechanism::Unconfined(why)) = (self.layout.read_only, &self.level.0) {
            return Err(Error::ReadOnly(why.clone()));
        }
        if command.script.contains('\0') {
            return Err(Error::BadCommand(
                "it contains a NUL character; write one with printf '\\0'".into(),
            ));
        }
        let request = Request {
            script: command.script.clone(),
            cwd: self.translate(&command.cwd)?,
            mechanism: self.level.0.clone(),
            layout: self.layout.clone(),
            id: run_id(),
        };
        let mut capture = Capture::new(&command.spill, &self.secrets);
        if stop() {
            return Ok(capture.finish(Exit::Stopped));
        }

        let watch = Watch::start(&self.layout, &self.level.0);
        let started = Instant::now();
        let interrupt = || match stop() {
            true => Some(Exit::Stopped),
            false => (started.elapsed() >= command.timeout).then_some(Exit::TimedOut),
        };
        let exit = self
            .helpers
            .call(&request, &self.environment, &interrupt, &mut |bytes| capture.push(bytes));
        let tampered = watch.finish(&command.script);

        let mut output = capture.finish(exit?);
        output.tampered = tampered;
        output.hint = hint::explain(&output, &self.layout, &self.level, &self.environment.withheld);
        Ok(output)
    }

    /// The path at which commands see `cwd`.
    fn translate(&self, cwd: &Path) -> Result<PathBuf> {
        let relative = cwd
            .strip_prefix(&self.project)
            .or_else(|_| cwd.strip_prefix(&self.layout.project))
            .ok();
        let Some(relative) =
            relative.filter(|path| !path.components().any(|part| part == Component::ParentDir))
        else {
            return Err(Error::BadCommand(format!(
                "{} is not inside {}",
                cwd.display(),
                self.project.display()
            )));
        };
        let root =
            if self.level.has_mount_view() { &self.layout.project } else { self.layout.tree() };
        Ok(root.components().chain(relative.components()).collect())
    }
}

fn run_id() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed))
}

/// A short name for a long temp directory. Programs put unix sockets there, whose paths end at about 100 bytes.
fn short_link(directory: &Path) -> Option<TempPath> {
    #[cfg(unix)]
    if directory.as_os_str().len() > 40 {
        let link = |path: &Path| std::os::unix::fs::symlink(directory, path);
        return Some(
            tempfile::Builder::new()
                .prefix("reasonix-")
                .make_in("/tmp", link)
                .ok()?
                .into_temp_path(),
        );
    }
    let _ = directory;
    None
}

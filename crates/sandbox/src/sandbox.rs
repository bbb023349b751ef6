//! Runs commands under one policy.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use reasonix_base::Redactor;
use tempfile::TempPath;

use crate::capture::Capture;
use crate::command::{Command, Exit, Output};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::helper::{Helpers, Request};
use crate::hint;
use crate::layout::Layout;
use crate::level::{Level, Mechanism, probe};
use crate::observer::Observer;
use crate::policy::{Mode, Policy};
use crate::watch::Watch;

/// Runs one job's commands. It may be shared between threads.
pub struct Sandbox {
    level: Level,
    layout: Layout,
    environment: Environment,
    redactor: Redactor,
    /// The project as the caller spells it, symlinks and all.
    project: PathBuf,
    helpers: Helpers,
    observer: OnceLock<Arc<dyn Observer>>,
    _short_temp: Option<TempPath>,
    /// A name for a private copy whose own path would need quotes in a script.
    plain_copy: Option<TempPath>,
}

impl Sandbox {
    /// Probes the system and creates the policy's directories. Fails if `Mode::Required` cannot be met.
    pub fn new(policy: Policy) -> Result<Self> {
        Self::at_level(probe(if policy.read_only { Mode::Auto } else { policy.mode }), policy)
    }

    fn at_level(level: Level, policy: Policy) -> Result<Self> {
        let layout = Layout::resolve(&policy)?;
        if let (Mode::Required, Mechanism::Unconfined(why)) = (policy.mode, &level.0) {
            return Err(Error::Required(why.clone()));
        }
        let redactor = Redactor::new(&policy.secrets);
        let mut environment = Environment::inherit(
            &policy.pass_env,
            redactor.secrets(),
            layout.network || !level.is_confined(),
        );
        let mut short_temp = None;
        if level.has_mount_view() {
            environment.set_temp(Path::new("/tmp"));
        } else {
            // Programs put unix sockets there, whose paths end at about 100 bytes.
            short_temp = Some(layout.tmp())
                .filter(|tmp| tmp.as_os_str().len() > 40)
                .and_then(|tmp| link_in_tmp(&tmp));
            environment.set_temp(short_temp.as_deref().unwrap_or(&layout.tmp()));
            if layout.view.is_some() {
                environment.import_from(layout.tree());
            }
        }
        if level.is_confined() {
            environment.confine(&layout);
        }
        let needs_quotes = |copy: &&Path| !level.has_mount_view() && !is_plain(copy);
        let copy = layout.view.as_ref().map(|view| view.copy.as_path());
        Ok(Self {
            plain_copy: copy.filter(needs_quotes).and_then(link_in_tmp),
            level,
            layout,
            environment,
            redactor,
            project: policy.project,
            helpers: Helpers::default(),
            observer: OnceLock::new(),
            _short_temp: short_temp,
        })
    }

    /// Sets who hears of writes, where [`Level::watches_writes`]. Only the first call counts.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        let _ = self.observer.set(observer);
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
            script: self.redirect(&command.script),
            cwd: self.translate(&command.cwd)?,
            mechanism: self.level.0.clone(),
            layout: self.layout.clone(),
            id: run_id(),
        };
        let mut capture = Capture::new(&command.spill, &self.redactor);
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
        output.hint = hint::explain(&output, &self.layout, &self.level, &self.environment.withheld)
            .or_else(|| hint::stash(&command.script, &output, &self.level));
        Ok(output)
    }

    /// Where a private copy can't take the project's place, a script that names the project means the copy.
    fn redirect(&self, script: &str) -> String {
        let copy = self.layout.view.as_ref().filter(|_| !self.level.has_mount_view());
        let copy = copy.map(|view| self.plain_copy.as_deref().unwrap_or(&view.copy));
        match copy.filter(|copy| is_plain(copy)).and_then(Path::to_str).zip(self.project.to_str()) {
            Some((copy, project)) => replace_path(script, project, copy),
            None => script.to_owned(),
        }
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

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-+@".contains(c)
}

/// Whether a path means the same in a script with quotes and without.
fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.chars().all(|c| is_in_name(c) || c == '/'))
}

/// Replaces a directory's path wherever it is whole.
fn replace_path(script: &str, old: &str, new: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in script.match_indices(old) {
        let end = at + old.len();
        if !script[..at].ends_with(is_in_name) && !script[end..].starts_with(is_in_name) {
            replaced.extend([&script[done..at], new]);
            done = end;
        }
    }
    replaced + &script[done..]
}

fn run_id() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed))
}

/// A short, plain name for a directory.
#[cfg(unix)]
fn link_in_tmp(directory: &Path) -> Option<TempPath> {
    let link = |path: &Path| std::os::unix::fs::symlink(directory, path);
    Some(tempfile::Builder::new().prefix("reasonix-").make_in("/tmp", link).ok()?.into_temp_path())
}

#[cfg(not(unix))]
fn link_in_tmp(_: &Path) -> Option<TempPath> {
    None
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn without_a_sandbox(dir: &Path, mode: Mode, read_only: bool) -> Result<Sandbox> {
        let (project, temp, cache) = (dir.to_owned(), dir.join("temp"), dir.join("cache"));
        let policy = Policy { project, temp, cache, mode, read_only, ..Policy::default() };
        Sandbox::at_level(Level(Mechanism::Unconfined("there is no Landlock".into())), policy)
    }

    #[test]
    fn required_refuses_a_system_with_no_sandbox() {
        let dir = tempfile::tempdir().unwrap();
        let refusal = without_a_sandbox(dir.path(), Mode::Required, false).err().unwrap();
        assert!(matches!(&refusal, Error::Required(why) if why == "there is no Landlock"));
        assert!(without_a_sandbox(dir.path(), Mode::Auto, false).is_ok());
    }

    #[test]
    fn a_read_only_job_runs_no_command_unconfined() {
        let dir = tempfile::tempdir().unwrap();
        let command = Command {
            script: "echo x > made".into(),
            cwd: dir.path().to_owned(),
            timeout: Duration::from_mins(1),
            spill: dir.path().join("spill"),
        };
        for mode in [Mode::Auto, Mode::Off] {
            let ran = without_a_sandbox(dir.path(), mode, true).unwrap().run(&command, &|| false);
            assert!(matches!(ran, Err(Error::ReadOnly(_))), "{ran:?}");
        }
    }

    #[test]
    fn only_the_whole_path_of_the_project_is_replaced() {
        let script = "cd /w/app && cat '/w/app/a' /w/app2 /x/w/app --dir=/w/app";
        assert_eq!(
            replace_path(script, "/w/app", "/copy"),
            "cd /copy && cat '/copy/a' /w/app2 /x/w/app --dir=/copy"
        );
    }
}

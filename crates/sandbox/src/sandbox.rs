//! Runs commands under one policy.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use reasonix_base::{Hide, Redactor, Relocation, enter, is_plain_path};
use tempfile::TempPath;

use crate::capture::Capture;
use crate::command::{Command, Exit, Output};
use crate::directory::{self, Trail, link_in_tmp};
use crate::duties::Duties;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::helper::{Exiting, Helper};
use crate::hint;
use crate::layout::Layout;
use crate::level::Level;
use crate::memory;
use crate::observer::Observer;
use crate::obstacle::Obstacle;
use crate::policy::{Mode, Policy};
use crate::probe::probe_in;
use crate::protected::Snapshot;
use crate::protocol::Script;

/// Programs put unix sockets in their temporary directory, and those paths end at about 100 bytes.
const MAX_TEMP_PATH_BYTES: usize = 40;

/// Runs one job's commands. It may be shared between threads.
pub struct Sandbox {
    level: Level,
    layout: Layout,
    hide: Hide,
    environment: Environment,
    redactor: Redactor,
    memory_mb: u32,
    /// The project as the caller spells it, symlinks and all.
    project: PathBuf,
    observer: OnceLock<Arc<dyn Observer>>,
    session: Mutex<Session>,
    exiting: Exiting,
    _short_temp: Option<TempPath>,
    /// A name for a private copy whose own path would need quotes in a script.
    plain_copy: Option<TempPath>,
}

/// What lasts from one of the model's commands to the next.
#[derive(Default)]
struct Session {
    /// Where the last command ended, as commands see it.
    directory: Option<PathBuf>,
    /// Kept for as long as background processes live in it.
    helper: Option<Helper>,
    lost_background: bool,
}

impl Sandbox {
    /// Probes the system and creates the policy's directories. Fails where no command may run.
    pub fn new(policy: Policy) -> Result<Self> {
        let mode = if policy.read_only { Mode::Auto } else { policy.mode };
        reasonix_base::create_private_dir(&policy.temp)?;
        let level = probe_in(mode, Some(&policy.temp));
        match level.refusal(mode) {
            Some(Error::NoSandbox(why)) if policy.read_only => return Err(Error::ReadOnly(why)),
            Some(refusal) => return Err(refusal),
            None => {}
        }
        let layout = Layout::resolve(&policy, &level)?;
        let hide = Hide::new(&policy.hide, &layout.project);
        let redactor = Redactor::new(&policy.secrets);
        let tmp = if level.has_mount_view() { "/tmp".into() } else { layout.tmp() };
        let is_long = tmp.as_os_str().len() > MAX_TEMP_PATH_BYTES;
        let short_temp = if is_long { link_in_tmp(&tmp) } else { None };
        let tmp = short_temp.as_deref().unwrap_or(&tmp);
        let tree = layout.visible_tree(&level);
        let needs_quotes = tree != layout.project && !is_plain_path(tree);
        Ok(Self {
            plain_copy: if needs_quotes { link_in_tmp(tree) } else { None },
            environment: Environment::new(&policy, redactor.secrets(), &layout, &level, tmp)?,
            hide: hide.map_err(|error| Error::BadGlob(error.to_string()))?,
            level,
            layout,
            redactor,
            memory_mb: policy.memory_mb.unwrap_or_else(memory::half_the_machines),
            project: policy.project,
            observer: OnceLock::new(),
            session: Mutex::default(),
            exiting: Exiting::default(),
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
    /// It stands alone: [`Policy::hide`] doesn't bind it, and none of its processes is left when this returns.
    pub fn run(&self, command: &Command, stop: &dyn Fn() -> bool) -> Result<Output> {
        let script = self.script(command, None)?;
        self.execute(&mut None, &Hide::default(), command, script, stop)
    }

    /// Runs a command as the next in a terminal: it starts where the last one ended, and what it
    /// leaves in the background lives until [`Sandbox::end_background`].
    pub fn run_in_session(&self, command: &Command, stop: &dyn Fn() -> bool) -> Result<Output> {
        let mut session = enter(&self.session);
        let mut script = self.script(command, session.directory.as_deref())?;
        let (started_in, trail) = (script.cwd.clone(), Trail(self.layout.tmp().join(".cwd")));
        script.text = trail.laid_by(&script.text);
        script.variables.push((directory::VARIABLE.into(), trail.0.clone().into()));
        script.keeps_background = true;

        let ran = self.execute(&mut session.helper, &self.hide, command, script, stop);
        if matches!(ran, Err(Error::DirectoryGone(_))) {
            session.directory = None;
        }
        let mut output = ran?;
        output.lost_background = std::mem::take(&mut session.lost_background);
        if let Some(ended_in) = trail.end().filter(|ended_in| *ended_in != started_in) {
            let shown = ended_in.strip_prefix(self.translate(&command.cwd)?).unwrap_or(&ended_in);
            output.moved_to = Some(shown.to_owned());
            session.directory = Some(ended_in);
        }
        Ok(output)
    }

    /// Ends the session's background processes, and returns when they are gone.
    pub fn end_background(&self) {
        let mut session = enter(&self.session);
        if let Some(helper) = session.helper.take() {
            helper.end(&self.exiting);
            session.lost_background = true;
        }
    }

    /// The command as the helper takes it. It starts in `directory`, if that is given.
    fn script(&self, command: &Command, directory: Option<&Path>) -> Result<Script> {
        if command.script.contains('\0') {
            return Err(Error::BadCommand(
                "it contains a NUL character; write one with printf '\\0'".into(),
            ));
        }
        if let Some(why) = reasonix_base::shell::misreading(&command.script) {
            return Err(Error::BadCommand(why.into()));
        }
        let start = self.translate(&command.cwd)?;
        let cwd = directory.unwrap_or(&start);
        let tree = self.layout.visible_tree(&self.level);
        let inside = cwd.strip_prefix(tree).or(start.strip_prefix(tree)).unwrap_or(Path::new(""));
        let path = self.environment.path_with_venv(&self.layout, &self.level, inside);
        let given = command.variables.iter().map(|(name, value)| (name.into(), value.into()));
        Ok(Script {
            text: self.redirect(&command.script)?,
            cwd: cwd.to_owned(),
            variables: path
                .map(|it| (OsString::from("PATH"), it))
                .into_iter()
                .chain(given)
                .collect(),
            keeps_background: false,
            memory_mb: self.memory_mb,
        })
    }

    /// Runs `script` in the helper in `slot` or a new one, and leaves there one that has background processes.
    fn execute(
        &self,
        slot: &mut Option<Helper>,
        hide: &Hide,
        command: &Command,
        script: Script,
        stop: &dyn Fn() -> bool,
    ) -> Result<Output> {
        let mut capture = Capture::new(&command.spill, &self.redactor);
        if stop() {
            return Ok(capture.finish(Exit::Stopped));
        }
        let protected = Snapshot::take(&self.layout, &self.level);
        let started = Instant::now();
        let mut helper = match slot.take() {
            Some(helper) => helper,
            None => Helper::start(self.duties(hide), &self.environment)?,
        };
        let interrupt = || {
            if stop() {
                return Some(Exit::Stopped);
            }
            (started.elapsed() >= command.timeout).then_some(Exit::TimedOut)
        };
        let ending = helper.run(script, &interrupt, &mut |bytes| capture.push(bytes));
        let findings = helper.take_findings();
        if helper.is_busy() {
            *slot = Some(helper);
        } else {
            helper.end(&self.exiting);
        }
        let (tampered, changed_meanwhile) = protected.compare(&findings.protected_writes);

        let ending = ending?;
        let mut output = Output {
            refused: findings.refused,
            tampered,
            changed_meanwhile,
            background_output: self.redactor.apply(ending.background_output),
            ..capture.finish(ending.exit)
        };
        let (layout, level, withheld) = (&self.layout, &self.level, &self.environment.withheld);
        output.cause = (ending.is_out_of_memory.then_some(Obstacle::Memory(self.memory_mb)))
            .or_else(|| hint::cause(&command.script, &output, layout, level, withheld));
        Ok(output)
    }

    fn duties(&self, hide: &Hide) -> Duties {
        let needs_list = !self.level.guard && self.level.is_confined();
        Duties {
            level: self.level.clone(),
            layout: if needs_list { self.layout.hiding(hide) } else { self.layout.clone() },
            hide: hide.clone(),
            observer: self.observer.get().cloned(),
        }
    }

    /// Where a private copy can't take the project's place, a script that names the project means the copy.
    fn redirect(&self, script: &str) -> Result<String> {
        let tree = self.plain_copy.as_deref().unwrap_or(self.layout.visible_tree(&self.level));
        if tree == self.layout.project {
            return Ok(script.to_owned());
        }
        let tree = &crate::plain_name(tree);
        let moved = Relocation { from: self.project.clone(), to: tree.to_owned() }.text(script);
        if moved != script && !is_plain_path(tree) {
            let why =
                "it names the project by its full path, but works in a copy. Use relative paths";
            return Err(Error::BadCommand(why.into()));
        }
        Ok(moved)
    }

    /// The path at which commands see `cwd`.
    fn translate(&self, cwd: &Path) -> Result<PathBuf> {
        match cwd.strip_prefix(&self.project).or_else(|_| cwd.strip_prefix(&self.layout.project)) {
            Ok(inside) if !inside.components().any(|part| part == Component::ParentDir) => {
                let tree = self.layout.visible_tree(&self.level);
                Ok(tree.components().chain(inside.components()).collect())
            }
            _ => Err(Error::BadCommand(format!(
                "{} is not inside {}",
                cwd.display(),
                self.project.display()
            ))),
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.end_background();
    }
}

//! One run of the host's command, with its results by test.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

use reasonix_base::Redactor;
use reasonix_base::folders::{self, Folder};
use reasonix_evidence::Run;
use reasonix_evidence::results::{self, Focus, Naming, ReportFile, Results};
use reasonix_sandbox::View;
use serde::{Deserialize, Serialize};

use super::infra_failure::{InfraFailure, NOT_EXECUTABLE};
use crate::process::job::Job;
use crate::tree::shell::{Finished, Shell};

const MAX_REPORT_BYTES: u64 = 64 << 20;
const MAX_TAIL_BYTES: usize = 1500;

/// A probe may make a loop endless. Its timeout is this many times the normal run, plus `GRACE` for
/// a busy machine.
const TIMEOUT_FACTOR: u32 = 5;
const GRACE: Duration = Duration::from_secs(5);

/// What one run of a check showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub run: Run,
    pub duration: Duration,
    /// For a host: the last line of a success, and what failed in a failure.
    pub tail: String,
    /// The command, its output and how it ended.
    #[serde(skip)]
    pub for_model: String,
    /// All that it printed, if it failed and ran no test: a linter's or a compiler's complaints.
    #[serde(skip)]
    pub output: String,
    /// Why it could not test the code, if so.
    #[serde(rename = "hindrance")]
    pub infra_failure: Option<InfraFailure>,
}

/// Runs checks in one directory, and reads their results.
pub(super) struct CheckRunner<'a> {
    pub(super) shell: &'a Shell,
    /// Where the command runs, if the tracker keeps it out of the job's tree.
    pub(super) shadow: Option<View>,
    /// The directory that the command starts in, as it sees it.
    pub(super) cwd: &'a Path,
    /// The folders to search for report files that the command wrote.
    pub(super) written: &'a [PathBuf],
    pub(super) redactor: &'a Redactor,
}

impl CheckRunner<'_> {
    /// Runs a command and reads its results. `on_end` sees how it ended first.
    pub(super) fn check(
        &self,
        command: &str,
        timeout: Duration,
        stop: &dyn Fn() -> bool,
        on_end: impl FnOnce(&Result<Finished, String>),
    ) -> Checked {
        self.check_focused(command, timeout, &Focus::default(), stop, on_end)
    }

    pub(super) fn check_focused(
        &self,
        command: &str,
        timeout: Duration,
        focus: &Focus,
        stop: &dyn Fn() -> bool,
        on_end: impl FnOnce(&Result<Finished, String>),
    ) -> Checked {
        let (reports, variables) = self.prepare(focus).unzip();
        let script =
            reports.as_ref().map_or(command.into(), |it| Naming::command(command, it.path()));
        let since = reports.as_ref().and_then(|dir| dir.path().metadata().ok()?.modified().ok());
        let (variables, started) = (variables.unwrap_or_default(), Instant::now());
        let ran = self.shell.check(self.shadow.clone(), &script, timeout, &variables, stop);
        let ran = ran.map_err(|error| error.to_string());
        on_end(&ran);
        let finished = match ran {
            Ok(finished) => finished,
            Err(refusal) => return Checked::refused(command, refusal),
        };
        let duration = started.elapsed();

        let output = finished.full_output();
        let ours = reports.iter().flat_map(|dir| fs::read_dir(dir.path())).flatten().flatten();
        let ours = ours.map(|entry| entry.path());
        let ours = ours.filter(|path| path.extension().is_some_and(|it| it != "cjs"));
        let mut found = self.read(&finished, ours);
        let mut results = results::read(&output, &found, self.cwd);
        // Searching the project takes time, and is of use only where names are missing.
        if let Some(since) =
            since.filter(|_| !results.is_readable() || results.unnamed().total() > 0)
        {
            let in_shadow = self.shadow.as_ref().map(|view| std::slice::from_ref(&view.copy));
            let dirs = in_shadow.unwrap_or(self.written).iter();
            let written = self.read(&finished, dirs.flat_map(|dir| reports_in(dir, since)));
            if !written.is_empty() {
                found.extend(written);
                results = results::read(&output, &found, self.cwd);
            }
        }

        let run = Run::new(&self.redactor.apply(command.into()), finished.exit(), results);
        let tail = if run.exit == 0 && !run.passes() {
            end_of(&output, MAX_TAIL_BYTES)
        } else {
            finished.for_host()
        };
        Checked {
            infra_failure: InfraFailure::of(command, &finished, &run),
            for_model: self.redactor.apply(format!("$ {command}\n{}", finished.for_model())),
            tail: self.redactor.apply(tail),
            output: if run.passes() || run.ran() > 0 {
                String::new()
            } else {
                self.redactor.apply(output)
            },
            run,
            duration,
        }
    }

    /// Makes a directory for the runner's reports. Without one, its output still names failures.
    fn prepare(&self, focus: &Focus) -> Option<(tempfile::TempDir, Vec<(String, String)>)> {
        let temp = self.shell.temp_dir();
        reasonix_base::create_private_dir(&temp).ok()?;
        let dir = tempfile::Builder::new().prefix("results-").tempdir_in(temp).ok()?;
        let naming = Naming::new(
            dir.path(),
            focus,
            |name| env::var(name).ok(),
            |path| fs::read_to_string(path).ok(),
        );
        naming.files.iter().try_for_each(|(path, text)| fs::write(path, text)).ok()?;
        Some((dir, naming.env.into_iter().map(|(name, value)| (name.into(), value)).collect()))
    }

    /// The command chose these files, so a link or a pipe among them is not followed.
    fn read(&self, by: &Finished, paths: impl Iterator<Item = PathBuf>) -> Vec<ReportFile> {
        let read = |path: PathBuf| {
            path.symlink_metadata()
                .ok()
                .filter(|it| it.is_file() && it.len() <= MAX_REPORT_BYTES)?;
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            Some(ReportFile { path, text: self.redactor.apply(by.as_in_project(text)) })
        };
        paths.filter_map(read).collect()
    }
}

impl Checked {
    /// How long the same command may take on altered files.
    pub(super) fn probe_timeout(&self, job: &Job) -> Duration {
        (self.duration * TIMEOUT_FACTOR + GRACE).min(job.settings.verify_timeout)
    }

    /// A command that could not be started.
    pub(super) fn refused(command: &str, cause: String) -> Self {
        Self {
            run: Run::new(command, NOT_EXECUTABLE, Results::default()),
            duration: Duration::ZERO,
            tail: cause.clone(),
            infra_failure: Some(InfraFailure::Refused(cause.clone())),
            for_model: cause,
            output: String::new(),
        }
    }

    /// What stands for `verify` in a job that has only examples.
    pub(super) fn of_nothing() -> Self {
        let (duration, tail, for_model, output, infra_failure) = Default::default();
        Self {
            run: Run::new("", 0, Results::default()),
            duration,
            tail,
            for_model,
            output,
            infra_failure,
        }
    }
}

/// The last lines of an output that fit in `max_bytes`, without colours.
pub(super) fn end_of(output: &str, max_bytes: usize) -> String {
    let recent = &output[output.ceil_char_boundary(output.len().saturating_sub(4 * max_bytes))..];
    let plain = anstream::adapter::strip_str(recent).to_string();
    let plain = plain.trim_end();
    let start = plain.ceil_char_boundary(plain.len().saturating_sub(max_bytes));
    let whole_lines = plain[start..].split_once('\n').filter(|_| start > 0);
    whole_lines.map_or(&plain[start..], |(_, rest)| rest).into()
}

/// The reports that a run wrote below `dir`. Build folders are searched, as Maven and Gradle write there.
fn reports_in(dir: &Path, since: SystemTime) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &ignore::DirEntry| {
        let name = entry.file_name();
        let kind = folders::by_name(name.as_encoded_bytes());
        let is_cargos = name == "target" && entry.path().join("CACHEDIR.TAG").exists();
        name != ".git" && !is_cargos && !matches!(kind, Some(Folder::Dependencies | Folder::Cache))
    };
    let walk =
        ignore::WalkBuilder::new(dir).standard_filters(false).filter_entry(is_searched).build();
    let is_new = move |entry: &ignore::DirEntry| {
        results::may_be_report(entry.path())
            && entry.metadata().is_ok_and(|it| it.modified().is_ok_and(|time| time >= since))
    };
    walk.flatten().filter(is_new).map(ignore::DirEntry::into_path)
}

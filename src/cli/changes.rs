//! `reasonix undo`, `apply` and `commit`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reasonix_api::{ChangesRequest, Move, MoveReply};
use reasonix_jobs::{JobId, Record};
use reasonix_ui::follow::follow;
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::style;

use super::Console;

/// A command with more paths than this would be too long to check by eye.
const MAX_PATHS_IN_COMMAND: usize = 30;

impl Console {
    pub(super) fn move_changes(
        &mut self,
        action: Move,
        mut id: String,
        mut paths: Vec<PathBuf>,
        message: Option<String>,
    ) -> Result<bool> {
        let service = &self.service;
        // As in `reasonix undo src/a.py`, where the id is left out.
        let is_path = id.parse::<JobId>().is_err() || Path::new(&id).exists();
        if is_path && !id.is_empty() && service.find_loosely(&id).is_err() {
            paths.insert(0, std::mem::replace(&mut id, "last".into()).into());
        }
        let job = match action {
            Move::Undo | Move::Commit => service.find_undoable(&id)?,
            Move::Apply => service.find_work(&id)?,
        };
        let here = dunce::canonicalize(".").context("Cannot read the current directory")?;
        // Outside the job's project, a relative path can only be meant as the job shows it.
        let base = if here.starts_with(&job.spec.project) { &here } else { &job.spec.cwd };
        let paths: Vec<_> = paths.iter().map(|path| base.join(path)).collect();
        let as_text = paths.iter().map(|path| path.to_string_lossy().into_owned());
        let request = ChangesRequest { paths: as_text.collect(), message };
        let (moved, _) = follow(service, None, self.json, |wait| {
            service.move_changes(&job, action, &request, wait)
        })?;
        let steps = match action {
            _ if !moved.conflicts.is_empty() => around_conflict(&job, &moved, action, &paths, base),
            _ if moved.files.is_empty() => Vec::new(),
            Move::Undo => vec![Step::new("To bring it back", format!("apply {}", job.id()))],
            Move::Apply => vec![Step::undo(job.id())],
            Move::Commit => Vec::new(),
        };
        self.print(&moved, |out, _| {
            out.lines(&style::moved(&moved)).and_then(|()| out.steps(steps))
        })?;
        Ok(moved.conflicts.is_empty()
            && moved.verify.is_none_or(|verify| verify.ran.exit == Some(0)))
    }
}

/// One conflict stops the whole action, so this offers the same command for the files that have none.
/// `asked` are the paths that the user named, if any, and `base` is where relative paths start.
fn around_conflict(
    job: &Record,
    reply: &MoveReply,
    action: Move,
    asked: &[PathBuf],
    base: &Path,
) -> Vec<Step> {
    let (id, verb) = (
        job.id(),
        match action {
            Move::Undo => "undo",
            Move::Apply => "apply",
            Move::Commit => "commit",
        },
    );
    let changed = job.result().into_iter().flat_map(|result| &result.touched);
    let free =
        changed.filter(|path| !reply.conflicts.contains(path)).map(|it| job.spec.cwd.join(it));
    let wanted =
        free.filter(|path| asked.is_empty() || asked.iter().any(|it| path.starts_with(it)));
    let quoted = wanted.filter_map(|path| {
        let path = path.strip_prefix(base).unwrap_or(&path).to_str()?;
        let dot = if path.starts_with('-') { "./" } else { "" };
        Some(shlex::try_quote(&format!("{dot}{path}")).ok()?.into_owned())
    });
    let quoted: Vec<_> = quoted.collect();
    let paths =
        if quoted.len() > MAX_PATHS_IN_COMMAND { "PATH...".into() } else { quoted.join(" ") };
    let by_hand = Step::new("To see the change, and merge it by hand", format!("diff {id}"));
    let the_rest = Step::new(format!("To {verb} the other files"), format!("{verb} {id} {paths}"));
    [by_hand].into_iter().chain((!quoted.is_empty()).then_some(the_rest)).collect()
}

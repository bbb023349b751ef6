//! Operations on disk.
//!
//! Each is a directory, `PROJECT/NUMBER`, and is never changed once it has a `done` file:
//!
//! | File | Holds |
//! |---|---|
//! | `operation.json` | An [`Operation`] |
//! | `changes.json`, `contents.pack` | Its [`Details`], and the bytes of both sides |
//! | `done` | Nothing. It is made after the last write in the project |
//!
//! A patch lists the operations that moved it in a file of its own, so that the cost of finding
//! them doesn't grow with the log.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reasonix_base::{Context, create_private_dir, if_present, remove_tree};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::position::Position;
use crate::error::Result;
use crate::patch::Patch;
use crate::store::log::{self, Header};
use crate::store::{Change, Pack, open_private, tail};

const OPERATION: &str = "operation.json";
const DETAILS: &str = "changes.json";
const DONE: &str = "done";
const INDEX: &str = "operations";
/// In a project's directory. Its date is that of the latest operation.
pub(super) const LATEST: &str = "latest";

/// What an operation does to its patches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Reverts the applied ones, and discards the held ones.
    Undo,
    /// Applies those that are not applied. If the user already made the same change by hand, it now
    /// counts as the job's, so undo will revert it.
    Apply,
    /// As `Apply`, for a job that applies its own result. A change that is already there does not
    /// become the job's.
    Land,
    /// Reverts a landing that failed its check. The patches are held again.
    Withdraw,
}

/// What an undo, an apply or a landing did, in brief.
#[derive(Debug, Serialize, Deserialize)]
pub struct Operation {
    #[serde(flatten)]
    pub(super) header: Header,
    pub action: Action,
    /// The job that was undone or applied, or that landed its member.
    pub by: String,
    /// Nanoseconds since 1970.
    pub at: u64,
    /// Where it left each patch that it moved.
    pub positions: BTreeMap<String, Position>,
    /// The groups of patches that it moved together, in order.
    pub(super) groups: Vec<Vec<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Details {
    /// The writes that it planned.
    pub(super) writes: Vec<Change>,
    /// Each group's changes as they were written to the project, always in the direction of
    /// applying. The opposite action starts from these, so it reverses this one exactly.
    pub(super) groups: Vec<Vec<Change>>,
}

/// An operation, and where it is kept.
pub(super) struct StoredOperation {
    pub(super) dir: PathBuf,
    pub(super) operation: Operation,
}

impl StoredOperation {
    /// Puts an operation in the log, durably. The project may be written once this returns.
    pub(super) fn begin(
        dir: PathBuf,
        operation: Operation,
        details: &mut Details,
        patches: &[&Patch],
    ) -> Result<Self> {
        create_private_dir(&dir)?;
        if !details.writes.is_empty() || !details.groups.is_empty() {
            let pack = Pack::in_dir(&dir);
            let groups = details.groups.iter_mut().flatten();
            pack.keep_all(details.writes.iter_mut().chain(groups))?;
            pack.sync()?;
            write_json(&dir.join(DETAILS), details)?;
        }
        write_json(&dir.join(OPERATION), &operation)?;
        let name = dir.iter().skip(dir.iter().count() - 2).map(|part| part.to_string_lossy());
        let line = name.collect::<Vec<_>>().join("/") + "\n";
        for path in patches.iter().map(|patch| patch.dir.join(INDEX)) {
            let mut index = open_private(&path)?;
            let end = tail::cut_torn_line(&index).and_then(|end| index.seek(SeekFrom::Start(end)));
            let written = end.and_then(|_| index.write_all(line.as_bytes()));
            written.and_then(|()| index.sync_data()).doing("write", &path)?;
        }
        Ok(Self { dir, operation })
    }

    pub(super) fn finish(&self) -> Result<()> {
        open_private(&self.dir.join(DONE))?;
        let _ = open_private(&self.dir.with_file_name(LATEST))?.set_modified(SystemTime::now());
        Ok(())
    }

    pub(super) fn is_done(&self) -> bool {
        self.dir.join(DONE).exists()
    }

    /// `None` if `dir` holds no operation: it was rolled back, or has not begun.
    pub(super) fn read(dir: PathBuf) -> Result<Option<Self>> {
        let path = dir.join(OPERATION);
        let Some(json) = if_present(fs::read(&path)).doing("read", &path)? else { return Ok(None) };
        Header::check(&json, &path)?;
        Ok(Some(Self { operation: log::parse(&json, &path)?, dir }))
    }

    pub(super) fn details(&self) -> Result<Details> {
        let mut details: Details = read_json(&self.dir.join(DETAILS))?.unwrap_or_default();
        let (pack, groups) = (Pack::in_dir(&self.dir), details.groups.iter_mut().flatten());
        details.writes.iter_mut().chain(groups).for_each(|change| pack.claim_change(change));
        Ok(details)
    }

    /// The operations that moved a patch, the latest first. `root` has the logs of all projects, as
    /// a project that is renamed gets a new one.
    pub(super) fn history(
        root: &Path,
        patch: &Patch,
    ) -> Result<impl Iterator<Item = Result<Self>> + use<>> {
        let path = patch.dir.join(INDEX);
        let index = if_present(File::open(&path).and_then(tail::lines_from_end));
        let (names, root) = (index.doing("read", &path)?.into_iter().flatten(), root.to_owned());
        let read = move |name: io::Result<_>| Self::read(root.join(name.doing("read", &path)?));
        Ok(names.map(read).filter_map(Result::transpose))
    }
}

/// Removes the operation in `dir` from the log atomically, and then deletes its files.
pub(super) fn remove(dir: &Path) -> Result<()> {
    let path = dir.join(OPERATION);
    if_present(fs::remove_file(&path)).doing("remove", &path)?;
    Ok(remove_tree(dir)?)
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let (draft, json) =
        (path.with_extension("new"), serde_json::to_vec(value).doing("write", path)?);
    let mut file = open_private(&draft)?;
    let written = file.write_all(&json).and_then(|()| file.sync_data());
    Ok(written.and_then(|()| fs::rename(&draft, path)).doing("write", path)?)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let json = if_present(fs::read(path)).doing("read", path)?;
    json.map(|json| log::parse(&json, path)).transpose()
}

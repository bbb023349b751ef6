//! What can go wrong, in words that give the cause and the fix.

use std::path::PathBuf;

use reasonix_base::IoError;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to measure, restore or collect changes.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] IoError),
    /// Keeping a file's old bytes would take the job past its budget.
    #[error(
        "a copy of {path} would take this job past the {} MB that it may keep for undo; raise undo_budget_mb, or change the file yourself",
        budget >> 20
    )]
    OverBudget { path: String, budget: u64 },
    /// A command could destroy more data in the project than the budget lets us copy first.
    #[error(
        "the command was not run: nothing keeps it from overwriting files in the project, and copies of them would take {} MB, the largest part for {}. \
         A job may keep {} MB for undo. Raise undo_budget_mb, or add what you can get again to `replaceable` in the config",
        bytes.div_ceil(1 << 20),
        most.display(),
        budget >> 20
    )]
    TooBigToBackUp { most: PathBuf, bytes: u64, budget: u64 },
    /// A stored file is not what was written.
    #[error("{} is damaged: {detail}", path.display())]
    Damaged { path: PathBuf, detail: String },
    /// A stored file is in a later format.
    #[error("{} has format version {version}, which is newer than this program; upgrade reasonix", path.display())]
    Newer { path: PathBuf, version: u32 },
    /// A write was announced for a path that the tracked tree does not contain.
    #[error("{} is outside {}, so a change to it could not be undone", path.display(), tree.display())]
    Outside { path: PathBuf, tree: PathBuf },
    /// A write was announced by a relative path.
    #[error("cannot track a write to {}: the path must be absolute", .0.display())]
    Relative(PathBuf),
    /// Someone wrote a file between the planning of a merge and its execution.
    #[error("{} changed during the merge; try again", .0.display())]
    Raced(PathBuf),
    /// A merge would make two files whose names are one to the disk.
    #[error(
        "cannot create {} beside {}, as this disk takes the two names for one; rename one of them",
        path.display(),
        other.display()
    )]
    SameName { path: PathBuf, other: PathBuf },
    /// A merge failed, and so did taking it back.
    #[error(
        "{cause}; taking back the files already written failed too ({rollback}). Nothing is lost: fix the cause and repeat the action"
    )]
    HalfDone { cause: Box<Error>, rollback: Box<Error> },
    /// Git is missing, or failed.
    #[error("{0}")]
    Git(String),
    /// The tracker was closed while it filled its shadow.
    #[error("no command can begin, because the job is ending")]
    Closed,
}

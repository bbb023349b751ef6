//! The user's repository, which is only ever read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use reasonix_changes::{git, git_command};

/// How far back the search for tasks goes.
pub(super) const MAX_COMMITS: usize = 1000;

/// A checkout with at least one commit.
pub(super) struct UserRepository {
    pub(super) root: PathBuf,
    /// Where `eval` was started, relative to the root. Jobs and tests run there.
    pub(super) subdirectory: PathBuf,
}

/// A commit that is not a merge.
#[derive(Clone)]
pub(super) struct PastCommit {
    pub(super) id: String,
    /// `None` for the first commit, and for the oldest in a shallow clone.
    pub(super) parent: Option<String>,
    pub(super) subject: String,
    pub(super) message: String,
}

/// What a commit did to one file.
pub(super) struct CommitChange {
    /// From the root, as git spells it.
    pub(super) path: Vec<u8>,
    pub(super) before: BlobRef,
    pub(super) after: BlobRef,
}

/// A file in one commit. Where it is missing, the mode and the id are all zeros.
pub(super) struct BlobRef {
    pub(super) mode: String,
    pub(super) id: String,
}

impl CommitChange {
    pub(super) fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

impl BlobRef {
    pub(super) fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

impl UserRepository {
    pub(super) fn open(root: &Path, cwd: &Path) -> Result<Self> {
        ensure!(
            root.join(".git").exists(),
            "{} is not in a git repository. eval makes its tasks from commits: run it in a clone.",
            cwd.display()
        );
        let this = Self { root: root.into(), subdirectory: cwd.strip_prefix(root)?.into() };
        let head = git::text(this.git().args(["rev-list", "-1", "--ignore-missing", "HEAD"]))?;
        ensure!(!head.is_empty(), "This repository has no commits yet, so eval has no tasks.");
        Ok(this)
    }

    fn git(&self) -> Command {
        git_command(&self.root)
    }

    pub(super) fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn is_shallow(&self) -> Result<bool> {
        Ok(git::text(self.git().args(["rev-parse", "--is-shallow-repository"]))? == "true")
    }

    /// The latest commits that touch the subdirectory, newest first.
    pub(super) fn commits(&self) -> Result<Vec<PastCommit>> {
        let mut log = git_command(&self.root.join(&self.subdirectory));
        log.args(["log", "-z", "--no-merges", "--date-order", "--no-show-signature"]);
        log.args(["--encoding=UTF-8", "--format=%H%n%P%n%s%n%B", &format!("-{MAX_COMMITS}")]);
        log.args(["HEAD", "--"]);
        if self.subdirectory != Path::new("") {
            log.arg(".");
        }
        let parse = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            let mut fields = entry.splitn(4, '\n').map(|field| field.trim().to_owned());
            Some(PastCommit {
                id: fields.next()?,
                parent: fields.next().filter(|parent| !parent.is_empty()),
                subject: fields.next()?,
                message: fields.next()?,
            })
        };
        Ok(git::items(&git::output(&mut log)?).filter_map(parse).collect())
    }

    pub(super) fn changes(&self, parent: &str, commit: &str) -> Result<Vec<CommitChange>> {
        let raw = git::output(self.git().args([
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            parent,
            commit,
        ]))?;
        let items: Vec<_> = git::items(&raw).collect();
        let parse = |[status, path]: &[&[u8]; 2]| {
            let status = str::from_utf8(status).ok()?.strip_prefix(':')?;
            let [old_mode, new_mode, old, new, _] = status.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let version = |mode: &str, id: &str| BlobRef { mode: mode.into(), id: id.into() };
            let (before, after) = (version(old_mode, old), version(new_mode, new));
            Some(CommitChange { path: path.to_vec(), before, after })
        };
        let changes: Option<_> = items.as_chunks().0.iter().map(parse).collect();
        changes.with_context(|| format!("Cannot read git's list of the changes in {commit}."))
    }

    /// A version's text, which is empty if it is missing or no plain file.
    pub(super) fn text(&self, version: &BlobRef) -> Result<String> {
        if !version.is_file() {
            return Ok(String::new());
        }
        let bytes = git::output(self.git().args(["cat-file", "blob", &version.id])).context(
            "Cannot read a file from the history. In a partial clone, run `git fetch --refetch --no-filter`",
        )?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn patch(&self, parent: &str, commit: &str) -> Result<String> {
        Ok(git::text(self.git().args(["diff-tree", "-p", "-M", parent, commit]))?)
    }

    /// Whether any file of a commit has this word.
    pub(super) fn has_word(&self, commit: &str, word: &str) -> Result<bool> {
        Ok(self.git().args(["grep", "-qwF", "-e", word, commit, "--"]).output()?.status.success())
    }

    /// The paths that git doesn't track. A folder with nothing tracked in it stands for its files.
    pub(super) fn untracked(&self, only_ignored: bool) -> Result<Vec<PathBuf>> {
        let mut list = self.git();
        list.args(["ls-files", "-z", "--others", "--directory"]);
        if only_ignored {
            list.args(["--ignored", "--exclude-standard"]);
        }
        let path = |item| Some(PathBuf::from(str::from_utf8(item).ok()?.trim_end_matches('/')));
        Ok(git::items(&git::output(&mut list)?).filter_map(path).collect())
    }

    /// Every place that git knows to hold this history: the checkout, its repository, its other
    /// worktrees, the object stores that it borrows from, and remotes on this machine.
    pub(super) fn places(&self) -> Result<Vec<PathBuf>> {
        let common = git::text(self.git().args(["rev-parse", "--git-common-dir"]))?;
        let mut places = vec![self.root.clone(), self.root.join(common)];

        let worktrees = git::text(self.git().args(["worktree", "list", "--porcelain"]))?;
        places.extend(
            worktrees.lines().filter_map(|it| it.strip_prefix("worktree ")).map(Into::into),
        );

        let objects = object_directory(&self.root)?;
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        places.extend(borrowed.lines().map(|line| objects.join(line)));

        let remotes = git::text(self.git().args(["remote", "--verbose"]))?;
        let urls = remotes.lines().filter_map(|line| line.split_once('\t')?.1.rsplit_once(" ("));
        for (url, _) in urls {
            let path = self.root.join(url.trim_start_matches("file://"));
            // A clone of `project/.git` has the checkout beside it.
            let checkout = path.parent().filter(|_| path.ends_with(".git"));
            places.push(checkout.unwrap_or(&path).to_owned());
        }

        let mut places: Vec<_> = places.iter().flat_map(dunce::canonicalize).collect();
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(places)
    }
}

/// Where a checkout's objects are.
pub(super) fn object_directory(checkout: &Path) -> Result<PathBuf> {
    Ok(checkout.join(git::text(git_command(checkout).args([
        "rev-parse",
        "--git-path",
        "objects",
    ]))?))
}

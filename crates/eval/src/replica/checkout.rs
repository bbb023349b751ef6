//! Writes commits out as files, through a repository of our own that borrows the user's objects.
//!
//! Git's own commands for this would write in the user's `.git`, run its hooks and filters, or
//! leave out what `export-ignore` names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use reasonix_base::{Context, create_private_dir, remove_tree};
use reasonix_changes::{git, git_command};

use crate::history::{CommitChange, object_directory};

const SUBMODULE: &str = "160000 ";

/// The files of one commit, in a folder.
pub(super) struct Checkout {
    /// Outside the folder, and out of a job's reach.
    git_dir: PathBuf,
    folder: PathBuf,
}

impl Checkout {
    /// Fills `folder` with `commit` of the repository at `source`, and `changes` on top.
    pub(super) fn create(
        source: &Path,
        commit: &str,
        changes: &[CommitChange],
        folder: &Path,
        git_dir: &Path,
    ) -> Result<Self> {
        remove_tree(git_dir)?;
        create_private_dir(git_dir)?;
        create_private_dir(folder)?;
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        let init = ["init", "--bare", "--template=", "--object-format", format];
        git::output(plain_git(git_dir).args(init))?;
        let alternates = git_dir.join("objects/info/alternates");
        fs::write(&alternates, object_directory(source)?.as_os_str().as_encoded_bytes())
            .doing("write", &alternates)?;

        let this = Self { git_dir: git_dir.into(), folder: folder.into() };
        git::output(this.git().args(["read-tree", commit]))?;
        let entry = |CommitChange { path, after, .. }: &CommitChange| {
            [format!("{} {}\t", after.mode, after.id).as_bytes(), path, b"\0"].concat()
        };
        let entries: Vec<u8> = changes.iter().flat_map(entry).collect();
        git::output_for(this.git().args(["update-index", "-z", "--index-info"]), &entries)?;
        git::output(this.git().args(["checkout-index", "--all", "--force"])).context(
            "Cannot write out a commit. In a partial clone, run `git fetch --refetch --no-filter`",
        )?;
        this.fill_submodules(source)?;
        Ok(this)
    }

    fn git(&self) -> Command {
        let mut git = plain_git(&self.folder);
        git.arg("--git-dir").arg(&self.git_dir).arg("--work-tree").arg(&self.folder);
        git
    }

    /// A submodule that the user doesn't have at that commit stays empty, and the tests decide.
    fn fill_submodules(&self, source: &Path) -> Result<()> {
        let index = git::output(self.git().args(["ls-files", "-z", "--stage"]))?;
        let entries = git::items(&index).flat_map(str::from_utf8);
        for entry in entries.filter_map(|entry| entry.strip_prefix(SUBMODULE)) {
            let Some((commit, path)) = entry.split_once(" 0\t") else { continue };
            let (source, git_dir) = (source.join(path), self.git_dir.join("submodule"));
            if source.join(".git").exists() {
                let _ = Self::create(&source, commit, &[], &self.folder.join(path), &git_dir);
            }
        }
        Ok(())
    }

    /// Writes the chosen files again, whatever has taken their place. Git follows no link on the way.
    pub(super) fn restore(&self, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        let all = git::output(self.git().args(["ls-files", "-z"]))?;
        let chosen = git::items(&all).filter(|path| is_chosen(&String::from_utf8_lossy(path)));
        let paths: Vec<u8> = chosen.flat_map(|path| [path, b"\0"].concat()).collect();
        git::output_for(self.git().args(["checkout-index", "--force", "-z", "--stdin"]), &paths)?;
        Ok(())
    }

    /// Makes the folder a repository whose one commit has its files, and which ignores these paths.
    pub(super) fn start_history(&self, ignored: &[&Path]) -> Result<()> {
        let git = || plain_git(&self.folder);
        git::output(git().args(["init", "--template=", "--initial-branch=main"]))?;
        // The threshold sends all files into one pack, which is much quicker than a file for each.
        let quickly = ["-c", "core.bigFileThreshold=1", "-c", "core.compression=0"];
        git::output(git().args(quickly).args(["add", "--all", "--force"]))?;
        let author = ["-c", "user.name=reasonix", "-c", "user.email=", "-c", "maintenance.auto=0"];
        git::output(git().args(author).args([
            "commit",
            "--quiet",
            "--allow-empty",
            "-m",
            "Start",
        ]))?;

        let info = self.folder.join(".git/info");
        create_private_dir(&info)?;
        let pattern = |path: &&Path| {
            let parts = path.iter().map(|part| format!("/{}", part.display()));
            parts.collect::<String>().replace('[', "\\[") + "\n"
        };
        let patterns: String = ignored.iter().map(pattern).collect();
        Ok(fs::write(info.join("exclude"), patterns).doing("write", &info)?)
    }
}

/// Git without the user's settings, whose filters may need the network.
fn plain_git(dir: &Path) -> Command {
    let mut git = git_command(dir);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

//! Collects a repository's uncommitted changes. Uses git's plumbing, which never writes the index.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, if_present};

use super::sections::{Section, Sections};
use crate::diff::text;
use crate::diff::{self, Effort, Side, UnifiedDiff};
use crate::error::{Error, Result};
use crate::git::{self, Git, project_root};
use crate::path::{RelPath, resolve};
use crate::review::{Collector, is_lock_file};
use crate::store::node::mode_of;

pub(crate) fn collect(dir: &Path, base: Option<&str>, collector: &mut Collector) -> Result<()> {
    let root = project_root(&resolve(dir));
    if !root.join(".git").exists() {
        let dir = dir.display();
        return Err(Error::Git(format!(
            "{dir} is not in a git repository; run `git init` there, or review a job by its id"
        )));
    }
    let repository = Repository { root, prefix: RelPath::default(), effort: &Effort::new() };
    let start = match base {
        Some(base) => repository.merge_base(base)?,
        None => repository.head()?,
    };
    repository.collect(&start, collector)
}

struct Repository<'a> {
    root: PathBuf,
    /// Where a nested repository lies in the outermost one.
    prefix: RelPath,
    effort: &'a Effort,
}

#[derive(Clone, Copy, PartialEq)]
enum DiffSource {
    WorkTree,
    Index,
}

impl Repository<'_> {
    fn ask(&self, args: &[&str]) -> Result<String> {
        Git::line(&self.root, args).map(|line| String::from_utf8_lossy(&line).into_owned())
    }

    fn empty_tree(&self) -> Result<String> {
        self.ask(&["hash-object", "-t", "tree", if cfg!(windows) { "NUL" } else { "/dev/null" }])
    }

    /// The last commit, or the empty tree if the branch has none yet.
    fn head(&self) -> Result<String> {
        // A corrupt branch fails `symbolic-ref` too, so it is not mistaken for one with no commits
        // yet.
        self.ask(&["rev-parse", "--verify", "HEAD"]).or_else(|error| {
            self.ask(&["symbolic-ref", "HEAD"]).map_err(|_| error).and_then(|_| self.empty_tree())
        })
    }

    fn merge_base(&self, base: &str) -> Result<String> {
        self.ask(&["rev-parse", "--git-dir"])?;
        let unknown = || {
            Error::Git(format!(
                "base {base:?} is no branch, tag or commit here; fetch it, or check `git branch -a`"
            ))
        };
        if base.starts_with('-') {
            return Err(unknown());
        }
        let object = self.ask(&["rev-parse", "--verify", base]).map_err(|_| unknown())?;
        let commit = self
            .ask(&["rev-parse", "--verify", &format!("{object}^{{commit}}")])
            .map_err(|_| unknown())?;
        self.ask(&["merge-base", &commit, "HEAD"]).map_err(|_| {
            Error::Git(format!("base {base:?} shares no history with HEAD; name another, or deepen a shallow clone with `git fetch --unshallow`"))
        })
    }

    fn collect(&self, start: &str, collector: &mut Collector) -> Result<()> {
        self.tracked(start, DiffSource::WorkTree, collector)?;
        self.tracked(start, DiffSource::Index, collector)?;
        for item in git::items(&Git::run(
            &self.root,
            &["ls-files", "-z", "--others", "--exclude-standard"],
        )?) {
            let path = RelPath::new(item.strip_suffix(b"/").unwrap_or(item));
            if !collector.wants(&self.shown(&path)) {
                continue;
            }
            if item.ends_with(b"/") {
                let nested = self.nested(&path);
                nested.collect(&nested.empty_tree()?, collector)?;
            } else {
                self.compare(&path, None, self.work_tree_version(&path)?, collector);
            }
        }
        for item in git::items(&Git::run(&self.root, &["ls-files", "-z", "--stage"])?) {
            let Some(submodule) = item.strip_prefix(b"160000 ") else { continue };
            let nested = self.nested(&RelPath::new(
                submodule.splitn(2, |&byte| byte == b'\t').last().unwrap_or_default(),
            ));
            if !collector.truncated
                && !nested.root.is_symlink()
                && nested.root.join(".git").exists()
            {
                nested.collect(&nested.head()?, collector)?;
            }
        }
        Ok(())
    }

    fn nested(&self, path: &RelPath) -> Self {
        Self { root: path.under(&self.root), prefix: self.shown(path), effort: self.effort }
    }

    fn shown(&self, path: &RelPath) -> RelPath {
        self.prefix.join(path.bytes())
    }

    fn tracked(&self, start: &str, stage: DiffSource, collector: &mut Collector) -> Result<()> {
        let mut args = vec![
            "diff-index",
            "--patch",
            "--find-renames",
            "--full-index",
            "--no-ext-diff",
            "--no-textconv",
        ];
        args.extend(["--no-color", "--ignore-submodules=dirty", "--submodule=short"]);
        args.extend((stage == DiffSource::Index).then_some("--cached"));
        args.extend([start, "--"]);
        // Most staged changes are already in the work tree's diff, and do not count against the
        // limit again.
        let staged_room =
            collector.room.saturating_add(collector.diffs.values().map(String::len).sum());
        let mut git = Git::start(&self.root, &args)?;
        let mut sections = Sections::new(&mut git.output);
        while !collector.truncated {
            match sections.next(if stage == DiffSource::Index {
                staged_room
            } else {
                collector.room
            }) {
                Ok(Some(section)) => self.take(section, stage, collector)?,
                Ok(None) => return git.finish(),
                Err(cause) => return Err(git.failure(cause)),
            }
        }
        Ok(())
    }

    fn take(&self, section: Section, stage: DiffSource, collector: &mut Collector) -> Result<()> {
        let shown = self.shown(&section.path);
        // Renaming a source file to a skipped name, such as `x.lock`, must not hide its removal.
        let was_source = section
            .renamed_from
            .as_ref()
            .is_some_and(|old| !is_lock_file(old) && !old.is_reserved());
        if !was_source && !collector.wants(&shown) {
            return Ok(());
        }
        let mut own = Collector::new(usize::MAX);
        let header = String::from_utf8_lossy(&section.header);
        match str::from_utf8(&section.body) {
            Ok(body) if !section.binary && !section.cut && !body.contains('\0') => {
                own.add(&shown, &format!("{header}{body}"))
            }
            // Git's idea of binary depends on attributes and misjudges UTF-16, so decide from the
            // contents.
            _ => {
                let [old, new] = &section.blobs;
                let old = old.as_deref().map(|id| self.stored_version(id)).transpose()?;
                let new = match (new, stage) {
                    (Some(id), DiffSource::Index) => Some(self.stored_version(id)?),
                    (Some(_), DiffSource::WorkTree) => self.work_tree_version(&section.path)?,
                    (None, _) => None,
                };
                if old.is_some() && new.is_some() && header.lines().count() > 1 {
                    own.add(&shown, &header);
                }
                self.compare(&section.path, old, new, &mut own);
            }
        }
        collector.truncated |= own.truncated;
        collector.skipped.append(&mut own.skipped);
        let diff = own.diffs.remove(&shown).unwrap_or_default();
        let diff = match collector.diffs.get(&shown).filter(|_| stage == DiffSource::Index) {
            Some(seen) => staged_only(&diff, seen),
            None => diff,
        };
        collector.add(&shown, &diff);
        Ok(())
    }

    fn compare(
        &self,
        path: &RelPath,
        old: Option<LoadedVersion>,
        mut new: Option<LoadedVersion>,
        collector: &mut Collector,
    ) {
        let shown = self.shown(path);
        if old.iter().chain(&new).any(|version| !version.is_whole) {
            let samples: Vec<_> =
                old.into_iter().chain(new).map(|version| version.side.bytes).collect();
            return collector.add_oversized(&shown, &samples);
        }
        if let (Some(old), Some(new)) = (&old, &mut new) {
            new.side.mode = old.side.mode;
            // Git's conversion of line endings is not a change.
            if let (false, Ok(text)) =
                (old.side.bytes.contains(&b'\r'), str::from_utf8(&new.side.bytes))
            {
                new.side.bytes = text.replace("\r\n", "\n").into_bytes();
            }
        }
        let [mut old, new] = [old, new].map(|version| version.map(|version| version.side));
        // Text that replaces binary data is shown as all added.
        if new
            .as_ref()
            .is_some_and(|new| !new.bytes.is_empty() && text::decode(&new.bytes).is_some())
        {
            old.take_if(|old| text::decode(&old.bytes).is_none());
        }
        collector.add_patch(
            &shown,
            UnifiedDiff::new(&shown, old.as_ref(), new.as_ref(), diff::CONTEXT_LINES, self.effort),
        );
    }

    fn stored_version(&self, id: &str) -> Result<LoadedVersion> {
        let mut git = Git::start(&self.root, &["cat-file", "--batch"])?;
        let len = git
            .request_blob(id)
            .ok_or_else(|| git.failure(format!("the blob {id} is missing; run `git fsck`")))?;
        LoadedVersion::read(&mut git.output, len, 0o644).map_err(|cause| git.failure(cause))
    }

    fn work_tree_version(&self, path: &RelPath) -> Result<Option<LoadedVersion>> {
        let path = path.under(&self.root);
        let Some(metadata) = if_present(path.symlink_metadata()).doing("inspect", &path)? else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let bytes =
                path.read_link().doing("read", &path)?.into_os_string().into_encoded_bytes();
            return Ok(Some(LoadedVersion { side: Side { mode: None, bytes }, is_whole: true }));
        }
        let read = || {
            File::open(&path)
                .and_then(|file| LoadedVersion::read(file, metadata.len(), mode_of(&metadata)))
        };
        Ok(metadata.is_file().then(read).transpose().doing("read", &path)?)
    }
}

/// A file's contents, or only their start if they are too large to compare.
struct LoadedVersion {
    side: Side,
    is_whole: bool,
}

impl LoadedVersion {
    fn read(input: impl Read, len: u64, mode: u32) -> std::io::Result<Self> {
        let is_whole = len <= diff::MAX_BYTES;
        let mut bytes = Vec::new();
        input
            .take(if is_whole { len } else { reasonix_workspace::TEXT_SAMPLE_BYTES as u64 })
            .read_to_end(&mut bytes)?;
        Ok(Self { side: Side { mode: Some(mode), bytes }, is_whole })
    }
}

/// The staged hunks that were reverted in the work tree. A commit would still include them.
fn staged_only(staged: &str, work_tree: &str) -> String {
    let seen: HashSet<&str> = work_tree.lines().collect();
    let is_unseen = |hunk: &&str| {
        hunk.lines().skip(1).any(|line| line.starts_with(['+', '-']) && !seen.contains(line))
    };
    let hunks: String = staged
        .split("\n@@")
        .skip(1)
        .filter(is_unseen)
        .map(|hunk| format!("@@{}\n", hunk.trim_end_matches('\n')))
        .collect();
    if hunks.is_empty() {
        hunks
    } else {
        format!("Staged, but different in the work tree:\n{hunks}")
    }
}

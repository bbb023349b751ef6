//! The plumbing that makes commits in the user's repository. Nothing else of ours writes there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};
use std::{env, fs};

use reasonix_base::Context;

use super::{Git, git_command, items};
use crate::error::{Error, Result};
use crate::path::{RelPath, os_string};
use crate::restore::Reason;
use crate::store::Node;

/// A file as git lists it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) mode: String,
    pub(crate) id: String,
}

/// What some paths are to hold. `None` deletes one.
pub(crate) type Entries = BTreeMap<RelPath, Option<Entry>>;

pub(crate) struct Writer {
    project: PathBuf,
    /// An index of our own, in which commits are put together.
    index: PathBuf,
    /// `None` before the first commit.
    pub(crate) head: Option<String>,
}

impl Writer {
    pub(crate) fn open(project: &Path, index: &Path) -> Result<Self> {
        let refuse = |cause: &str| Err(Error::Git(format!("{} {cause}", project.display())));
        if !project.join(".git").exists() {
            return refuse("is not a git repository; run `git init` there");
        }
        let resolve = |name| Git::line(project, &["rev-parse", "--verify", "--quiet", name]).ok();
        let is_merging = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"]
            .into_iter()
            .any(|it| resolve(it).is_some());
        if is_merging || !Git::run(project, &["ls-files", "--unmerged"])?.is_empty() {
            return refuse("is in the middle of a merge; finish or abort that first");
        }
        let head = resolve("HEAD").map(|id| String::from_utf8_lossy(&id).into_owned());
        Ok(Self { project: project.to_owned(), index: index.to_owned(), head })
    }

    pub(crate) fn entries_of_head(&self) -> Result<BTreeMap<RelPath, Entry>> {
        let Some(head) = &self.head else { return Ok(BTreeMap::new()) };
        Ok(parse_entries(&Git::run(&self.project, &["ls-tree", "-r", "-z", head])?, 2))
    }

    pub(crate) fn entries_of_index(&self) -> Result<BTreeMap<RelPath, Entry>> {
        Ok(parse_entries(&Git::run(&self.project, &["ls-files", "--stage", "-z"])?, 1))
    }

    /// Whether git found the project's disk to ignore case.
    pub(crate) fn ignores_case(&self) -> bool {
        Git::line(&self.project, &["config", "--bool", "core.ignoreCase"])
            .is_ok_and(|it| it == b"true")
    }

    /// Those of some new `paths` that `git add` would refuse, and why.
    pub(crate) fn untrackable<'a>(
        &self,
        paths: impl Iterator<Item = &'a RelPath>,
    ) -> Result<BTreeMap<RelPath, Reason>> {
        let (mut refused, mut asked) = (BTreeMap::new(), Vec::new());
        for path in paths {
            if path.ancestors().any(|dir| dir.under(&self.project).join(".git").exists()) {
                refused.insert(path.clone(), Reason::InOtherRepository);
            } else {
                // The prefix keeps a name that starts with a colon from being read as a pattern.
                asked.extend([b"./", path.bytes(), b"\0"].concat());
            }
        }
        let mut git =
            Git::spawn(&mut self.command(["check-ignore", "-z", "--stdin"]), "git check-ignore")?;
        let ignored = git.exchange(|input| Ok(input.write_all(&asked).doing("ask", "git")?))?;
        // It fails if none is ignored.
        drop(git);
        let ignored =
            items(&ignored).map(|path| RelPath::new(path.strip_prefix(b"./").unwrap_or(path)));
        refused.extend(ignored.map(|path| (path, Reason::Ignored)));
        Ok(refused)
    }

    /// Stores a version of a file as `git add` would, with the project's filters and line endings.
    pub(crate) fn store(
        &self,
        path: &RelPath,
        node: &Node,
        committed: Option<&Entry>,
    ) -> Result<Entry> {
        let (mode, blob) = match node {
            Node::Link { blob } => ("120000", blob),
            Node::File { mode, blob } if mode & 0o100 != 0 => ("100755", blob),
            Node::File { blob, .. } => ("100644", blob),
            Node::Dir { .. } => return Err(Error::Git(format!("{path} is a directory"))),
        };
        let hash = |how: &OsStr| {
            let command =
                self.command(["hash-object".as_ref(), "-w".as_ref(), "--stdin".as_ref(), how]);
            line(command, "hash-object", |input| blob.write_out(input, Path::new("git")))
        };
        let mut filtered = OsString::from("--path=");
        filtered.push(os_string(path.bytes()));
        let mut id = hash(if mode == "120000" { "--no-filters".as_ref() } else { &filtered })?;
        // Git leaves the line endings of a file that was committed with CRLF.
        if let Some(committed) = committed.filter(|_| id != blob.id.to_string())
            && self.read(committed)?.windows(2).any(|pair| pair == b"\r\n")
        {
            id = hash("--no-filters".as_ref())?;
        }
        Ok(Entry { mode: mode.into(), id })
    }

    pub(crate) fn store_bytes(&self, bytes: &[u8]) -> Result<String> {
        self.feed(["hash-object", "-w", "--stdin", "--no-filters"], false, bytes)
    }

    pub(crate) fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        Git::run(&self.project, &["cat-file", "blob", &entry.id])
    }

    /// Makes a commit that no branch has yet, under the user's name, and signed if they sign.
    pub(crate) fn commit(
        &self,
        parent: Option<&str>,
        update: &Entries,
        message: &str,
    ) -> Result<String> {
        let _ = fs::remove_file(self.index.with_extension("lock"));
        self.feed(["read-tree", parent.unwrap_or("--empty")], true, b"")?;
        self.feed(["update-index", "-z", "--index-info"], true, &self.index_info(update))?;
        let tree = self.feed(["write-tree"], true, b"");
        let _ = fs::remove_file(&self.index);
        let tree = tree?;
        let signs = Git::line(&self.project, &["config", "--bool", "commit.gpgSign"]);
        let mut arguments = vec!["commit-tree", &tree];
        arguments.extend(signs.is_ok_and(|it| it == b"true").then_some("-S"));
        arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        self.feed(arguments, false, format!("{}\n", message.trim_end()).as_bytes())
    }

    /// Moves `HEAD` to `commit`, unless someone else has moved it, and puts `staged` in the index.
    pub(crate) fn advance(&self, commit: &str, staged: &Entries) -> Result<()> {
        let index = self.entries_of_index()?;
        let stage = |entries| {
            self.feed(["update-index", "-z", "--index-info"], false, &self.index_info(entries))
        };
        // The index goes first. A kill between the two then leaves the job's lines staged, and not
        // their removal.
        stage(staged)?;
        let old = self.head.as_deref().unwrap_or_default();
        if let Err(error) =
            self.feed(["update-ref", "-m", "commit: reasonix", "HEAD", commit, old], false, b"")
        {
            let earlier = staged.keys().map(|path| (path.clone(), index.get(path).cloned()));
            return stage(&earlier.collect()).and(Err(error));
        }
        // Without this, plumbing would call the files modified until the next `git status`.
        let _ = self.feed(["update-index", "-q", "--refresh"], false, b"");
        Ok(())
    }

    /// Input for `update-index --index-info`. Deletions go first, to make room for what replaces them.
    fn index_info(&self, entries: &Entries) -> Vec<u8> {
        let any_id = entries.values().flatten().map(|entry| &entry.id).chain(&self.head).next();
        let deleted = Entry { mode: "0".into(), id: "0".repeat(any_id.map_or(40, String::len)) };
        let mut sorted: Vec<_> = entries.iter().collect();
        sorted.sort_by_key(|(_, entry)| entry.is_some());
        let line = |(path, entry): (&RelPath, &Option<Entry>)| {
            let Entry { mode, id } = entry.as_ref().unwrap_or(&deleted);
            [format!("{mode} {id}\t").as_bytes(), path.bytes(), b"\0"].concat()
        };
        sorted.into_iter().flat_map(line).collect()
    }

    fn feed<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a str>,
        in_own_index: bool,
        bytes: &[u8],
    ) -> Result<String> {
        let arguments: Vec<_> = arguments.into_iter().collect();
        let mut command = self.command(&arguments);
        command.envs(in_own_index.then_some(("GIT_INDEX_FILE", &self.index)));
        line(command, arguments[0], |input| Ok(input.write_all(bytes).doing("write to", "git")?))
    }

    fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = git_command(&self.project);
        let is_identity = |name: &OsString| {
            name.to_str()
                .is_some_and(|it| it.starts_with("GIT_AUTHOR_") || it.starts_with("GIT_COMMITTER_"))
        };
        command.envs(env::vars_os().filter(|(name, _)| is_identity(name)));
        command.args(["-c", "core.hooksPath=/dev/null"]).args(arguments);
        command
    }
}

/// The one line that a successful run prints.
fn line(
    mut command: Command,
    name: &str,
    input: impl FnOnce(&mut ChildStdin) -> Result<()> + Send,
) -> Result<String> {
    let mut git = Git::spawn(&mut command, &format!("git {name}"))?;
    let output = git.exchange(input);
    // If git gave up early, its own words say more than the broken pipe does.
    git.finish()?;
    Ok(String::from_utf8_lossy(&output?).trim_end().to_owned())
}

/// Reads items such as `100644 blob ID<tab>PATH`, in which the id is the word with this index.
fn parse_entries(listing: &[u8], id_word: usize) -> BTreeMap<RelPath, Entry> {
    let parse = |item: &[u8]| {
        let (fields, path) = item.split_at(item.iter().position(|&byte| byte == b'\t')?);
        let words: Vec<_> = str::from_utf8(fields).ok()?.split(' ').collect();
        let entry = Entry { mode: (*words.first()?).into(), id: (*words.get(id_word)?).into() };
        Some((RelPath::new(&path[1..]), entry))
    };
    items(listing).filter_map(parse).collect()
}

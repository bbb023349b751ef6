//! Runs file tools for one job.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::SystemTime;

use reasonix_base::enter;
use reasonix_workspace::{Before, Error, Query, Workspace, Written};

use crate::context::memory::ContextMemory;
use crate::files::failure::{self, Failure};
use crate::files::paths;
use crate::output::page::{MAX_OUTPUT_BYTES, clip};
use crate::{EditNotice, FilePart, ReadCall, SeenFiles, WriteCall};

/// The file tools of one job. Results and errors are both text for the model.
pub struct Toolbox {
    pub(crate) workspace: Workspace,
    memory: Mutex<ContextMemory>,
    notices: Mutex<Vec<EditNotice>>,
    /// Whether the host is Claude Code, which has files of guidelines that others don't read.
    pub(crate) is_for_claude: bool,
    pub(crate) rules: OnceLock<Vec<(PathBuf, String)>>,
}

/// Why a change was not made.
#[derive(Debug)]
pub struct WriteFailure {
    /// For the model.
    pub text: String,
    /// The disk is full, so no further call will succeed.
    pub is_disk_full: bool,
    /// Some of the change was made, and stays.
    pub is_partial: bool,
}

impl Toolbox {
    /// Starts with no file seen.
    pub fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            memory: Mutex::default(),
            notices: Mutex::default(),
            is_for_claude: false,
            rules: OnceLock::new(),
        }
    }

    /// The same, for a job that Claude Code did or did not start.
    pub fn for_claude(self, is_for_claude: bool) -> Self {
        Self { is_for_claude, ..self }
    }

    /// Runs a read or a search. Several may run at once.
    pub fn read(&self, call: &ReadCall) -> Result<String, String> {
        let started = SystemTime::now();
        let result = match call {
            ReadCall::File { path, part, column } => {
                let (path, suffix) = paths::meant_with_lines(&self.workspace, path);
                let part = if *part == FilePart::Whole { suffix.unwrap_or(*part) } else { *part };
                self.read_file(&path, part, *column)
            }
            ReadCall::Names { pattern, path } => self.search_files(pattern, &self.meant(path)),
            ReadCall::Content { pattern, path, glob, case_sensitive, context, offset } => self
                .search_content(Query {
                    pattern: pattern.clone(),
                    path: self.meant(path),
                    glob: glob.clone(),
                    case_sensitive: *case_sensitive,
                    context: *context,
                    skip: *offset,
                    ..Query::default()
                }),
            ReadCall::Glob { pattern, path, limit } => {
                self.glob(pattern, &self.meant(path), *limit)
            }
            ReadCall::List { path } => self.list_directory(&self.meant(path)),
            ReadCall::Tree { path, depth } => self.directory_tree(&self.meant(path), *depth),
            ReadCall::Info { path } => self.file_info(&self.meant(path)),
        };
        self.reply(result.map_err(Failure::from), Some(started))
    }

    /// Runs a change. `before` is called once ahead of it, unless it is refused or would change nothing.
    pub fn write(&self, call: &WriteCall, before: Before) -> Result<String, WriteFailure> {
        let result = self.change(call, before);
        let (is_disk_full, is_partial) = match &result {
            Err(Failure::Workspace(error)) => {
                (error.is_disk_full(), matches!(error, Error::Partial { .. }))
            }
            _ => (false, false),
        };
        self.reply(result, None).map_err(|text| WriteFailure { text, is_disk_full, is_partial })
    }

    fn change(&self, call: &WriteCall, before: Before) -> Result<String, Failure> {
        Ok(match call {
            WriteCall::File { path, content } => {
                self.write_file(&self.meant(path), content, before)?
            }
            WriteCall::Edits { edits, retry } => self.edit_files(edits, *retry, before)?,
            WriteCall::CreateDirectory { path } => {
                self.create_directory(&self.meant(path), before)?
            }
            WriteCall::Move { source, destination } => {
                self.move_file(&self.meant(source), &self.meant(destination), before)?
            }
            WriteCall::Copy { source, destination } => {
                self.copy_file(&self.meant(source), &self.meant(destination), before)?
            }
            WriteCall::DeleteFile { path } => self.delete_file(&self.meant(path), before)?,
            WriteCall::DeleteDirectory { path, recursive } => {
                self.delete_directory(&self.meant(path), *recursive, before)?
            }
        })
    }

    /// The name and the text of the file that a write to `path` would change. A new file has no text.
    pub fn contents(&self, path: &str) -> (String, String) {
        let path = self.meant(path);
        let old = self.workspace.existing(&path).ok().flatten();
        old.map_or((path, String::new()), |old| (old.path, old.text))
    }

    /// What the host must hear of the changes since this was last called.
    pub fn take_notices(&self) -> Vec<EditNotice> {
        std::mem::take(&mut enter(&self.notices))
    }

    /// Reads `path` or `path:from-to` for the first message, under a header that names it. A directory is listed.
    pub fn preload(&self, spec: &str) -> Result<String, String> {
        self.read(&ReadCall::File { path: spec.to_owned(), part: FilePart::Whole, column: 0 })
    }

    /// Call this when the conversation was rebuilt, with the texts that it still holds. Reads then
    /// show their text again, and a rewrite is compared with these.
    pub fn reset_context(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut memory = self.memory();
        memory.forget_context();
        texts.into_iter().for_each(|text| memory.transcript.add(text.as_ref(), None));
    }

    /// Forgets which versions of files the model has seen, for a conversation that starts afresh.
    pub fn forget_files(&self) {
        *self.memory() = ContextMemory::default();
    }

    /// Takes over all that another toolbox has shown, and forgets the rest.
    pub fn continue_from(&self, other: Self) {
        *self.memory() = std::mem::take(&mut other.memory());
    }

    /// The files that the model has read or written, where they changed since this was last called.
    pub fn take_newly_seen(&self) -> SeenFiles {
        std::mem::take(&mut self.memory().fresh)
    }

    /// Adds what an earlier job had seen, and when it ran its first command.
    pub fn restore(&self, seen: SeenFiles, first_command: Option<SystemTime>) {
        let mut memory = self.memory();
        // What this job has shown already is the later knowledge.
        let shown = std::mem::replace(&mut memory.seen, seen);
        memory.seen.merge(shown);
        memory.first_command = first_command;
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, ContextMemory> {
        enter(&self.memory)
    }

    pub(crate) fn meant(&self, path: &str) -> String {
        paths::meant(&self.workspace, path)
    }

    pub(crate) fn notify(&self, notices: impl IntoIterator<Item = EditNotice>) {
        enter(&self.notices).extend(notices);
    }

    /// Tells the host if a change split a hard link, and returns the same news for the model.
    pub(crate) fn note_unlinked(&self, file: &Written) -> &'static str {
        if !file.unlinked {
            return "";
        }
        self.notify([EditNotice::Unlinked { path: file.path.clone() }]);
        " Its other hard links keep the old contents."
    }

    /// `read_at` is set for a result that shows files as they were at that time.
    fn reply(
        &self,
        result: Result<String, Failure>,
        read_at: Option<SystemTime>,
    ) -> Result<String, String> {
        let shown = |text: String| {
            let text = clip(&text, MAX_OUTPUT_BYTES).into_owned();
            self.memory().transcript.add(&text, read_at);
            text
        };
        result.map(shown).map_err(|failure| match failure {
            Failure::Refused(reason) => shown(reason),
            Failure::Workspace(error) => shown(self.explain(&error)),
        })
    }

    pub(crate) fn explain(&self, error: &Error) -> String {
        match error {
            Error::NotFound(path) => format!("{error}.{}", self.suggest(path).unwrap_or_default()),
            _ => failure::explain(error),
        }
    }
}

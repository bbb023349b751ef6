//! Runs file tools for one job.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use reasonix_workspace::{Before, Error, Query, Workspace};

use crate::context::memory::Memory;
use crate::files::{edit, paths};
use crate::output::page::{OUTPUT_LIMIT, clip};
use crate::{Part, ReadCall, Seen, WriteCall};

/// The file tools of one job. Results and errors are both text for the model.
pub struct Toolbox {
    pub(crate) workspace: Workspace,
    memory: Mutex<Memory>,
    met_full_disk: AtomicBool,
}

impl Toolbox {
    /// Starts with no file seen.
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, memory: Mutex::default(), met_full_disk: AtomicBool::new(false) }
    }

    /// Runs a read or a search. Several may run at once.
    pub fn read(&self, call: &ReadCall) -> Result<String, String> {
        self.reply(match call {
            ReadCall::File { path, part, column } => {
                let (path, suffix) = paths::meant_with_lines(&self.workspace, path);
                self.read_file(
                    &path,
                    suffix.filter(|_| *part == Part::Whole).unwrap_or(*part),
                    *column,
                )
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
        })
    }

    /// Runs a change. `before` is called once ahead of it, unless it is refused or would change nothing.
    pub fn write(&self, call: &WriteCall, before: Before) -> Result<String, String> {
        self.reply(match call {
            WriteCall::File { path, content } => {
                self.write_file(&self.meant(path), content, before)
            }
            WriteCall::Edits(edits) => self.edit_files(edits, before),
            WriteCall::CreateDirectory { path } => self.create_directory(&self.meant(path), before),
            WriteCall::Move { source, destination } => {
                self.move_file(&self.meant(source), &self.meant(destination), before)
            }
            WriteCall::Copy { source, destination } => {
                self.copy_file(&self.meant(source), &self.meant(destination), before)
            }
            WriteCall::DeleteFile { path } => self.delete_file(&self.meant(path), before),
            WriteCall::DeleteDirectory { path, recursive } => {
                self.delete_directory(&self.meant(path), *recursive, before)
            }
        })
    }

    /// Whether a change has failed for lack of room, which no further call can cure.
    pub fn has_met_full_disk(&self) -> bool {
        self.met_full_disk.load(Ordering::Relaxed)
    }

    /// Reads `path` or `path:from-to` for the first message, under a header that names it. A directory is listed.
    pub fn preload(&self, spec: &str) -> Result<String, String> {
        self.read(&ReadCall::File { path: spec.to_owned(), part: Part::Whole, column: 0 })
    }

    /// Call this when earlier results have left the conversation, so that reads show their text again.
    pub fn forget_context(&self) {
        self.memory().forget_context();
    }

    /// The files that the model has read or written, where they changed since this was last called.
    pub fn take_newly_seen(&self) -> Seen {
        std::mem::take(&mut self.memory().fresh)
    }

    /// Adds what an earlier run had seen. Later calls win, so journalled parts can be replayed in order.
    pub fn restore(&self, seen: Seen) {
        self.memory().seen.merge(seen);
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn meant(&self, path: &str) -> String {
        paths::meant(&self.workspace, path)
    }

    fn reply(&self, result: Result<String, Error>) -> Result<String, String> {
        if result.as_ref().is_err_and(Error::is_disk_full) {
            self.met_full_disk.store(true, Ordering::Relaxed);
        }
        let capped = |text: String| clip(&text, OUTPUT_LIMIT).into_owned();
        result.map(capped).map_err(|error| capped(self.explain(&error)))
    }

    fn explain(&self, error: &Error) -> String {
        match error {
            Error::InEdit { number, cause } => {
                format!("No file was changed. Edit {number} failed: {}", self.explain(cause))
            }
            Error::NoMatch { nearest, .. } => {
                format!("{error}. {}", edit::explain_miss(nearest.as_ref()))
            }
            Error::Ambiguous { count, lines, .. } => {
                format!("{error} {}", edit::explain_ambiguity(*count, lines))
            }
            Error::NotFound(path) => format!("{error}.{}", self.suggest(path).unwrap_or_default()),
            _ => format!("{error}."),
        }
    }
}

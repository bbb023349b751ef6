//! What a command shows the model, and which changes are the model's own.

use std::collections::HashSet;
use std::time::SystemTime;

use crate::Toolbox;
use crate::output::page::path_line;

/// Beyond these, a file that a command changed has to be read before it is rewritten.
const MAX_REMEMBERED_FILES: usize = 200;
const MAX_REMEMBERED_BYTES: u64 = 32 << 20;
const MAX_NAMED_FILES: usize = 12;

/// How things stood when a command began.
pub struct CommandStart {
    at: SystemTime,
    /// Files that someone else had changed since the model last saw them.
    stale: HashSet<String>,
}

/// A file that a command changed.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Relative to the job's directory.
    pub path: String,
    pub is_new: bool,
}

impl Toolbox {
    /// Call this just before a command runs.
    pub fn before_command(&self) -> CommandStart {
        let at = SystemTime::now();
        let mut memory = self.memory();
        memory.first_command.get_or_insert(at);
        CommandStart { at, stale: memory.outdated(&self.workspace) }
    }

    /// Notes what a command showed and changed, and returns its result with those files named.
    pub fn after_command(
        &self,
        start: &CommandStart,
        output: String,
        changed: &[ChangedFile],
    ) -> String {
        let mut memory = self.memory();
        memory.transcript.add(&output, Some(start.at));
        // Those that the model has read are the likeliest to be rewritten.
        let (known, others): (Vec<_>, Vec<_>) = (changed.iter())
            .filter(|file| !start.stale.contains(&file.path))
            .partition(|file| memory.seen.0.contains_key(&file.path));
        let mut room = MAX_REMEMBERED_BYTES;
        for file in known.into_iter().chain(others).take(MAX_REMEMBERED_FILES) {
            let size = self.workspace.info(&file.path).map_or(0, |info| info.size);
            if size <= room
                && let Some(fingerprint) = self.workspace.fingerprint(&file.path)
            {
                room -= size;
                memory.changed_by_command(&file.path, &fingerprint, file.is_new);
            }
        }
        if changed.is_empty() {
            return output;
        }
        format!("{output}\n[changed: {}]", self.names(changed))
    }

    /// A notice of the files that others have changed or deleted since the model saw them. A file
    /// that is gone and is among the job's `own` changes was deleted or moved by the model itself.
    pub fn changes_by_others(&self, own: &[String]) -> Option<String> {
        let mut memory = self.memory();
        let mut paths = Vec::from_iter(memory.outdated(&self.workspace));
        let is_gone = |path: &&String| !self.workspace.exists(path) && !own.contains(path);
        paths.extend(memory.seen.0.keys().filter(is_gone).cloned());
        paths.sort();
        let changed: Vec<_> =
            paths.into_iter().map(|path| ChangedFile { path, is_new: false }).collect();
        (!changed.is_empty()).then(|| {
            format!(
                "These files have changed since you last saw them: {}. Read one again before you \
                 rely on it.",
                self.names(&changed)
            )
        })
    }

    fn names(&self, changed: &[ChangedFile]) -> String {
        let mut names: Vec<_> =
            changed.iter().take(MAX_NAMED_FILES).map(|file| self.label(file)).collect();
        if changed.len() > names.len() {
            names.push(format!("and {} more", changed.len() - names.len()));
        }
        names.join(", ")
    }

    fn label(&self, file: &ChangedFile) -> String {
        let kind = if file.is_new {
            " (new)"
        } else if self.workspace.exists(&file.path) {
            ""
        } else {
            " (deleted)"
        };
        format!("{}{kind}", path_line(&file.path))
    }
}

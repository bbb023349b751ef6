//! The `AGENTS.md` files that govern a path: those of its directory and of each one above it.

use std::ops::ControlFlow;
use std::path::Path;

use reasonix_base::folders::{self, Folder};

use crate::Toolbox;
use crate::files::paths::meant_with_lines;
use crate::output::page::{Page, path_line};

/// In each directory, the first of these that has any text counts.
const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_GUIDELINES_BYTES: usize = 16_000;
/// A command may change thousands of files, and each costs a few look-ups.
const MAX_PATHS: usize = 100;

impl Toolbox {
    /// The guidelines that govern these paths and are not in the conversation yet, outermost first,
    /// each under a heading and followed by an empty line.
    pub fn guidelines(&self, paths: &[impl AsRef<str>]) -> String {
        let mut text = String::new();
        for path in paths.iter().take(MAX_PATHS) {
            let (path, _) = meant_with_lines(&self.workspace, path.as_ref());
            let Some(path) = self.workspace.in_project(path) else { continue };
            let directories: Vec<_> = path.ancestors().collect();
            for directory in directories.into_iter().rev() {
                if self.memory().guided.insert(directory.to_owned()) {
                    text.extend(NAMES.iter().find_map(|name| self.section(&directory.join(name))));
                }
            }
        }
        text
    }

    /// `path` is relative to the project. The text is empty if the conversation has it already.
    fn section(&self, path: &Path) -> Option<String> {
        let absolute = self.workspace.root().join(path);
        // This is sent unasked, so neither a package nor a link out of the project may supply it.
        if folders::is_under(&self.workspace.in_project(&absolute)?, Folder::Dependencies) {
            return None;
        }
        let file = self.workspace.open_text(&absolute).ok()?;
        let heading = format!("# The project's guidelines ({})", path_line(&file.path));
        let mut page = Page::new(MAX_GUIDELINES_BYTES);
        let scanned = file.scan(0..MAX_GUIDELINES_BYTES, |line| {
            if page.push(line.text) {
                return ControlFlow::Continue(());
            }
            page.note(&format!("[Cut here. Read on in {} from line {}.]", file.path, line.number));
            ControlFlow::Break(())
        });
        let text = scanned.ok().map(|_| page.finish()).filter(|text| !text.trim().is_empty())?;
        let transcript = &mut self.memory().transcript;
        if transcript.missing([heading.as_str()], None).is_empty() {
            return Some(String::new());
        }
        let section = format!("{heading}\n\n{}\n\n", text.trim_end());
        transcript.add(&section, None);
        Some(section)
    }
}

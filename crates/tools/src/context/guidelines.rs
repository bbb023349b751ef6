//! The guidelines that govern a path: those of its directory and of each one above it, with the
//! files that they import, and Claude Code's rules.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use reasonix_base::folders::{self, Folder};

use super::references::{imports, rule_applies};
use crate::Toolbox;
use crate::files::paths::meant_with_lines;
use crate::output::page::{OutputPage, path_line};

const RULES: &str = ".claude/rules";
const MAX_RULES: usize = 100;
/// As deep as Claude Code follows them.
const MAX_IMPORT_DEPTH: usize = 5;
const MAX_GUIDELINES_BYTES: usize = 16_000;
/// Past this much at once, a further file is only named.
const MAX_TOTAL_BYTES: usize = 48_000;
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
                    self.add_directory(directory, &mut text);
                }
            }
            for (rule, _) in self.rules().iter().filter(|(_, rule)| rule_applies(rule, &path)) {
                self.add_file(rule, 0, &mut text);
            }
        }
        text
    }

    /// Projects often have the same text in `AGENTS.md` and `CLAUDE.md`, so `CLAUDE.md` is read
    /// only if there is no `AGENTS.md`. If the host is Claude Code, it is also read when the two
    /// differ.
    fn add_directory(&self, directory: &Path, text: &mut String) {
        let [agents, claude] = ["AGENTS.md", "CLAUDE.md"].map(|name| directory.join(name));
        let has_agents = self.add_file(&agents, 0, text);
        if !has_agents || self.is_for_claude && self.read_guide(&claude) != self.read_guide(&agents)
        {
            self.add_file(&claude, 0, text);
        }
        self.add_file(&directory.join(".claude/CLAUDE.md"), 0, text);
        if self.is_for_claude {
            self.add_file(&directory.join("CLAUDE.local.md"), 0, text);
        }
    }

    /// Each rule's path and text.
    fn rules(&self) -> &[(PathBuf, String)] {
        self.rules.get_or_init(|| {
            let mut folders = vec![PathBuf::from(RULES)];
            let mut rules = Vec::new();
            while let Some(folder) = folders.pop() {
                let entries = self.workspace.root().join(&folder).read_dir().into_iter().flatten();
                for entry in entries.flatten() {
                    let path = folder.join(entry.file_name());
                    if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                        folders.push(path);
                    } else if rules.len() < MAX_RULES && path.extension() == Some("md".as_ref()) {
                        rules.extend(self.read_guide(&path).map(|text| (path, text)));
                    }
                }
            }
            rules.sort();
            rules
        })
    }

    /// Adds a file and its imports, unless the conversation has it. Returns whether it has any text.
    fn add_file(&self, path: &Path, depth: usize, text: &mut String) -> bool {
        let Some(guide) = self.read_guide(path) else { return false };
        let name = self.workspace.name(self.workspace.root().join(path)).unwrap_or_default();
        let heading = format!("# The project's guidelines ({})", path_line(&name));
        if self.memory().transcript.missing([heading.as_str()], None).is_empty() {
            return true;
        }
        let has_room = text.len() < MAX_TOTAL_BYTES;
        let body = if has_room { guide.trim_end() } else { "[Left out for its length. Read it.]" };
        let section = format!("{heading}\n\n{body}\n\n");
        self.memory().transcript.add(&section, None);
        *text += &section;
        if has_room && depth < MAX_IMPORT_DEPTH {
            for import in imports(&guide).into_iter().take(MAX_PATHS) {
                self.add_file(&path.parent().unwrap_or(path).join(import), depth + 1, text);
            }
        }
        true
    }

    /// The start of a file, if it has any text. `path` is relative to the project.
    fn read_guide(&self, path: &Path) -> Option<String> {
        let absolute = self.workspace.root().join(path);
        // This is sent unasked, so neither a package nor a link out of the project may supply it.
        if folders::is_under(&self.workspace.in_project(&absolute)?, Folder::Dependencies) {
            return None;
        }
        let file = self.workspace.open_text(&absolute).ok()?;
        let mut page = OutputPage::new(MAX_GUIDELINES_BYTES);
        let scanned = file.scan(0..MAX_GUIDELINES_BYTES, |line| {
            if page.push(line.text) {
                return ControlFlow::Continue(());
            }
            page.note(&format!("[Cut here. Read on in {} from line {}.]", file.path, line.number));
            ControlFlow::Break(())
        });
        scanned.ok().map(|_| page.finish()).filter(|text| !text.trim().is_empty())
    }
}

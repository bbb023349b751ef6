//! The tools that change files.

use reasonix_workspace::{Before, Edit, Excerpt, Result, Stage, Written};

use crate::Toolbox;
use crate::output::page::{BODY_LIMIT, Page, clip, count, numbered};

/// The model wrote the changed lines itself, so a long echo teaches it little.
const ECHO_LIMIT: usize = 4_000;
const ECHO_LINES: usize = 24;
const ECHO_WIDTH: usize = 300;
const UNLINKED: &str = " Its other hard links keep the old contents.";

impl Toolbox {
    pub(crate) fn write_file(&self, path: &str, content: &str, before: Before) -> Result<String> {
        let name = self.workspace.name(path).unwrap_or_default();
        let expected = self.memory().seen.0.get(&name).cloned();
        // Models take the part that they read for the whole file.
        let glimpse = self.memory().glimpsed.get(&name).cloned();
        if let Some((version, lines)) = glimpse
            && Some(&version) == expected.as_ref()
            && content.lines().count() * 2 < lines
            && self.workspace.open_text(path).is_ok()
        {
            return Err(reasonix_workspace::Error::MostlyUnread { path: name, lines });
        }
        let file = self.workspace.write(path, content, expected.as_deref(), before)?;
        self.memory().saw(&file.path, &file.new);
        let (path, lines) = (&file.path, count(content.lines().count(), "line"));
        Ok(match &file.old {
            None => format!("Created {path} ({lines})."),
            Some(old) if *old == file.new => {
                format!("{path} already has this content; nothing changed.")
            }
            Some(_) => {
                format!("Rewrote {path} ({lines}).{}", if file.unlinked { UNLINKED } else { "" })
            }
        })
    }

    pub(crate) fn edit_files(&self, edits: &[Edit], before: Before) -> Result<String> {
        let edits: Vec<_> = edits
            .iter()
            .map(|edit| Edit { path: self.meant(&edit.path), ..edit.clone() })
            .collect();
        let files = self.workspace.edit(&edits, before)?;
        let mut page = Page::new(BODY_LIMIT);
        for file in &files {
            self.memory().edited(file);
            page.push(&report(file, ECHO_LIMIT.min(BODY_LIMIT / 2 / files.len())));
        }
        if page.is_full() {
            page.note(&format!("[All {} were edited.]", count(files.len(), "file")));
        }
        Ok(page.finish())
    }

    pub(crate) fn create_directory(&self, path: &str, before: Before) -> Result<String> {
        let created = self.workspace.create_directory(path, before)?;
        Ok(if created { format!("Created {path}.") } else { format!("{path} already exists.") })
    }

    pub(crate) fn move_file(
        &self,
        source: &str,
        destination: &str,
        before: Before,
    ) -> Result<String> {
        let from = self.workspace.name(source);
        self.workspace.rename(source, destination, before)?;
        self.carry(from, destination);
        Ok(format!("Moved {source} to {destination}."))
    }

    pub(crate) fn copy_file(
        &self,
        source: &str,
        destination: &str,
        before: Before,
    ) -> Result<String> {
        let files = self.workspace.copy(source, destination, before)?;
        self.carry(self.workspace.name(source), destination);
        Ok(format!("Copied {source} to {destination} ({}).", count(files, "file")))
    }

    fn carry(&self, from: Result<String>, destination: &str) {
        if let (Ok(from), Ok(to)) = (from, self.workspace.name(destination)) {
            self.memory().carry(&from, &to);
        }
    }

    pub(crate) fn delete_file(&self, path: &str, before: Before) -> Result<String> {
        self.workspace.delete_file(path, before).map(|()| format!("Deleted {path}."))
    }

    pub(crate) fn delete_directory(
        &self,
        path: &str,
        recursive: bool,
        before: Before,
    ) -> Result<String> {
        let files = self.workspace.delete_directory(path, recursive, before)?;
        Ok(format!("Deleted {path} ({}).", count(files, "file")))
    }
}

fn report(file: &Written, limit: usize) -> String {
    if file.old.as_ref() == Some(&file.new) {
        return format!("{} is unchanged: the replacement equals what was there.", file.path);
    }
    let times = if file.replacements > 1 {
        format!(" in {} places", file.replacements)
    } else {
        String::new()
    };
    let overlooked = match file.stage {
        Stage::Exact | Stage::LineEndings => "",
        Stage::TrailingSpace => ", ignoring trailing spaces",
        Stage::Indentation => ", keeping the file's indentation",
    };
    let mut page = Page::new(limit);
    page.note(&format!(
        "Edited {}{times}{overlooked}.{}",
        file.path,
        if file.unlinked { UNLINKED } else { "" }
    ));
    for (index, excerpt) in file.changed.iter().enumerate() {
        let mut rows = rows(excerpt, ECHO_WIDTH);
        if rows.len() > ECHO_LINES {
            rows.splice(ECHO_LINES / 2..rows.len() - ECHO_LINES / 4, ["…".to_owned()]);
        }
        page.fill((index > 0).then(|| "…".to_owned()).into_iter().chain(rows));
    }
    if page.is_full() {
        page.note("[The other changes are not shown.]");
    }
    page.finish()
}

fn rows(excerpt: &Excerpt, width: usize) -> Vec<String> {
    excerpt
        .lines
        .iter()
        .zip(excerpt.first..)
        .map(|(line, number)| numbered(number, &clip(line, width)))
        .collect()
}

pub(crate) fn explain_miss(nearest: Option<&Excerpt>) -> String {
    match nearest {
        Some(excerpt) => {
            let lines = rows(excerpt, 500).join("\n");
            let warning = lines.chars().find(is_lookalike).map(|c| {
                format!(
                    "\nThey hold U+{:04X}, which is not the ASCII that it looks like.",
                    c as u32
                )
            });
            format!(
                "The nearest lines follow; copy from them exactly, without the numbers.\n{lines}{}",
                warning.unwrap_or_default()
            )
        }
        None => "Nothing in it is similar; read the file, or check the path.".into(),
    }
}

/// Spaces, dashes and quotes from word processors, which a model retypes as ASCII.
fn is_lookalike(c: &char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{2014}' | '\u{2018}'..='\u{201f}' | '\u{202f}' | '\u{2212}')
}

pub(crate) fn explain_ambiguity(matches: usize, lines: &[usize]) -> String {
    let listed: Vec<_> = lines.iter().map(usize::to_string).collect();
    let more = if matches > lines.len() { ", …" } else { "" };
    format!(
        "(lines {}{more}). Add neighbouring lines to make it unique, or set replace_all.",
        listed.join(", ")
    )
}

//! `list_directory`, `directory_tree` and `get_file_info`.

use std::ops::ControlFlow;
use std::path::Path;

use reasonix_base::folders::{self, Folder};
use reasonix_workspace::{Entry, FileKind, Listing, Result, TreeLimits};

use crate::Toolbox;
use crate::output::page::{MAX_BODY_BYTES, OutputPage, count, path_line};

const MAX_LISTED_ENTRIES: usize = 200_000;
const MAX_TREE_BYTES: usize = 12_000;
const MAX_ROW_BYTES: usize = 1_500;

impl Toolbox {
    pub(crate) fn list_directory(&self, path: &str) -> Result<String> {
        let Some(entries) = self.workspace.list(path, MAX_LISTED_ENTRIES)?.entries else {
            return Ok(format!("[Over {MAX_LISTED_ENTRIES} entries. Use glob.]"));
        };
        let mut page = OutputPage::new(MAX_BODY_BYTES);
        let shown = page.fill(entries.iter().map(|entry| label(entry, false)));
        if entries.is_empty() {
            page.note("The directory is empty.");
        } else if shown < entries.len() {
            page.note(&format!("[{} more. Use glob.]", entries.len() - shown));
        }
        Ok(page.finish())
    }

    pub(crate) fn directory_tree(&self, path: &str, depth: Option<usize>) -> Result<String> {
        let limits = TreeLimits {
            depth: depth.unwrap_or(2) + 1,
            directories: 500,
            width: 10_000,
            entries: 50_000,
        };
        let (listings, cut) = self.tree(path, limits)?;
        Ok(render_tree(&listings, cut, MAX_TREE_BYTES, MAX_ROW_BYTES))
    }

    pub(crate) fn tree(&self, path: &str, limits: TreeLimits) -> Result<(Vec<Listing>, bool)> {
        self.workspace.tree(path, limits, detour)
    }

    pub(crate) fn file_info(&self, path: &str) -> Result<String> {
        let info = self.workspace.info(path)?;
        let mut facts = Vec::from_iter(info.link.map(|target| format!("link to {target}")));
        facts.push(match info.kind {
            FileKind::File => {
                format!("file, {}, {}", count(info.size as usize, "byte"), self.content_facts(path))
            }
            FileKind::Directory => "directory".into(),
            FileKind::Link => "which does not exist".into(),
            FileKind::Special => "pipe, socket or device".into(),
        });
        facts.extend(info.read_only.then(|| "read-only".into()));
        facts.extend(info.executable.then(|| "executable".into()));
        let modified = info.modified.and_then(|time| jiff::Timestamp::try_from(time).ok());
        facts.extend(modified.map(|time| format!("modified {time:.0}")));
        Ok(format!("{}: {}", path_line(&info.path), facts.join(", ")))
    }

    fn content_facts(&self, path: &str) -> String {
        let Ok(file) = self.workspace.open_text(path) else { return "not readable as text".into() };
        let encoding = file.encoding().unwrap_or_else(|| "UTF-8".into());
        match file.scan(0..0, |_| ControlFlow::Break(())).ok().and_then(|scanned| scanned.lines) {
            Some(lines) => format!("{}, {encoding}", count(lines, "line")),
            None => encoding,
        }
    }
}

/// How far down the project map a directory of this name is pushed, in levels of depth.
/// `node_modules` counts as 8 levels deeper than it is.
fn detour(name: &Path) -> usize {
    if folders::by_name(name.as_os_str().as_encoded_bytes())
        .is_some_and(|it| it != Folder::BuildIfIgnored)
    {
        return 8;
    }
    match name.to_string_lossy().to_lowercase().trim_matches('_').trim_end_matches('s') {
        hidden if hidden.starts_with('.') => 8,
        "example" | "sample" | "demo" | "doc" | "documentation" | "website" | "benche"
        | "benchmark" | "fixture" | "testdata" | "snapshot" | "asset" | "vendor"
        | "third_party" => 4,
        "test" | "spec" | "e2e" | "script" | "data" => 1,
        _ => 0,
    }
}

/// A line for each directory, source first. The listings come nearest first, so it is the farthest
/// that don't fit.
pub(crate) fn render_tree(
    listings: &[Listing],
    cut: bool,
    limit: usize,
    row_limit: usize,
) -> String {
    let mut room = limit;
    let fitting = listings.iter().map_while(|listing| {
        let row = row(listing, row_limit);
        room = room.checked_sub(row.len() + 1)?;
        let parts = listing.path.split('/').filter(|part| *part != ".");
        Some((parts.map(|part| (detour(part.as_ref()), part)).collect::<Vec<_>>(), row))
    });
    let mut rows: Vec<_> = fitting.collect();
    rows.sort();
    let mut page = OutputPage::new(limit);
    if page.fill(rows.iter().map(|(_, row)| row)) < listings.len() || cut {
        page.note("[Other directories are not expanded.]");
    }
    page.finish()
}

fn row(listing: &Listing, limit: usize) -> String {
    let mut row = format!("{}/:", path_line(listing.path.trim_end_matches('/')));
    let Some(entries) = &listing.entries else { return row + " [too many to list]" };
    // Directories say more about a project than its files, and hidden files say least.
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| {
        let is_hidden = entry.name.as_os_str().as_encoded_bytes().starts_with(b".");
        if entry.kind == FileKind::Directory {
            (is_hidden, detour(&entry.name))
        } else {
            (is_hidden, usize::MAX)
        }
    });
    for (index, entry) in entries.iter().enumerate() {
        let label = label(entry, true);
        if row.len() + label.len() >= limit {
            return format!("{row} [+{}]", entries.len() - index);
        }
        row.extend([" ", &label]);
    }
    row
}

fn label(entry: &Entry, quote_spaces: bool) -> String {
    let name = entry.name.to_string_lossy();
    let name = if quote_spaces && name.contains(' ') {
        format!("{name:?}").into()
    } else {
        path_line(&name)
    };
    let suffix = match entry.kind {
        FileKind::Directory => "/",
        FileKind::Link => "@",
        FileKind::File | FileKind::Special => "",
    };
    format!("{name}{suffix}")
}

//! `search_content`, `search_files` and `glob`.

use reasonix_workspace::{FoundFiles, Query, Result};

use crate::Toolbox;
use crate::output::page::{MAX_BODY_BYTES, OutputPage, count, path_line};

const MAX_MATCHES: usize = 200;
const MAX_CONTEXT_LINES: usize = 20;
const DEFAULT_PATHS: usize = 200;
const MAX_PATHS: usize = 2_000;

impl Toolbox {
    pub(crate) fn search_content(&self, query: Query) -> Result<String> {
        let query =
            Query { context: query.context.min(MAX_CONTEXT_LINES), limit: MAX_MATCHES, ..query };
        let mut hits = self.workspace.search(&query)?;
        let mut page = OutputPage::new(MAX_BODY_BYTES);
        if hits.total_lines == 0
            && hits.literal_because.is_none()
            && let Some(pattern) = respelled(&query.pattern)
            && let Ok(found) =
                self.workspace.search(&Query { pattern: pattern.clone(), ..query.clone() })
            && found.total_lines > 0
        {
            page.note(&format!("[No matches as a regex, so this was sought instead: {pattern}]"));
            hits = found;
        }
        if let Some(reason) = &hits.literal_because {
            page.note(&format!("[Not a valid regex ({reason}), so it was sought as plain text.]"));
        }
        let mut shown = query.skip;
        for file in &hits.files {
            page.push(&path_line(&file.path));
            let mut previous = None;
            for line in &file.lines {
                if query.context > 0
                    && previous
                        .replace(line.number)
                        .is_some_and(|previous| previous + 1 < line.number)
                {
                    page.push("…");
                }
                let mark = if line.matched { '|' } else { '-' };
                shown += usize::from(
                    page.push(&format!("{}{mark}{}", line.number, line.text)) && line.matched,
                );
            }
        }
        let total = format!(
            "{} in {}",
            count(hits.total_lines, "matching line"),
            count(hits.total_files, "file")
        );
        if hits.searched == 0 && query.glob.is_some() {
            page.note(
                "No file matches the glob, so nothing was searched. Examples: src/**, *.{ts,tsx}",
            );
        } else if hits.total_lines == 0 {
            page.note("No matches.");
        } else if shown < hits.total_lines {
            page.note(&format!("[{total}. Narrow the search, or go on with offset={shown}.]"));
        } else if hits.files.is_empty() {
            page.note(&format!("[The offset is past the end: {total}.]"));
        }
        if hits.unreadable > 0 {
            page.note(&format!(
                "[{} could not be read to the end.]",
                count(hits.unreadable, "file")
            ));
        }
        Ok(page.finish())
    }

    pub(crate) fn search_files(&self, pattern: &str, path: &str) -> Result<String> {
        if pattern.contains(['*', '?']) {
            return self.glob(pattern, path, None);
        }
        Ok(list(&self.workspace.find_names(path, pattern, DEFAULT_PATHS)?))
    }

    pub(crate) fn glob(&self, pattern: &str, path: &str, limit: Option<usize>) -> Result<String> {
        Ok(list(&self.workspace.find_glob(
            path,
            pattern,
            limit.unwrap_or(DEFAULT_PATHS).min(MAX_PATHS),
        )?))
    }

    /// A sentence naming files elsewhere with the name of one that is missing.
    pub(crate) fn suggest(&self, missing: &str) -> Option<String> {
        let name = missing.rsplit('/').next().filter(|name| name.len() > 3)?;
        let found = self
            .workspace
            .find_names(".", name, 3)
            .ok()
            .filter(|found| (1..=3).contains(&found.total))?;
        Some(format!(" Similar: {}", found.paths.join(", ")))
    }
}

/// What a pattern may have been meant as: grep's `a\|b`, or code such as `items[0]`.
fn respelled(pattern: &str) -> Option<String> {
    if pattern.contains(r"\|") {
        return Some(pattern.replace(r"\|", "|"));
    }
    let is_code = pattern.contains(['(', '[', '$', '+', '?']) && !pattern.contains('\\');
    is_code.then(|| regex::escape(pattern))
}

fn list(found: &FoundFiles) -> String {
    let mut page = OutputPage::new(MAX_BODY_BYTES);
    let shown = page.fill(found.paths.iter().map(|path| path_line(path)));
    if found.total == 0 {
        page.note("No files match.");
    } else if shown < found.total {
        page.note(&format!("[{} more. Narrow the pattern or the path.]", found.total - shown));
    }
    page.finish()
}

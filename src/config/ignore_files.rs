//! What the user has told other hosts not to read, in files such as `.cursorignore`.

use std::path::Path;

use anyhow::Result;
use reasonix_sandbox::PROTECTED;

use super::file::read_text;

/// The lines of each such file at the project's root.
pub(super) fn read_all(project: &Path) -> Result<Vec<Vec<String>>> {
    // They are among the protected names, or a job could uncover files for the next one.
    let names = PROTECTED.iter().filter(|name| name.ends_with("ignore") || **name == ".aiexclude");
    let texts = names.filter_map(|name| read_text(&project.join(name)).transpose());
    texts.map(|text| lines(&text?, project)).collect()
}

fn lines(text: &str, project: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim) {
        // Cline's way to take in another list.
        match line.strip_prefix("!include ") {
            Some(other) => {
                let other = read_text(&project.join(other.trim()))?.unwrap_or_default();
                lines.extend(other.lines().map(|line| line.trim().to_owned()));
            }
            None => lines.push(line.to_owned()),
        }
    }
    Ok(lines)
}

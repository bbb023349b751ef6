//! What the user has told other hosts not to read, in files such as `.cursorignore`.

use std::path::Path;

use anyhow::Result;
use reasonix_base::IgnoreFile;
use reasonix_sandbox::PROTECTED;

use super::file::read_text;

/// Each such file in a folder of the project.
pub(super) fn read_all(project: &Path, folder: &Path) -> Result<Vec<IgnoreFile>> {
    // The names come from the protected list. If a job could edit one of these files, it could
    // reveal hidden files to the next job.
    let names = PROTECTED.iter().filter(|name| name.ends_with("ignore") || **name == ".aiexclude");
    let place = project.join(folder);
    let texts = names.filter_map(|name| read_text(&place.join(name)).transpose());
    texts
        .map(|text| Ok(IgnoreFile { folder: folder.into(), lines: rules(&text?, &place)? }))
        .collect()
}

fn rules(text: &str, place: &Path) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for line in lines(text) {
        // Cline's way to take in another list.
        match line.strip_prefix("!include ") {
            Some(other) => {
                rules.extend(lines(&read_text(&place.join(other.trim()))?.unwrap_or_default()))
            }
            None => rules.push(line),
        }
    }
    Ok(rules)
}

fn lines(text: &str) -> impl Iterator<Item = String> {
    text.split(['\n', '\r']).map(|line| line.trim().to_owned())
}

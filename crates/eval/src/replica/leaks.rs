//! Finds a commit's answer among the installed and generated files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::installed::Installed;
use crate::case::SourceEdit;

/// A shorter line, such as `else:`, is in any file.
const MIN_TELLING_BYTES: usize = 8;

/// The paths that would give these edits away: a copy of the project that is installed as a
/// package, an editor's backup, or compiled output beside its source.
pub(super) fn find(installed: &Installed, edits: &[SourceEdit]) -> Vec<PathBuf> {
    let read = |path: &PathBuf| Some((path.clone(), fs::read_to_string(path).ok()?));
    let generated: Vec<_> = installed.files.iter().filter_map(read).collect();
    let mut leaks = Vec::new();
    for edit in edits {
        let whole = telling_lines(&edit.after);
        let added = &whole - &telling_lines(&edit.before);

        let quotes_most =
            |text: &str| added.iter().filter(|line| text.contains(*line)).count() * 2 > added.len();
        leaks.extend(generated.iter().filter(|(_, text)| quotes_most(text)).map(|it| it.0.clone()));

        // Any package may share a file's name and a line or two. A copy shares most lines.
        let name = Path::new(&edit.path).file_name().unwrap_or_default();
        for (path, text) in installed.by_name.get(name).into_iter().flatten().filter_map(read) {
            let lines = telling_lines(&text);
            let shared = whole.intersection(&lines).count();
            if shared > 1 && shared * 2 > whole.len() && !added.is_disjoint(&lines) {
                leaks.push(package_of(path));
            }
        }
    }
    leaks.sort();
    leaks.dedup();
    leaks
}

fn telling_lines(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|line| line.len() >= MIN_TELLING_BYTES).collect()
}

/// The file's folder, which has its bytecode too, unless that folder holds all the packages.
fn package_of(file: PathBuf) -> PathBuf {
    let folder = file.parent().filter(|folder| !folder.ends_with("site-packages"));
    folder.map(Path::to_owned).unwrap_or(file)
}

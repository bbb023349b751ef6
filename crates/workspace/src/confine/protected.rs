//! The names that no job may write, however they are spelled.

use std::ffi::OsStr;
use std::path::Path;

/// Names that are never written: as given, and as folded components.
#[derive(Debug)]
pub(crate) struct Protected(Vec<(String, Vec<String>)>);

impl Protected {
    pub(crate) fn new(names: &[String]) -> Self {
        let names = names
            .iter()
            .map(|name| (name.clone(), Path::new(name).iter().map(fold).collect::<Vec<_>>()));
        Self(names.filter(|(_, parts)| !parts.is_empty()).collect())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(name, _)| name)
    }

    /// The protected name in `root/relative`. The root's own ancestors don't count: a job may be started in
    /// a place like `.claude/worktrees/x`.
    pub(crate) fn find(&self, root: &Path, relative: &Path) -> Option<&str> {
        let parts: Vec<_> = root.iter().chain(relative).map(fold).collect();
        let ends = root.iter().count() + 1..=parts.len();
        let found =
            self.0.iter().find(|(_, name)| ends.clone().any(|end| parts[..end].ends_with(name)));
        found.map(|(name, _)| name.as_str())
    }

    /// The protected name that a link called `name` would stand in for, as `.vscode` does for `.vscode/mcp.json`.
    pub(crate) fn starting_with(&self, name: &OsStr) -> Option<&str> {
        let name = fold(name);
        self.0.iter().find(|(_, parts)| parts.first() == Some(&name)).map(|(name, _)| name.as_str())
    }
}

/// Drops what some file system ignores in a name: case, NTFS's streams and trailing dots, HFS+'s invisible marks.
fn fold(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    let name = name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let visible = |c: &char| !matches!(*c as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff);
    reasonix_base::fold_name(name.chars().filter(visible).collect::<String>().as_ref())
}

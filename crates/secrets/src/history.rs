//! The committed versions of files with secrets, which `git log -p` and `git show` print.

use std::collections::HashSet;
use std::path::Path;

use reasonix_changes::git;

use crate::files::{Role, Roles};

const MAX_COMMITS: usize = 10_000;

/// The versions that the latest commits of all branches and stashes added or replaced.
pub(crate) fn old_versions(roles: &Roles) -> Vec<(Role, Vec<u8>)> {
    let project = &roles.project;
    let list = ["rev-list", "--all", "--reflog", &format!("--max-count={MAX_COMMITS}")];
    let raw = ["diff-tree", "--stdin", "--root", "--no-commit-id", "-r", "-c", "--raw", "-z"];
    let changes = git(project, &raw, &git(project, &list, b""));
    let changes = String::from_utf8_lossy(&changes);

    // Each change is `:MODE MODE ID ID STATUS` and then its path.
    let mut fields = changes.split('\0').filter(|field| !field.is_empty());
    let (mut blobs, mut seen) = (Vec::new(), HashSet::new());
    while let Some((change, path)) = fields.next().zip(fields.next()) {
        if let Some(role) = roles.of(&project.join(path)).filter(|role| *role != Role::Revealed) {
            let ids = change.split(' ').filter(|it| it.len() >= 40 && it.contains(|c| c != '0'));
            blobs.extend(ids.filter(|id| seen.insert(*id)).map(|id| (role, id)));
        }
    }
    blobs.sort_by_key(|(role, _)| *role);
    let contents = read_blobs(project, blobs.iter().map(|(_, id)| *id));
    blobs.iter().map(|(role, _)| *role).zip(contents).collect()
}

/// The contents of objects such as `HEAD:a.py`, in order. One that is missing is empty.
pub(crate) fn read_blobs<'a>(project: &Path, names: impl Iterator<Item = &'a str>) -> Vec<Vec<u8>> {
    let request: String = names.flat_map(|name| [name, "\n"]).collect();
    if request.is_empty() {
        return Vec::new();
    }
    let output = git(project, &["cat-file", "--batch"], request.as_bytes());
    let (mut rest, mut contents) = (&output[..], Vec::new());
    while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
        let header = String::from_utf8_lossy(&rest[..end]);
        let size = header.rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
        rest = &rest[end + 1..];
        contents.push(rest[..size.unwrap_or(0).min(rest.len())].to_vec());
        rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
    }
    contents
}

/// What git prints. Without git or a repository, that is nothing.
pub(crate) fn git(project: &Path, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    if project.join(".git").exists() { git::ask(project, arguments, input) } else { Vec::new() }
}

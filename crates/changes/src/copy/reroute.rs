//! A script that names the project's path leads a command out of a copy. Where the sandbox cannot
//! turn that path, a copy that is only tested, and never applied, gets its own path in such files.

use std::env;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, Relocation};

use super::survey::{Kind, survey};
use super::{PrivateCopy, relocate, replace};
use crate::error::Result;
use crate::parallel;
use crate::tree::Tree;

/// How a script can name the home directory.
const HOMES: [&str; 3] = ["~", "$HOME", "${HOME}"];

impl PrivateCopy {
    /// The text files and symlinks of the copy at `root` that name its project, outside tools' folders.
    pub fn files_naming_project(root: &Path) -> Result<Vec<PathBuf>> {
        let copy = Tree::open(root, &[])?;
        let moves = moves_into(&copy);
        let files =
            survey(&copy)?.into_iter().filter(|it| matches!(it.kind, Kind::File | Kind::Link));
        let if_naming = |file: PathBuf| Ok(rerouted(&copy.root.join(&file), &moves).map(|_| file));
        let found = parallel::map(files.map(|it| it.path.to_path()).collect(), if_naming)?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Makes a file of the copy at `root` name that copy, wherever it names the project.
    pub fn reroute(root: &Path, file: &Path) -> Result<()> {
        let copy = Tree::open(root, &[])?;
        let place = copy.root.join(file);
        let Some((contents, metadata)) = rerouted(&place, &moves_into(&copy)) else {
            return Ok(());
        };
        let written = replace(&copy, &place, |draft| relocate::write(&contents, &metadata, draft));
        Ok(written.doing("write", &place)?)
    }
}

/// From each way to write the project's path, to the copy's.
fn moves_into(copy: &Tree) -> Vec<Relocation> {
    let home = env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    let in_home = home.and_then(|home| copy.project.strip_prefix(home).ok());
    let by_home = in_home.into_iter().flat_map(|rest| HOMES.map(|home| Path::new(home).join(rest)));
    let in_full = relocate::is_distinctive(&copy.project).then(|| copy.project.clone());
    in_full
        .into_iter()
        .chain(by_home)
        .map(|from| Relocation { from, to: copy.root.clone() })
        .collect()
}

fn rerouted(place: &Path, moves: &[Relocation]) -> Option<(Vec<u8>, Metadata)> {
    let metadata = place.symlink_metadata().ok()?;
    let text = relocate::text(place, &metadata)?;
    let moved = moves.iter().fold(text.clone(), |text, by| by.text(&text));
    (moved != text).then(|| (moved.into_bytes(), metadata))
}

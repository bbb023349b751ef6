//! A script that names the project's path leads a command out of a copy. Where the sandbox cannot
//! turn that path, a copy that is only tested, and never applied, gets its own path in such files.

use std::env;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, Relocation, is_off_limits, is_plain_path};

use super::survey::{Kind, survey};
use super::{relocate, replace};
use crate::error::Result;
use crate::parallel;
use crate::path::resolve;
use crate::tree::Tree;

/// How a script can name the home directory.
const HOMES: [&str; 3] = ["~", "$HOME", "${HOME}"];

/// Finds the files of a private copy that name its project, and makes them name the copy.
pub struct Rerouting {
    copy: Tree,
    /// The paths of the project, and of the copy that this one was made from.
    in_full: Vec<Relocation>,
    by_home: Vec<Relocation>,
    is_possible: bool,
}

impl Rerouting {
    /// For the copy at `root`, made from `source`. Its files get `name`, another path to that root.
    pub fn new(source: &Path, root: &Path, name: &Path) -> Result<Self> {
        let copy = Tree::open(root, &[])?;
        let home = env::home_dir().map(|home| resolve(&home));
        let in_home = home.and_then(|home| copy.project.strip_prefix(home).ok());
        let homes = in_home.into_iter().flat_map(|rest| HOMES.map(|it| Path::new(it).join(rest)));
        let mut trees = vec![resolve(source), copy.project.clone()];
        trees.dedup();
        trees.retain(|tree| relocate::is_distinctive(tree));
        let to_copy = |from| Relocation { from, to: name.to_owned() };
        Ok(Self {
            in_full: trees.into_iter().map(to_copy).collect(),
            by_home: homes.map(to_copy).collect(),
            is_possible: is_plain_path(name)
                || relocate::is_possible(in_home.unwrap_or(&copy.project), name),
            copy,
        })
    }

    /// False if the copy's path needs quotes that a script may not have, as for a space. No file is
    /// changed then.
    pub fn is_possible(&self) -> bool {
        self.is_possible
    }

    /// The text files and symlinks that name the project, outside tools' folders.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut entries = survey(&self.copy)?;
        entries.retain(|entry| matches!(entry.kind, Kind::File | Kind::Link));
        let files = entries.iter().map(|entry| entry.path.to_path()).collect();
        let found = parallel::map(files, |file: PathBuf| Ok(self.rerouted(&file).map(|_| file)))?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Makes one file name the copy, unless it lies in a read-only folder.
    pub fn apply(&self, file: &Path) -> Result<()> {
        let Some((text, metadata)) = self.rerouted(file).filter(|_| self.is_possible) else {
            return Ok(());
        };
        let place = self.copy.root.join(file);
        let write = |draft: &Path| relocate::write(text.as_bytes(), &metadata, draft);
        match replace(&self.copy, &place, write) {
            Err(error) if is_off_limits(&error) => Ok(()),
            written => Ok(written.doing("write", &place)?),
        }
    }

    fn rerouted(&self, file: &Path) -> Option<(String, Metadata)> {
        let place = self.copy.root.join(file);
        let metadata = place.symlink_metadata().ok()?;
        let text = relocate::text(&place, &metadata)?;
        let mut moved = moved_by(&self.in_full, &text);
        if moved_by(&self.by_home, &moved) != moved {
            // A shell doesn't expand a quoted tilde, and TypeScript takes it for the project's root.
            let pieces = moved.split_inclusive(['"', '\'', '`']).map(|piece| {
                let (tilde, rest) = piece.split_at(piece.starts_with('~').into());
                tilde.to_owned() + &moved_by(&self.by_home, rest)
            });
            moved = pieces.collect();
        }
        (moved != text).then_some((moved, metadata))
    }
}

fn moved_by(moves: &[Relocation], text: &str) -> String {
    moves.iter().fold(text.to_owned(), |text, by| by.text(&text))
}

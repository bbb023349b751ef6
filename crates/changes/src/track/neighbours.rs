//! Lets a job detect that another job edited its tree: each editing step appends its id to a shared
//! file. This only affects a warning, so failures are ignored.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use reasonix_base::{create_private_dir, private_file};

use crate::store::Id;
use crate::tree::Tree;

pub(super) struct Neighbours {
    path: PathBuf,
    /// How long the file was when this job began.
    start: u64,
}

impl Neighbours {
    pub(super) fn new(cache_dir: &Path, tree: &Tree) -> Self {
        let name = Id::of(tree.root.as_os_str().as_encoded_bytes());
        let path = cache_dir.join("edits").join(name.to_string());
        Self { start: path.metadata().map_or(0, |metadata| metadata.len()), path }
    }

    pub(super) fn note_edit(&self, step: u64) {
        let _ = self.path.parent().map(create_private_dir);
        let file = private_file().append(true).open(&self.path);
        let _ = file.and_then(|mut file| file.write_all(format!("{step}\n").as_bytes()));
    }

    /// The steps of any job that have edited the tree since this one began.
    pub(super) fn edits(&self) -> impl Iterator<Item = u64> + use<> {
        let file = File::open(&self.path)
            .and_then(|mut file| file.seek(SeekFrom::Start(self.start)).map(|_| file));
        let lines =
            file.into_iter().flat_map(|it| BufReader::new(it).lines().map_while(Result::ok));
        lines.filter_map(|line| line.parse().ok())
    }
}

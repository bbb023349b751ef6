//! Tools write absolute paths into their folders, as pip does in the first line of `.venv/bin/pytest`.
//! In a copy at another path those must name the copy, and in the job's log the project.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use reasonix_base::{Relocation, is_plain_path, may_name_checkout};

use super::write_like;
use crate::path::os_string;
use crate::store::FolderKind;
use crate::store::node::symlink;
use crate::tree::Tree;

const MAX_TEXT_BYTES: u64 = 16 << 20;
/// A file with a NUL among its first bytes is no text, and is read no further.
const SAMPLE_BYTES: u64 = 4 << 10;

/// Whether one path can stand for the other in any script, with quotes or without.
pub(super) fn is_possible(project: &Path, copy: &Path) -> bool {
    let rest = copy.to_str().zip(project.to_str()).and_then(|(copy, end)| copy.strip_suffix(end));
    rest.is_some_and(|rest| is_plain_path(Path::new(rest)))
}

/// Whether this path means the project in any text. In code or in a bundle, one as short as `/app`
/// may be the route of a web page.
pub(super) fn is_distinctive(project: &Path) -> bool {
    project.components().count() > 2
}

/// Whether the project's path in this file of a tool's folder means the project.
pub(super) fn applies_to(
    file: &Path,
    metadata: &Metadata,
    kind: FolderKind,
    project: &Path,
) -> bool {
    match kind {
        _ if metadata.is_symlink() => true,
        FolderKind::Dependencies => may_name_checkout(file),
        FolderKind::Build | FolderKind::Output => is_distinctive(project),
        _ => false,
    }
}

/// The text of a file, or the target of a symlink.
pub(super) fn text(place: &Path, metadata: &Metadata) -> Option<String> {
    if metadata.is_symlink() {
        return place.read_link().ok()?.into_os_string().into_string().ok();
    }
    let is_worth_reading = metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES;
    let (mut file, mut bytes) = (is_worth_reading.then(|| File::open(place))?.ok()?, Vec::new());
    file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| file.read_to_end(&mut bytes))?.ok()?;
    String::from_utf8(bytes).ok()
}

/// That [`text`] after the move, if the move changes it.
pub(super) fn contents(place: &Path, metadata: &Metadata, by: &Relocation) -> Option<Vec<u8>> {
    let text = text(place, metadata)?;
    Some(by.text(&text)).filter(|moved| *moved != text).map(String::into_bytes)
}

/// Makes a file or a symlink like that of `metadata`, with other [`contents`].
pub(super) fn write(mut contents: &[u8], metadata: &Metadata, to: &Path) -> io::Result<()> {
    if metadata.is_symlink() {
        return symlink(Path::new(&os_string(contents)), to);
    }
    write_like(&mut contents, metadata, to)
}

/// Whether a file of any kind holds the path of `dir`.
pub(super) fn names(place: &Path, metadata: &Metadata, dir: &Path) -> bool {
    let bytes = if metadata.is_symlink() {
        place.read_link().map(|target| target.into_os_string().into_encoded_bytes())
    } else {
        fs::read(place)
    };
    bytes.is_ok_and(|it| memchr::memmem::find(&it, dir.as_os_str().as_encoded_bytes()).is_some())
}

impl Tree {
    /// From the project to this copy, if its tools' files name the copy.
    pub(super) fn relocation(&self) -> Option<Relocation> {
        self.origin.as_ref().filter(|origin| origin.is_relocated)?;
        Some(Relocation { from: self.project.clone(), to: self.root.clone() })
    }

    /// What the file at `place` would hold in the project, if that is not what it holds here.
    pub(crate) fn contents_in_project(&self, place: &Path) -> Option<Vec<u8>> {
        self.contents_moved_from(&self.relocation()?.to, place)
    }

    /// The same for a file of the copy or the shadow at `root`.
    pub(crate) fn contents_moved_from(&self, root: &Path, place: &Path) -> Option<Vec<u8>> {
        let back = Relocation { from: root.to_owned(), to: self.project.clone() };
        contents(place, &place.symlink_metadata().ok()?, &back)
    }
}

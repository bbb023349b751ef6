//! Paths inside a tree, as bytes, so that any name survives storage.

use std::ffi::OsString;
use std::fmt::{self, Write};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};

use reasonix_base::Spellings;
use serde::{Deserialize, Serialize};

/// A `/`-separated path below a tree's root. The root is empty. A directory sorts before its
/// contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct RelPath(Vec<u8>);

impl RelPath {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// The named components of a relative path.
    pub fn from_path(path: &Path) -> Self {
        path.components().fold(Self::default(), |so_far, component| match component {
            Component::Normal(name) => so_far.join(name.as_encoded_bytes()),
            Component::ParentDir => so_far.parent().unwrap_or_default(),
            _ => so_far,
        })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&self, name: &[u8]) -> Self {
        if self.is_root() { Self::new(name) } else { Self([&self.0, &b"/"[..], name].concat()) }
    }

    pub(crate) fn components(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
    }

    pub(crate) fn name(&self) -> &[u8] {
        self.components().next_back().unwrap_or_default()
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        let end = self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        (!self.is_root()).then(|| Self::new(&self.0[..end]))
    }

    /// The directories between the root and this path, outermost first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> {
        (0..self.0.len()).filter(|&at| self.0[at] == b'/').map(|at| Self::new(&self.0[..at]))
    }

    /// Whether this is `dir` or lies below it.
    pub(crate) fn is_within(&self, dir: &Self) -> bool {
        dir.is_root()
            || self.0.strip_prefix(dir.bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// Whether this belongs to version control or to our own records.
    pub(crate) fn is_reserved(&self) -> bool {
        self.components().any(is_reserved_name)
    }

    /// Stands for the path in a set that may grow large.
    pub(crate) fn key(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.0)
    }

    /// Where this path, which lies within `from`, ends up when `from` is renamed to `to`.
    pub(crate) fn moved(&self, from: &Self, to: &Self) -> Self {
        Self([to.bytes(), &self.0[from.0.len()..]].concat())
    }

    pub fn to_path(&self) -> PathBuf {
        self.components().map(os_string).collect()
    }

    pub(crate) fn under(&self, root: &Path) -> PathBuf {
        let mut path = root.to_owned();
        path.extend(self.components().map(os_string));
        path
    }

    /// This path as the folders below `root` spell it. It differs only on a disk that ignores case
    /// or Unicode form, and then this path itself does not exist.
    pub(crate) fn as_listed(&self, root: &Path, spellings: &Spellings) -> Self {
        Self::from_path(&spellings.respell(root, &self.to_path()))
    }

    /// The way here from `dir`, with `../` where needed.
    pub(crate) fn seen_from(&self, dir: &Self) -> Self {
        let parent = self.parent().unwrap_or_default();
        let common = parent.components().zip(dir.components()).take_while(|(a, b)| a == b).count();
        let up = dir.components().skip(common).map(|_| &b".."[..]);
        up.chain(self.components().skip(common))
            .fold(Self::default(), |so_far, name| so_far.join(name))
    }
}

/// Plain text as it is; anything that could be misread is quoted as git quotes it.
impl fmt::Display for RelPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_special = |c: char| c.is_control() || c == '"' || c == '\\';
        if let Some(plain) = str::from_utf8(&self.0).ok().filter(|text| !text.contains(is_special))
        {
            return out.write_str(plain);
        }
        out.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    '"' | '\\' => write!(out, "\\{c}")?,
                    _ if c.is_control() => {
                        c.to_string().bytes().try_for_each(|byte| write!(out, "\\{byte:03o}"))?
                    }
                    _ => out.write_char(c)?,
                }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(out, "\\{byte:03o}"))?;
        }
        out.write_char('"')
    }
}

pub(crate) fn is_reserved_name(name: &[u8]) -> bool {
    reasonix_base::folders::is_repository(name) || name == b".reasonix"
}

/// The inverse of `OsStr::as_encoded_bytes`.
pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// A path of the tree as seen from its `subdir`: with `/`, and `../` where needed.
pub fn display_path(path: &Path, subdir: &Path) -> String {
    RelPath::from_path(path).seen_from(&RelPath::from_path(subdir)).to_string()
}

/// `path` with the symlinks resolved in as much of it as exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        match (path.parent(), path.components().next_back()) {
            (Some(parent), Some(last)) => resolve(parent).join(last),
            _ => path.to_owned(),
        }
    })
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Stored> for RelPath {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Text(text) => Self::new(text),
            Stored::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<RelPath> for Stored {
    fn from(path: RelPath) -> Self {
        String::from_utf8(path.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

/// Stores a whole path, whatever its bytes: `#[serde(with = "any_path")]`.
pub(crate) mod any_path {
    use super::*;

    pub(crate) fn serialize<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        RelPath::new(path.as_os_str().as_encoded_bytes()).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<PathBuf, D::Error> {
        RelPath::deserialize(input).map(|stored| os_string(stored.bytes()).into())
    }
}

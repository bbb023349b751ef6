//! Confined files, byte-exact text edits and search.
//!
//! A [`Workspace`] may read anything but secrets, and writes only inside its root.

mod confine;
mod edit;
mod error;
mod files;
mod search;
mod text;

use std::io;
use std::path::PathBuf;

pub use confine::place::Workspace;
pub use confine::scope::{Alias, Scope, WriteScope};
pub use edit::matching::Stage;
pub use edit::splice::Edit;
pub use edit::{Existing, Written};
pub use error::{Error, Result};
pub use files::atomic::is_staged;
pub use files::listing::{Entry, FileKind, Info, Listing, TreeLimits};
pub use files::read::{Line, Scanned, TextFile};
pub use search::walk::FoundFiles;
pub use search::{FileHits, Hit, Hits, Query};
pub use text::detect::{TEXT_SAMPLE_BYTES, encoding_of};
pub use text::lines::Excerpt;

/// Called once by each operation that changes something, after its checks and before its first change, with
/// the real path of everything that it will create, change or delete. An error aborts the operation.
pub type Before<'a> = &'a mut dyn FnMut(&[PathBuf]) -> io::Result<()>;

/// The largest file that can be edited or rewritten.
pub const MAX_EDIT_BYTES: u64 = 32 << 20;

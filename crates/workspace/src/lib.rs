//! Confined files, byte-exact text edits and search.
//!
//! A [`Workspace`] may read anything but secrets, and writes only inside its root.

mod abridged;
mod atomic;
mod charset;
mod edit;
mod error;
mod guard;
mod indent;
mod lines;
mod listing;
mod manage;
mod matching;
mod place;
mod read;
mod scanner;
mod scope;
mod search;
mod secrets;
mod sieve;
mod splice;
mod walk;

use std::io;
use std::path::PathBuf;

pub use atomic::is_staged;
pub use charset::encoding_of;
pub use edit::{Edit, Written};
pub use error::{Error, Result};
pub use lines::Excerpt;
pub use listing::{Entry, Info, Kind, Listing, TreeLimits};
pub use matching::Stage;
pub use place::Workspace;
pub use read::{Line, Scanned, TextFile};
pub use scope::{Alias, Scope, WriteScope};
pub use search::{FileHits, Hit, Hits, Query};
pub use walk::Found;

/// Called once by each operation that changes something, after its checks and before its first change, with
/// the real path of everything that it will create, change or delete. An error aborts the operation.
pub type Before<'a> = &'a mut dyn FnMut(&[PathBuf]) -> io::Result<()>;

/// The largest file that can be edited or rewritten.
pub const MAX_EDIT_BYTES: u64 = 32 << 20;

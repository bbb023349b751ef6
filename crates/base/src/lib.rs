//! Internal to reasonix-mcp-server: the plumbing that all its crates share.

pub mod coerce;
mod few;
pub mod folders;
mod hide;
mod hint;
mod io;
pub mod json_lines;
mod link;
mod lock;
mod parallel;
mod permissions;
mod private;
mod program;
mod redact;
mod relocation;
pub mod restrictions;
pub mod secret_names;
pub mod shell;
mod spelling;
mod text;

pub use few::Few;
pub use hide::{BadGlob, Hide, HideRules, IgnoreFile, PathGlobs};
pub use hint::{Hint, Refusal};
pub use io::{Context, IoError, if_present, is_off_limits, when_free};
pub use link::{symlink, symlink_like};
pub use lock::{Lock, enter};
pub use parallel::in_parallel;
pub use permissions::copy_permissions;
pub use private::{create_private_dir, private_file, remove_tree, replace_private_file};
pub use program::{adopt_program_name, program};
pub use redact::{REDACTED, RedactedStream, Redactor};
pub use relocation::{Relocation, is_plain_path, may_name_checkout};
pub use spelling::{Spellings, fold_name};
pub use text::{closest, count, dollars, one_line};

/// The version of what is stored of jobs, projects and spending. The config file, a job's status in
/// the project and the receipts of `register` each have a version of their own.
pub const FORMAT: u32 = 3;

//! The tools that the worker's model calls: their definitions, their arguments, and the text that comes back.

mod call;
mod context;
mod files;
mod notice;
mod output;
mod toolbox;

pub use call::definitions::{DEFAULT_COMMAND_TIME, Definition, ToolSet, definitions};
pub use call::part::FilePart;
pub use call::{Call, ReadCall, WriteCall};
pub use context::commands::{ChangedFile, CommandStart};
pub use context::memory::SeenFiles;
pub use notice::EditNotice;
pub use output::condense::{Condensed, condense};
pub use output::page::MAX_OUTPUT_BYTES;
pub use toolbox::{Toolbox, WriteFailure};

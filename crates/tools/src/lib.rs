//! The tools that the worker's model calls: their definitions, their arguments, and the text that comes back.

mod call;
mod context;
mod files;
mod output;
mod toolbox;

pub use call::definitions::{Definition, ToolSet, definitions};
pub use call::part::Part;
pub use call::{Call, ReadCall, WriteCall};
pub use context::memory::Seen;
pub use output::condense::{Condensed, condense};
pub use output::page::{OUTPUT_LIMIT, one_line};
pub use toolbox::Toolbox;

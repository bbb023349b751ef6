//! The tools that the worker's model calls: their definitions, their arguments, and the text that comes back.

mod arguments;
mod browse;
mod call;
mod condense;
mod definitions;
mod edit;
mod memory;
mod outline;
mod parse;
mod paths;
mod project;
mod read;
mod search;
mod toolbox;
mod truncate;

pub use call::{Call, ReadCall, WriteCall};
pub use condense::{Condensed, condense};
pub use definitions::{Definition, ToolSet, definitions};
pub use memory::Seen;
pub use read::Part;
pub use toolbox::Toolbox;
pub use truncate::{OUTPUT_LIMIT, one_line};

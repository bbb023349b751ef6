//! The tools that read, search and change files.

pub(crate) mod browse;
pub(crate) mod edit;
mod outline;
pub(crate) mod paths;
mod read;
mod search;

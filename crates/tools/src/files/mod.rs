//! The tools that read, search and change files.

pub(crate) mod browse;
mod edit;
pub(crate) mod failure;
mod guard;
mod labels;
mod loss;
mod manage;
mod outline;
pub(crate) mod paths;
mod read;
mod search;
mod write;

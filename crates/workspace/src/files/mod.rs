//! Whole files and directories: reading, listing, moving and replacing them.

pub(crate) mod atomic;
pub(crate) mod listing;
mod manage;
pub(crate) mod read;

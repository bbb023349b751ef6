//! The things that we put in a client's files.

pub(crate) mod entry;
pub(crate) mod hook;

//! What is kept on disk for a job: a log of its changes, and the contents that the log refers to.

pub(crate) mod blob;
pub(crate) mod lock;
pub(crate) mod log;
pub(crate) mod node;

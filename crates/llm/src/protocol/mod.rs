//! How requests are written and replies are read.

pub(crate) mod chat;
pub(crate) mod completion;
pub(crate) mod provider;
pub(crate) mod stream;

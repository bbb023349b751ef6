//! Bytes as text, and text as lines.

pub(crate) mod charset;
pub(crate) mod detect;
pub(crate) mod lines;
pub(crate) mod notebook;

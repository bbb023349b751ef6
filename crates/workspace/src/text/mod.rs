//! Bytes as text, and text as lines.

pub(crate) mod charset;
pub(crate) mod lines;

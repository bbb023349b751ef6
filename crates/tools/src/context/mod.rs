//! What the model knows of the project.

pub(crate) mod commands;
mod guidelines;
mod map;
pub(crate) mod memory;
mod references;
pub(crate) mod transcript;

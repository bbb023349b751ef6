//! What the model knows of the project.

pub(crate) mod memory;
mod project;

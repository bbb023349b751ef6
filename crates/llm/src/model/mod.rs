//! What is known of a model.

pub(crate) mod effort;
pub(crate) mod ids;

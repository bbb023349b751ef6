//! Text cut to a size that a model can be shown.

pub(crate) mod condense;
pub(crate) mod page;
mod terminal;

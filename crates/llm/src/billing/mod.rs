//! What requests use and cost.

pub(crate) mod prices;
pub(crate) mod usage;

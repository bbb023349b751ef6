//! Where a path really leads, and whether a job may read or change it.

pub(crate) mod globs;
pub(crate) mod guard;
pub(crate) mod paths;
pub(crate) mod place;
mod protected;
pub(crate) mod scope;
pub(crate) mod secrets;

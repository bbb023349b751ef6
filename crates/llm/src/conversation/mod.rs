//! The conversation, in the form that is stored.

pub(crate) mod message;

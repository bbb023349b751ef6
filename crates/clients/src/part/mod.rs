//! The things that we put in a client's files.

pub(crate) mod entry;
pub(crate) mod guide;
pub(crate) mod hook;
pub(crate) mod rule;
pub(crate) mod variables;

use self::guide::Guide;
use self::hook::Hook;
use crate::client::{EntrySetting, Shape};

#[derive(Clone, Copy)]
pub(crate) enum ConfigPart {
    Server(Shape),
    /// The setting in the server's entry that approves its tools.
    Approval(Shape, EntrySetting),
    /// The rule that approves its tools.
    Rule(&'static str),
    Hook(Hook),
    /// A whole file of ours.
    Guide(Guide),
    /// The Node server's entry, in a file that we never write ours to.
    LegacyServer(Shape),
    LegacyHook(Hook),
}

/// What becomes of a part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Want {
    Present,
    /// It is kept up to date if it is there, and not added.
    IfThere,
    Absent,
}

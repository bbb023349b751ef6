//! Finds what this system can enforce, by trying it.

use std::path::Path;

use crate::level::{Level, Mechanism};
use crate::platform;
use crate::policy::Mode;

/// What this system enforces under `mode`.
///
/// `REASONIX_NO_NAMESPACES=1` rules out namespaces, `REASONIX_NO_LANDLOCK=1` Landlock, and
/// `REASONIX_NO_WATCH=1` the watching of writes.
pub fn probe(mode: Mode) -> Level {
    probe_in(mode, None)
}

/// With `temp`, also finds whether a job's private writes can be kept there.
pub(crate) fn probe_in(mode: Mode, temp: Option<&Path>) -> Level {
    let mut level = platform::probe(mode, temp);
    if mode == Mode::Off {
        level.mechanism = Mechanism::Unconfined("the config says sandbox = \"off\"".into());
    }
    level.watches_writes = level.guard && !crate::level::is_switched_on("REASONIX_NO_WATCH");
    // Without confinement, the guard is only needed to watch writes.
    level.guard &= level.watches_writes || level.is_confined();
    level
}

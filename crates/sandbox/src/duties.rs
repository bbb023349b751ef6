//! What a sandbox asks of the guard, and what the guard tells it. Only Linux has a guard.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use reasonix_base::Hide;

use crate::layout::Layout;
use crate::level::Level;
use crate::observer::Observer;
use crate::obstacle::Obstacle;

#[derive(Clone)]
pub(crate) struct Duties {
    pub(crate) level: Level,
    pub(crate) layout: Layout,
    pub(crate) hide: Hide,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "there is no guard"))]
    pub(crate) observer: Option<Arc<dyn Observer>>,
}

/// What the guard has seen of one helper's processes. It holds the lock on this while it judges a call.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) refused: Vec<Obstacle>,
    /// Protected paths, relative to the tree, that were written with nothing to confine the writer.
    pub(crate) protected_writes: BTreeSet<PathBuf>,
    /// Working files made in the real project's dependency folders, to be removed with the helper.
    pub(crate) working_files: BTreeSet<PathBuf>,
}

//! The guard's configuration, and what it reports back. Only Linux has a guard.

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

/// What the guard has observed of one helper's processes. It holds the lock on this while it
/// handles a system call.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) refused: Vec<Obstacle>,
    /// Protected paths, relative to the tree, that an unconfined command wrote.
    pub(crate) protected_writes: BTreeSet<PathBuf>,
    /// Working files made in the real project's dependency folders, to be removed with the helper.
    pub(crate) working_files: BTreeSet<PathBuf>,
}

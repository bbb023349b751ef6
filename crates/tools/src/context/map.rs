//! The project's layout, for the first message.

use reasonix_workspace::TreeLimits;

use crate::Toolbox;
use crate::files::browse::render_tree;

const MAX_WORK: TreeLimits = TreeLimits { depth: 5, directories: 32, width: 1_000, entries: 3_000 };

impl Toolbox {
    /// The directories that say most about the project, a line each, in about `max_bytes`. The work
    /// doesn't grow with the project.
    pub fn project_map(&self, max_bytes: usize) -> String {
        let tree = self.tree(".", MAX_WORK);
        tree.map(|(listings, cut)| render_tree(&listings, cut, max_bytes, (max_bytes / 3).min(320)))
            .unwrap_or_default()
    }
}

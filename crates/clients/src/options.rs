//! What a caller asks for.

use std::path::PathBuf;

use crate::part::guide::Guides;

/// What to register or unregister. `unregister` ignores the fields from `command` on.
#[derive(Clone, Debug, Default)]
pub struct RegisterOptions {
    /// Names or aliases. Empty means the installed clients.
    pub clients: Vec<String>,
    /// Use the project's config files, not the user's.
    pub project: bool,
    /// Report what would change, and write nothing.
    pub dry_run: bool,
    /// The skill and the subagent.
    pub guides: Guides,
    /// The absolute path of our binary: see [`stable_command`](crate::stable_command).
    pub command: PathBuf,
    /// Whether clients other than Claude Code get the gate's hooks.
    pub review_gate: bool,
    /// Also let the clients call our tools without asking.
    pub approve: bool,
    /// Variables that the server needs besides the usual ones: names, or `PREFIX*`.
    pub variables: Vec<String>,
}

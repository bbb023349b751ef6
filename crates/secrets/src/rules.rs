//! What a redactor is told of a project.

use std::path::PathBuf;

use reasonix_base::{HideRules, Redactor};

/// What a [`ProjectRedactor`](crate::ProjectRedactor) goes by.
#[derive(Clone, Default)]
pub struct SecretRules {
    pub project: PathBuf,
    /// Where relative paths in a text start.
    pub cwd: PathBuf,
    /// The private copy of the project that a job works in. It may not exist yet.
    pub copy: Option<PathBuf>,
    /// Our own keys, which nothing reveals.
    pub keys: Redactor,
    pub hide: HideRules,
    /// Globs of the files whose values are no secret.
    pub reveal: Vec<String>,
    /// Whether to search the deep folders of a large project only once a text or a change calls for
    /// it. That keeps a job's first request from waiting.
    pub searches_lazily: bool,
    /// A private file, created if missing, that makes markers the same in every process.
    pub salt_file: PathBuf,
}

//! What a run did, client by client and file by file.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

/// Serializes as the list of clients. It may hold a key, so it isn't `Debug`.
#[derive(Serialize)]
#[serde(transparent)]
pub struct RegistrationReport {
    /// In the order of [`client_names`](crate::client_names).
    pub clients: Vec<ClientReport>,
    /// An API key that was written in an entry that we replaced or removed. It is in no backup, so
    /// save it. A dry run finds it too.
    #[serde(skip)]
    pub found_key: Option<String>,
}

impl RegistrationReport {
    /// Whether some file could not be edited.
    pub fn failed(&self) -> bool {
        self.clients.iter().any(|client| client.status == ClientOutcome::Error)
    }
}

/// What happened to one client; in a dry run, what would.
#[derive(Debug, Serialize)]
pub struct ClientReport {
    /// The name for people: `Claude Code`.
    pub client: &'static str,
    /// The name for `--client`: `claude-code`.
    pub name: &'static str,
    /// The outcome over all its files.
    pub status: ClientOutcome,
    /// Why it was skipped, or the first error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The files that hold, held or should hold something of ours.
    pub files: Vec<FileReport>,
    /// Sentences for the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The outcome for a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientOutcome {
    /// Something was added or brought up to date.
    Registered,
    /// Nothing needed to change.
    AlreadyRegistered,
    /// Our parts were removed.
    Unregistered,
    /// There was nothing to remove.
    NotRegistered,
    /// It isn't installed, or has no config of the kind asked for.
    Skipped,
    /// A file could not be edited.
    Error,
}

/// What happened to one file.
#[derive(Debug, Serialize)]
pub struct FileReport {
    /// The file, as the client names it.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// What was done to it.
    #[serde(flatten)]
    pub outcome: FileOutcome,
    /// The copy of its earlier contents.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy_option")]
    pub backup: Option<PathBuf>,
}

/// The outcome for a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum FileOutcome {
    /// It didn't exist.
    Created,
    /// It was edited.
    Updated,
    /// It was right already.
    Unchanged,
    /// We had created it, and nothing else was in it.
    Removed,
    /// It was left untouched.
    Failed {
        /// Why, with the path.
        cause: String,
        /// What to merge into the file by hand.
        #[serde(skip_serializing_if = "Option::is_none")]
        snippet: Option<String>,
    },
}

/// Serde refuses a path that isn't Unicode, which would lose the whole report.
pub(crate) fn lossy<S: Serializer>(
    path: &std::path::Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

pub(crate) fn lossy_option<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(std::path::Path::to_string_lossy).serialize(serializer)
}

//! What the host should know about a job, kept as data. Each kind becomes a sentence only when it
//! is shown, so nothing has to be found again by its wording.

mod check;
mod job;
mod provider;
mod sandbox;
mod tree;
mod worker;

use derive_more::{Display, From};
use reasonix_changes::Note;
use serde::{Deserialize, Serialize};

pub use self::check::*;
pub use self::job::*;
pub use self::provider::*;
pub use self::sandbox::*;
pub use self::tree::*;
pub use self::worker::*;

/// One entry of a result's `warnings`.
#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[display("{}{kind}", path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default())]
pub struct Remark {
    pub kind: RemarkKind,
    pub severity: Severity,
    /// The file that it is about, relative to the job's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// What a remark does to the job's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It leaves the outcome as it is.
    Warning,
    /// It makes the job `suspect`, and follows from the job's changes.
    Suspicion,
    /// A suspicion that can't be derived again from the job's changes, such as a write to `.git`. A
    /// parent or a resumed job must therefore copy it.
    Breach,
}

/// What a remark says, by the part of the product that it is about.
#[derive(Clone, Debug, Display, From, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Check(AboutCheck),
    Job(AboutJob),
    Provider(AboutProvider),
    Sandbox(AboutSandbox),
    Tree(AboutTree),
    Worker(AboutWorker),
    /// A sentence that was made elsewhere: by the config's reader, or by format 1.
    #[from(skip)]
    Text(String),
}

impl Remark {
    pub fn new(severity: Severity, kind: impl Into<RemarkKind>) -> Self {
        Self { kind: kind.into(), severity, path: None }
    }

    pub fn warning(kind: impl Into<RemarkKind>) -> Self {
        Self::new(Severity::Warning, kind)
    }

    /// The same remark, about one file.
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Whether it makes a finished job `suspect`.
    pub fn is_suspicious(&self) -> bool {
        self.severity != Severity::Warning
    }

    /// Whether it names files of the project that changed during a command, or their old versions.
    pub fn is_about_files_set_aside(&self) -> bool {
        use Note::{SetAside, Unattributed, Unkept};
        matches!(
            self.kind,
            RemarkKind::Tree(AboutTree::Changes(Unkept(_) | Unattributed(_) | SetAside(_)))
        )
    }

    /// Whether it says that the bill is less than a true one.
    pub fn is_about_bill(&self) -> bool {
        matches!(&self.kind, RemarkKind::Provider(about) if about.is_about_bill())
    }
}

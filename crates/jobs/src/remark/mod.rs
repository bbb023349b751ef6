//! What the host should know about a job, kept as data. Each kind becomes a sentence only when it
//! is shown, so nothing has to be found again by its wording.

mod check;
mod job;
mod provider;
mod sandbox;
mod tree;
mod worker;

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub use self::check::*;
pub use self::job::*;
pub use self::provider::*;
pub use self::sandbox::*;
pub use self::tree::*;
pub use self::worker::*;

/// One entry of a result's `warnings`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Check(AboutCheck),
    Job(AboutJob),
    Provider(AboutProvider),
    Sandbox(AboutSandbox),
    Tree(AboutTree),
    Worker(AboutWorker),
    /// A sentence that was made elsewhere: by the config's reader, or by format 1.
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

    /// Whether it says that the bill is less than a true one.
    pub fn is_about_bill(&self) -> bool {
        matches!(&self.kind, RemarkKind::Provider(about) if about.is_about_bill())
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{path}: ")?;
        }
        match &self.kind {
            RemarkKind::Check(about) => about.fmt(f),
            RemarkKind::Job(about) => about.fmt(f),
            RemarkKind::Provider(about) => about.fmt(f),
            RemarkKind::Sandbox(about) => about.fmt(f),
            RemarkKind::Tree(about) => about.fmt(f),
            RemarkKind::Worker(about) => about.fmt(f),
            RemarkKind::Text(text) => text.fmt(f),
        }
    }
}

macro_rules! kinds_from {
    ($($variant:ident($about:ty)),*) => {$(
        impl From<$about> for RemarkKind {
            fn from(about: $about) -> Self {
                Self::$variant(about)
            }
        }
    )*};
}

kinds_from! {
    Check(AboutCheck), Job(AboutJob), Provider(AboutProvider), Sandbox(AboutSandbox),
    Tree(AboutTree), Worker(AboutWorker)
}

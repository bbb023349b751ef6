//! What a review concluded.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A reviewer's verdict on a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    pub reason: String,
    /// Whether a reviewer saw every change. Without that, the verdict is always `Block`.
    pub reviewed: bool,
    pub findings: Vec<Finding>,
    /// Binary files and lock files, which no reviewer was shown.
    pub skipped: Vec<String>,
}

impl Review {
    /// The verdict on a change that could not be reviewed: it fails closed.
    pub fn unfinished(reason: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::Block,
            reason: reason.into(),
            reviewed: false,
            findings: Vec::new(),
            skipped: Vec::new(),
        }
    }
}

/// Whether a change may ship.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Allow,
    Block,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One risk in a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `None` when the reviewer named no file, or one that isn't in the tree or the change.
    pub file: Option<String>,
    /// `None` when the reviewer named no line, or one that the file doesn't have.
    pub line: Option<u64>,
    pub risk: String,
    pub why: String,
    pub impact: String,
    pub fix: String,
    /// From 0 to 1.
    pub confidence: Option<f64>,
}

impl Finding {
    /// `file:line`, or as much of that as is known.
    pub fn location(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.clone(),
            (None, _) => "(no file)".into(),
        }
    }
}

//! What the model can ask for.

mod arguments;
pub(crate) mod definitions;
mod parse;
pub(crate) mod part;

use std::time::Duration;

use reasonix_workspace::Edit;

use crate::Part;
use crate::output::page::one_line;

/// What the model asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Read(ReadCall),
    Write(WriteCall),
    Command { command: String, timeout: Option<Duration> },
    Delegate { prompt: String, model: Option<String>, write: Vec<String>, read_only: bool },
}

/// A call that changes nothing, so that several can run at once.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadCall {
    /// `column` is how many bytes of each line to pass over.
    File {
        path: String,
        part: Part,
        column: usize,
    },
    Names {
        pattern: String,
        path: String,
    },
    Content {
        pattern: String,
        path: String,
        glob: Option<String>,
        case_sensitive: bool,
        context: usize,
        offset: usize,
    },
    Glob {
        pattern: String,
        path: String,
        limit: Option<usize>,
    },
    List {
        path: String,
    },
    Tree {
        path: String,
        depth: Option<usize>,
    },
    Info {
        path: String,
    },
}

/// A call that changes files.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteCall {
    File { path: String, content: String },
    Edits(Vec<Edit>),
    CreateDirectory { path: String },
    Move { source: String, destination: String },
    Copy { source: String, destination: String },
    DeleteFile { path: String },
    DeleteDirectory { path: String, recursive: bool },
}

impl Call {
    /// One line for a person who is watching, such as "Editing src/a.py".
    pub fn describe(&self) -> String {
        let text = match self {
            Self::Read(ReadCall::File { path, .. }) => format!("Reading {path}"),
            Self::Read(ReadCall::Names { pattern, .. } | ReadCall::Glob { pattern, .. }) => {
                format!("Finding {pattern}")
            }
            Self::Read(ReadCall::Content { pattern, .. }) => format!("Searching for {pattern}"),
            Self::Read(ReadCall::List { path } | ReadCall::Tree { path, .. }) => {
                format!("Listing {path}")
            }
            Self::Read(ReadCall::Info { path }) => format!("Inspecting {path}"),
            Self::Write(WriteCall::File { path, .. }) => format!("Writing {path}"),
            Self::Write(WriteCall::Edits(edits)) => {
                let mut paths: Vec<_> = edits.iter().map(|edit| edit.path.as_str()).collect();
                paths.sort_unstable();
                paths.dedup();
                format!("Editing {}", paths.join(", "))
            }
            Self::Write(WriteCall::CreateDirectory { path }) => format!("Creating {path}"),
            Self::Write(WriteCall::Move { source, destination }) => {
                format!("Moving {source} to {destination}")
            }
            Self::Write(WriteCall::Copy { source, destination }) => {
                format!("Copying {source} to {destination}")
            }
            Self::Write(
                WriteCall::DeleteFile { path } | WriteCall::DeleteDirectory { path, .. },
            ) => format!("Deleting {path}"),
            Self::Command { command, .. } => format!("Running {command}"),
            Self::Delegate { prompt, .. } => format!("Delegating: {prompt}"),
        };
        one_line(&text, 100)
    }
}

//! What the model can ask for.

mod arguments;
mod command;
pub(crate) mod definitions;
mod parse;
pub(crate) mod part;

use std::time::Duration;

use reasonix_workspace::Edit;

use crate::FilePart;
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
        part: FilePart,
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
    File {
        path: String,
        content: String,
    },
    /// An edit that could not be read keeps its place, with the reason. With `retry`, these take the
    /// places of the edits that failed in the last list.
    Edits {
        edits: Vec<Result<Edit, String>>,
        retry: bool,
    },
    CreateDirectory {
        path: String,
    },
    Move {
        source: String,
        destination: String,
    },
    Copy {
        source: String,
        destination: String,
    },
    DeleteFile {
        path: String,
    },
    DeleteDirectory {
        path: String,
        recursive: bool,
    },
}

impl Call {
    /// The paths that the call names. For a command, any of its words that could be one.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths = match self {
            Self::Read(
                ReadCall::File { path, .. }
                | ReadCall::Names { path, .. }
                | ReadCall::Content { path, .. }
                | ReadCall::Glob { path, .. }
                | ReadCall::List { path }
                | ReadCall::Tree { path, .. }
                | ReadCall::Info { path },
            )
            | Self::Write(
                WriteCall::File { path, .. }
                | WriteCall::CreateDirectory { path }
                | WriteCall::DeleteFile { path }
                | WriteCall::DeleteDirectory { path, .. },
            ) => vec![path.as_str()],
            Self::Write(WriteCall::Edits { edits, .. }) => {
                edits.iter().flatten().map(|edit| edit.path.as_str()).collect()
            }
            Self::Write(
                WriteCall::Move { source, destination } | WriteCall::Copy { source, destination },
            ) => vec![source.as_str(), destination],
            Self::Command { command, .. } => {
                let first_line = command.lines().next().unwrap_or_default();
                let words =
                    first_line.split(|c: char| c.is_whitespace() || ";&|<>()'\"".contains(c));
                words.filter(|word| !word.is_empty()).collect()
            }
            Self::Delegate { .. } => Vec::new(),
        };
        paths.sort_unstable();
        paths.dedup();
        paths
    }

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
            Self::Write(WriteCall::Edits { .. }) => format!("Editing {}", self.paths().join(", ")),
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

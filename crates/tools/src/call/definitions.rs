//! The tool list. It is billed on every request and cached by prefix, so it is terse and never varies.

use std::time::Duration;

use serde_json::{Map, Value, json};

/// How long a command may run if its call doesn't say. The tools' descriptions state it.
pub const DEFAULT_COMMAND_TIME: Duration = Duration::from_secs(120);

/// Which tools a job is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolSet {
    /// File tools, commands and delegation.
    Task,
    /// Reads, searches and commands.
    Review,
    /// `bash` alone.
    Shell,
}

/// One tool, as a provider wants it described.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Text,
    Integer,
    Flag,
    Texts,
    Edits,
    Tier,
}
use Type::{Edits, Flag, Integer, Text, Texts, Tier};

type Parameters = &'static [(&'static str, Type)];

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    description: &'static str,
    in_review: bool,
    required: Parameters,
    optional: Parameters,
}

const fn reads(
    name: &'static str,
    description: &'static str,
    required: Parameters,
    optional: Parameters,
) -> Tool {
    Tool { name, description, in_review: true, required, optional }
}

const fn writes(
    name: &'static str,
    description: &'static str,
    required: Parameters,
    optional: Parameters,
) -> Tool {
    Tool { name, description, in_review: false, required, optional }
}

const PATH: Parameters = &[("path", Text)];
const EDIT: Parameters = &[("path", Text), ("search", Text), ("replace", Text)];
const EDIT_OPTIONS: Parameters = &[("replace_all", Flag)];
const TRANSFER: Parameters = &[("source", Text), ("destination", Text)];

const COMMAND: Parameters = &[("command", Text)];
const COMMAND_OPTIONS: Parameters = &[("timeoutSec", Integer)];

const RUN: &str = if cfg!(windows) {
    "Run a shell command, without stdin. Background processes end with it. It is killed after timeoutSec, default 120."
} else {
    "Run a bash command, without stdin. The directory and background processes persist. It is killed after timeoutSec, default 120."
};

/// `run_command`, under the name that models know when it is their only tool.
pub(crate) const BASH: Tool = reads("bash", RUN, COMMAND, COMMAND_OPTIONS);

pub(crate) const TOOLS: [Tool; 17] = [
    reads(
        "read_file",
        "Read a file as `number|line`. A large one gives an outline; then read a range, like \"10-50\".",
        PATH,
        &[("range", Text), ("head", Integer), ("tail", Integer), ("column", Integer)],
    ),
    writes(
        "write_file",
        "Create a file and its directories, or rewrite it whole.",
        &[("path", Text), ("content", Text)],
        &[],
    ),
    writes(
        "edit_file",
        "Replace literal text that occurs once in a file. Shows the result, so don't read it again.",
        EDIT,
        EDIT_OPTIONS,
    ),
    writes(
        "multi_edit",
        "Several edits in any files, in order, all or nothing.",
        &[("edits", Edits)],
        &[("retry", Flag)],
    ),
    reads("search_files", "Find files by part of their name.", &[("pattern", Text)], PATH),
    reads(
        "search_content",
        "Find lines by regex in a directory or file. Ignores case by default, and git-ignored files unless named.",
        &[("pattern", Text)],
        &[
            ("path", Text),
            ("glob", Text),
            ("case_sensitive", Flag),
            ("context", Integer),
            ("offset", Integer),
        ],
    ),
    reads(
        "glob",
        "Find files by glob. One without a slash matches at any depth.",
        &[("pattern", Text)],
        &[("path", Text), ("limit", Integer)],
    ),
    reads("list_directory", "List one directory.", &[], PATH),
    reads(
        "directory_tree",
        "List directories recursively.",
        &[],
        &[("path", Text), ("maxDepth", Integer)],
    ),
    reads("get_file_info", "Type, size and date of a path.", PATH, &[]),
    writes("create_directory", "Create a directory.", PATH, &[]),
    writes("move_file", "Move a file or directory to a new path.", TRANSFER, &[]),
    writes("copy_file", "Copy a file or directory to a new path.", TRANSFER, &[]),
    writes("delete_file", "Delete a file.", PATH, &[]),
    writes(
        "delete_directory",
        "Delete a directory, by default with its contents.",
        PATH,
        &[("recursive", Flag)],
    ),
    reads("run_command", RUN, COMMAND, COMMAND_OPTIONS),
    writes(
        "delegate_task",
        "Give a large, separable subtask to another worker, which sees only the prompt. write: globs it may change.",
        &[("prompt", Text)],
        &[("model", Tier), ("write", Texts), ("read_only", Flag)],
    ),
];

/// The tools of a set, always the same and in the same order.
pub fn definitions(set: ToolSet) -> Vec<Definition> {
    let offered: Vec<_> = match set {
        ToolSet::Task => TOOLS.iter().collect(),
        ToolSet::Review => TOOLS.iter().filter(|tool| tool.in_review).collect(),
        ToolSet::Shell => vec![&BASH],
    };
    (offered.into_iter())
        .map(|tool| Definition {
            name: tool.name,
            description: tool.description,
            parameters: object(tool.required, tool.optional),
        })
        .collect()
}

fn object(required: Parameters, optional: Parameters) -> Value {
    let properties: Map<_, _> = required
        .iter()
        .chain(optional)
        .map(|&(name, kind)| (name.to_owned(), schema(kind)))
        .collect();
    let mut object = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        object["required"] = required.iter().map(|&(name, _)| name).collect();
    }
    object
}

pub(crate) fn schema(kind: Type) -> Value {
    match kind {
        Text => json!({"type": "string"}),
        Integer => json!({"type": "integer"}),
        Flag => json!({"type": "boolean"}),
        Texts => json!({"type": "array", "items": schema(Text)}),
        Edits => json!({"type": "array", "items": object(EDIT, EDIT_OPTIONS)}),
        Tier => json!({"type": "string", "enum": ["deepseek-v4-flash", "deepseek-v4-pro"]}),
    }
}

impl Tool {
    /// The arguments in a sentence, for errors.
    pub(crate) fn usage(&self) -> String {
        let list = |parameters: Parameters| {
            let names = parameters.iter().map(|&(name, kind)| match kind {
                Edits => format!("{name} (a list of {{path, search, replace}})"),
                _ => name.to_owned(),
            });
            names.collect::<Vec<_>>().join(", ")
        };
        match (self.required, self.optional) {
            (required, []) => format!("{} takes {}", self.name, list(required)),
            ([], optional) => format!("{} optionally takes {}", self.name, list(optional)),
            (required, optional) => {
                format!("{} takes {}, and optionally {}", self.name, list(required), list(optional))
            }
        }
    }
}

//! From a tool's name and arguments to a [`Call`], with the other names that models use for each argument.

use std::time::Duration;

use reasonix_workspace::Edit;
use serde_json::{Map, Value};

use crate::call::arguments::{Arguments, same_name};
use crate::call::definitions::TOOLS;
use crate::output::page::one_line;
use crate::{Call, Part, ReadCall, WriteCall};

const PATH: &[&str] = &[
    "path",
    "file_path",
    "file",
    "filename",
    "target_file",
    "dir",
    "directory",
    "dir_path",
    "folder",
];
const PATTERN: &[&str] = &["pattern", "query", "regex", "search", "name", "text", "glob_pattern"];
const SOURCE: &[&str] = &["source", "src", "from", "source_path", "old_path", "path"];
const DESTINATION: &[&str] =
    &["destination", "dest", "dst", "to", "target", "destination_path", "new_path"];

impl Call {
    /// Parses a call. The error is written for the model.
    pub fn parse(name: &str, arguments: Map<String, Value>) -> Result<Self, String> {
        let bare = name.trim().trim_start_matches("functions.");
        let Some(tool) = TOOLS.iter().find(|tool| same_name(tool.name, bare)) else {
            let known = TOOLS.map(|tool| tool.name).join(", ");
            return Err(format!(
                "There is no tool named `{}`. The tools are: {known}.",
                one_line(name, 60)
            ));
        };
        build(tool.name, &mut Arguments::new(arguments))
            .map_err(|problem| format!("{problem}. {}.", tool.usage()))
    }
}

fn build(tool: &str, args: &mut Arguments) -> Result<Call, String> {
    if let Some(read) = read_call(tool, args)? {
        return Ok(Call::Read(read));
    }
    let call = match tool {
        "run_command" => command(args)?,
        "delegate_task" => delegate(args)?,
        _ => Call::Write(write_call(tool, args)?),
    };
    args.finish().map(|()| call)
}

fn read_call(tool: &str, args: &mut Arguments) -> Result<Option<ReadCall>, String> {
    let place = |args: &mut Arguments| {
        args.optional_text(PATH).map(|path| path.unwrap_or_else(|| ".".into()))
    };
    Ok(Some(match tool {
        "read_file" => ReadCall::File {
            path: args.text(PATH)?,
            part: part(args)?,
            column: args.number(&["column"])?.unwrap_or(0),
        },
        "search_files" => ReadCall::Names { pattern: args.text(PATTERN)?, path: place(args)? },
        "search_content" => ReadCall::Content {
            pattern: args.text(PATTERN)?,
            path: place(args)?,
            glob: args.optional_text(&["glob", "include", "file_pattern", "file_glob"])?,
            case_sensitive: match args.flag(&["case_sensitive"])? {
                Some(sensitive) => sensitive,
                None => args.flag(&["ignore_case", "case_insensitive"])? == Some(false),
            },
            context: args.number(&["context", "context_lines", "-C"])?.unwrap_or(0),
            offset: args.number(&["offset", "skip"])?.unwrap_or(0),
        },
        "glob" => ReadCall::Glob {
            pattern: args.text(&[PATTERN, &["glob"]].concat())?,
            path: place(args)?,
            limit: args.number(&["limit", "max_results"])?,
        },
        "list_directory" => ReadCall::List { path: place(args)? },
        "directory_tree" => {
            ReadCall::Tree { path: place(args)?, depth: args.number(&["maxDepth", "depth"])? }
        }
        "get_file_info" => ReadCall::Info { path: args.text(PATH)? },
        _ => return Ok(None),
    }))
}

fn part(args: &mut Arguments) -> Result<Part, String> {
    if let Some(range) =
        args.optional(&["range", "lines", "line_range", "view_range"]).filter(|range| *range != 0)
    {
        let text = range.as_str().map_or_else(|| range.to_string(), str::to_owned);
        return Part::parse(&text).ok_or_else(|| {
            "`range` must be two line numbers, the lower first, like \"10-50\"".into()
        });
    }
    let from = args.number(&["start_line", "start", "offset", "from", "line_start", "line"])?;
    let to = args.number(&["end_line", "end", "to", "line_end"])?;
    let count = args.number(&["head", "limit", "max_lines"])?;
    Ok(match (from, to, count, args.number(&["tail"])?) {
        (None, None, None, None) => Part::Whole,
        (None, None, None, Some(tail)) => Part::Tail(tail),
        (None, None, Some(_), Some(_)) => return Err("give `head` or `tail`, not both".into()),
        _ => {
            let from = from.unwrap_or(1);
            Part::Lines {
                from,
                to: to.or(count.map(|count| from + count - 1)).unwrap_or(usize::MAX).max(from),
            }
        }
    })
}

fn write_call(tool: &str, args: &mut Arguments) -> Result<WriteCall, String> {
    Ok(match tool {
        "write_file" => WriteCall::File {
            path: args.text(PATH)?,
            content: args.content(&[
                "content",
                "contents",
                "text",
                "file_text",
                "file_content",
                "data",
            ])?,
        },
        "edit_file" | "multi_edit" => WriteCall::Edits(edits(args)?),
        "create_directory" => WriteCall::CreateDirectory { path: args.text(PATH)? },
        "move_file" => {
            WriteCall::Move { source: args.text(SOURCE)?, destination: args.text(DESTINATION)? }
        }
        "copy_file" => {
            WriteCall::Copy { source: args.text(SOURCE)?, destination: args.text(DESTINATION)? }
        }
        "delete_file" => WriteCall::DeleteFile { path: args.text(PATH)? },
        "delete_directory" => WriteCall::DeleteDirectory {
            path: args.text(PATH)?,
            recursive: args.flag(&["recursive"])?.unwrap_or(true),
        },
        _ => return Err("this tool is not available".into()),
    })
}

/// Either tool takes either shape, and a list's `path` may be given once, outside it.
fn edits(args: &mut Arguments) -> Result<Vec<Edit>, String> {
    let listed = args.list(&["edits", "changes", "replacements"]);
    if listed.is_empty() && args.is_empty() {
        return Err("no edit was given".into());
    }
    if listed.is_empty() {
        return Ok(vec![edit(args, None)?]);
    }
    let shared = args.optional_text(PATH)?;
    let parse = |item| {
        let Value::Object(fields) = item else { return Err("it must be an object".to_owned()) };
        let mut args = Arguments::new(fields);
        let edit = edit(&mut args, shared.as_ref())?;
        args.finish().map(|()| edit)
    };
    let numbered = listed.into_iter().zip(1..);
    numbered
        .map(|(item, number)| parse(item).map_err(|problem| format!("edit {number}: {problem}")))
        .collect()
}

fn edit(args: &mut Arguments, shared: Option<&String>) -> Result<Edit, String> {
    Ok(Edit {
        path: args.text(PATH).or_else(|problem| shared.cloned().ok_or(problem))?,
        search: args.content(&[
            "search",
            "old_string",
            "old_str",
            "old_text",
            "old",
            "find",
            "search_text",
        ])?,
        replace: args.content(&[
            "replace",
            "new_string",
            "new_str",
            "new_text",
            "new",
            "replacement",
            "replace_with",
            "replace_text",
        ])?,
        replace_all: args.flag(&["replace_all", "all"])?.unwrap_or(false),
    })
}

fn command(args: &mut Arguments) -> Result<Call, String> {
    let command = args.text(&["command", "cmd", "script", "shell_command"])?;
    let seconds = args.number(&["timeoutSec", "timeout", "timeout_secs", "timeout_seconds"])?;
    let millis = args.number(&["timeout_ms"])?.map(|millis| Duration::from_millis(millis as u64));
    if args
        .optional_text(&["cwd", "workdir", "working_directory"])?
        .is_some_and(|dir| !matches!(dir.as_str(), "." | "./"))
    {
        return Err("to run in another directory, begin the command with `cd DIR &&`".into());
    }
    Ok(Call::Command {
        command,
        timeout: seconds.map(|seconds| Duration::from_secs(seconds as u64)).or(millis),
    })
}

fn delegate(args: &mut Arguments) -> Result<Call, String> {
    let glob =
        |item: &Value| item.as_str().map(str::to_owned).ok_or("`write` must be a list of globs");
    Ok(Call::Delegate {
        prompt: args.text(&["prompt", "task", "instruction", "instructions"])?,
        model: args.optional_text(&["model", "tier"])?,
        write: args.list(&["write"]).iter().map(glob).collect::<Result<_, _>>()?,
        read_only: args.flag(&["read_only"])?.unwrap_or(false),
    })
}

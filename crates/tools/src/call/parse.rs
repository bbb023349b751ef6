//! From a tool's name and arguments to a [`Call`], with the other names that models use for each argument.

use reasonix_workspace::Edit;
use serde_json::{Map, Value};

use crate::call::arguments::{CallArguments, as_text, same_name};
use crate::call::command::command;
use crate::call::definitions::{BASH, TOOLS, Tool, Type};
use crate::output::page::one_line;
use crate::{Call, FilePart, ReadCall, WriteCall};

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

const CONTENT: &[&str] = &["content", "contents", "text", "file_text", "file_content", "data"];

/// The names in DeepSeek's own harness, on which its models were trained, and ours for each.
const ALIASES: [(&str, &str); 6] = [
    ("read", "read_file"),
    ("write", "write_file"),
    ("edit", "edit_file"),
    ("grep", "search_content"),
    ("str_replace", "edit_file"),
    ("shell", "run_command"),
];

impl Call {
    /// Parses a call to any tool, whether or not it was offered. The error is written for the model.
    pub fn parse(name: &str, arguments: Map<String, Value>) -> Result<Self, String> {
        let name = name.trim().trim_start_matches("functions.");
        let mut args = CallArguments::new(arguments);
        if same_name(name, "grep") {
            args.default_to("ignore_case", false.into());
        }
        let name =
            if same_name(name, "str_replace_editor") { editor_tool(&mut args)? } else { name };
        let tool = tool_named(name)?;
        build(tool.name, &mut args).map_err(|problem| format!("{problem}. {}.", tool.usage()))
    }
}

fn tool_named(name: &str) -> Result<&'static Tool, String> {
    let ours = ALIASES.iter().find(|(alias, _)| same_name(alias, name)).map_or(name, |it| it.1);
    TOOLS.iter().chain([&BASH]).find(|tool| same_name(tool.name, ours)).ok_or_else(|| {
        let known = TOOLS.map(|tool| tool.name).join(", ");
        format!("There is no tool named `{}`. The tools are: {known}.", one_line(name, 60))
    })
}

/// DeepSeek's editor is several tools in one, chosen by its `command`.
fn editor_tool(args: &mut CallArguments) -> Result<&'static str, String> {
    match args.text(&["command"])?.as_str() {
        "view" => Ok("read_file"),
        "create" => Ok("write_file"),
        "str_replace" => {
            args.default_to("new_str", "".into());
            Ok("edit_file")
        }
        _ => Err("`command` must be view, create or str_replace. To insert text, replace a line \
                  with itself and the new text."
            .into()),
    }
}

fn build(tool: &str, args: &mut CallArguments) -> Result<Call, String> {
    if let Some(read) = read_call(tool, args)? {
        return Ok(Call::Read(read));
    }
    let call = match tool {
        "run_command" | "bash" => {
            let (command, timeout) = command(args)?;
            Call::Command { command, timeout }
        }
        "delegate_task" => delegate(args)?,
        _ => Call::Write(write_call(tool, args)?),
    };
    args.finish().map(|()| call)
}

fn read_call(tool: &str, args: &mut CallArguments) -> Result<Option<ReadCall>, String> {
    let place = |args: &mut CallArguments| {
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
                None => args.flag(&["-i", "case_insensitive", "ignore_case"])? == Some(false),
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

fn part(args: &mut CallArguments) -> Result<FilePart, String> {
    if let Some(range) = args
        .optional(&["range", "lines", "line_range", "view_range"], Type::Text)
        .filter(|range| *range != "0")
    {
        let text = range.as_str().map_or_else(|| range.to_string(), str::to_owned);
        return FilePart::parse(&text).ok_or_else(|| {
            "`range` must be two line numbers, the lower first, like \"10-50\"".into()
        });
    }
    let from = args.number(&["start_line", "start", "offset", "from", "line_start", "line"])?;
    let to = args.number(&["end_line", "end", "to", "line_end"])?;
    let count = args.number(&["head", "limit", "max_lines"])?;
    Ok(match (from, to, count, args.number(&["tail"])?) {
        (None, None, None, None) => FilePart::Whole,
        (None, None, None, Some(tail)) => FilePart::Tail(tail),
        (None, None, Some(_), Some(_)) => return Err("give `head` or `tail`, not both".into()),
        _ => {
            let from = from.unwrap_or(1);
            FilePart::Lines {
                from,
                to: to.or(count.map(|count| from + count - 1)).unwrap_or(usize::MAX).max(from),
            }
        }
    })
}

fn write_call(tool: &str, args: &mut CallArguments) -> Result<WriteCall, String> {
    Ok(match tool {
        "write_file" => {
            let path = args.text(PATH)?;
            WriteCall::File { content: file_content(&path, args)?, path }
        }
        "edit_file" | "multi_edit" => {
            let retry = args.flag(&["retry"])?.unwrap_or(false);
            WriteCall::Edits { edits: edits(args, retry)?, retry }
        }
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

/// A model that writes a JSON file may send the JSON itself, not a string that holds it.
fn file_content(path: &str, args: &mut CallArguments) -> Result<String, String> {
    let value = args.take(CONTENT).ok_or("`content` is missing")?;
    // For any other file, a list could as well be its lines.
    let is_json = path.rsplit_once('.').is_some_and(|(_, extension)| extension.contains("json"));
    if value.is_object() || (value.is_array() && is_json) {
        return Ok(format!("{value:#}\n"));
    }
    Ok(as_text(value).ok_or("`content` must be a string")?)
}

/// Either tool takes either shape, and a list's `path` may be given once, outside it.
fn edits(args: &mut CallArguments, retry: bool) -> Result<Vec<Result<Edit, String>>, String> {
    let listed = args.list(&["edits", "changes", "replacements"], Type::Edits);
    if listed.is_empty() && args.is_empty() {
        return if retry { Ok(Vec::new()) } else { Err("no edit was given".into()) };
    }
    if listed.is_empty() {
        return Ok(vec![Ok(edit(args, None)?)]);
    }
    let shared = args.optional_text(PATH)?;
    let parse = |item| {
        let Value::Object(fields) = item else { return Err("it must be an object".to_owned()) };
        let mut args = CallArguments::new(fields);
        let edit = edit(&mut args, shared.as_ref())?;
        args.finish().map(|()| edit)
    };
    let edits: Vec<_> = listed.into_iter().map(parse).collect();
    if edits.iter().any(Result::is_ok) {
        return Ok(edits);
    }
    let problems = edits.into_iter().filter_map(Result::err).zip(1..);
    let problems: Vec<_> = problems.map(|(it, number)| format!("edit {number}: {it}")).collect();
    Err(problems.join("; "))
}

fn edit(args: &mut CallArguments, shared: Option<&String>) -> Result<Edit, String> {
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

fn delegate(args: &mut CallArguments) -> Result<Call, String> {
    let glob =
        |item: &Value| item.as_str().map(str::to_owned).ok_or("`write` must be a list of globs");
    Ok(Call::Delegate {
        prompt: args.text(&["prompt", "task", "instruction", "instructions"])?,
        model: args.optional_text(&["model", "tier"])?,
        write: args.list(&["write"], Type::Texts).iter().map(glob).collect::<Result<_, _>>()?,
        read_only: args.flag(&["read_only"])?.unwrap_or(false),
    })
}

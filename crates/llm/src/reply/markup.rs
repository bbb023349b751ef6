//! Finds calls that a model wrote in its text. What is quoted as code is never a call.

use serde_json::Value;

use super::arguments::WRAPPERS;
use super::elements::{self, Parsed, is_in_name};
use super::{dsml, json};
use crate::conversation::{ToolCall, ToolSpec};

/// The start of other models' call markup, which is recognised but not read.
const FOREIGN: [&str; 4] = ["<｜tool▁call", "<|tool_call", "[TOOL_CALLS]", "<|python_tag|>"];

/// Calls written as text.
pub(super) struct Markup {
    /// Where the prose before them ends.
    pub start: usize,
    /// Without ids. Empty unless every one is complete and names a known tool.
    pub calls: Vec<ToolCall>,
    /// No prose follows them.
    pub ends_text: bool,
}

pub(super) fn tool_named<'a>(name: &str, tools: &'a [ToolSpec]) -> Option<&'a ToolSpec> {
    tools.iter().find(|tool| tool.name == name)
}

pub(super) fn find(text: &str, tools: &[ToolSpec]) -> Option<Markup> {
    let Some(start) = next_start(text, tools) else {
        let start = doubtful_start(text, tools)?;
        return Some(Markup { start, calls: Vec::new(), ends_text: true });
    };
    let mut calls = Vec::new();
    let mut rest = &text[start..];
    loop {
        let parsed = parse(rest, tools).filter(|(found, _)| {
            !found.is_empty() && found.iter().all(|(name, _)| tool_named(name, tools).is_some())
        });
        let Some((found, after)) = parsed else {
            return Some(Markup { start, calls: Vec::new(), ends_text: true });
        };
        calls.extend(found.into_iter().map(|(name, arguments)| ToolCall {
            id: String::new(),
            name,
            arguments: Value::Object(arguments).to_string(),
        }));
        rest = after.trim_start();
        // Stop at the first prose after a call. Any later calls rest on results that the model made
        // up.
        if !is_tagged(rest) && untagged(rest, tools).is_none() {
            return Some(Markup { start, calls, ends_text: rest.is_empty() });
        }
    }
}

/// Where a code fence with a call in it starts, if the fence is the whole reply or is never closed.
/// Such a call isn't run, but the reply is no final answer either.
fn doubtful_start(text: &str, tools: &[ToolSpec]) -> Option<usize> {
    let mut fences = text.match_indices("```").map(|(at, _)| at);
    let (first, count) = (fences.next()?, 1 + fences.count());
    let is_all = count == 2 && text[..first].trim().is_empty() && text.trim_end().ends_with("```");
    let start = if is_all { first } else { text.rfind("```").filter(|_| count % 2 == 1)? };
    let code = text[start..].split_once('\n')?.1.trim_end().trim_end_matches('`');
    next_start(code, tools).map(|_| start)
}

fn next_start(text: &str, tools: &[ToolSpec]) -> Option<usize> {
    let (mut at, mut starts_line) = (0, true);
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let is_bare = || only_untagged_calls(rest, tools) || is_element_of_a_tool(rest, tools);
        if is_tagged(rest) || starts_line && is_bare() {
            return Some(at);
        }
        at += match c {
            '`' | '~' => quoted_length(rest, c, starts_line),
            '>' if starts_line => rest.find('\n').unwrap_or(rest.len()),
            _ => c.len_utf8(),
        };
        starts_line = c == '\n' || starts_line && c == ' ';
    }
    None
}

/// The length of the code span or fenced block that starts here, or of the marks if none does.
fn quoted_length(text: &str, mark: char, starts_line: bool) -> usize {
    let (marks, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    let first_line = rest.split('\n').next().unwrap_or_default();
    if starts_line && marks.len() >= 3 && !first_line.contains(mark) {
        let mut length = marks.len();
        for line in rest.split_inclusive('\n') {
            let bare = line.trim();
            if bare.starts_with(marks) && bare.trim_start_matches(mark).is_empty() {
                return length + line.trim_end().len();
            }
            length += line.len();
        }
        // A fence that is never closed still quotes: when in doubt, run nothing.
        return text.len();
    }
    let span = if marks.len() >= 3 { rest } else { first_line };
    match span.find(marks).filter(|_| mark == '`') {
        Some(length) => 2 * marks.len() + length,
        None => marks.len(),
    }
}

fn is_tagged(text: &str) -> bool {
    let opens_call = |inside: &str| {
        let start = inside.trim_start_matches([' ', '\r']);
        let after_name = inside.trim_start_matches(is_in_name);
        start.starts_with(['{', '[', '<', '\n'])
            || start.is_empty()
            || after_name.is_empty()
            || after_name.starts_with(['<', '\n'])
            || json_after_name(inside).is_some()
    };
    dsml::starts(text)
        || elements::wrapper(text).is_some_and(|(_, inside)| opens_call(inside))
        || text.starts_with("<invoke name=")
        || text.strip_prefix("<function=").is_some_and(|rest| rest.contains("</function>"))
        || FOREIGN.iter().any(|start| text.starts_with(start))
}

/// `<read_file><path>a</path></read_file>`, a form that models learn from other agents' prompts.
fn is_element_of_a_tool(text: &str, tools: &[ToolSpec]) -> bool {
    let Some(tag) = text.strip_prefix('<') else { return false };
    let (name, rest) = tag.split_at(tag.len() - tag.trim_start_matches(is_in_name).len());
    tool_named(name, tools).is_some()
        && rest.starts_with('>')
        && rest.contains(&format!("</{name}>"))
}

fn parse<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<Parsed<'a>> {
    if dsml::starts(text) {
        let (calls, rest) = dsml::calls(text)?;
        let calls = calls.into_iter().map(|(name, arguments)| (name.to_owned(), arguments));
        return Some((calls.collect(), rest));
    }
    let Some((wrapper, inside)) = elements::wrapper(text) else {
        return elements::calls(text).or_else(|| untagged(text, tools));
    };
    let inside = inside.trim_start();
    let (calls, rest) = elements::calls(inside).or_else(|| untagged(inside, tools))?;
    // The closing tag is often a stop word, which the server removes.
    let rest = rest.trim_start();
    let closed = rest.strip_prefix(&format!("</{wrapper}>"));
    Some((calls, closed.or(rest.is_empty().then_some(rest))?))
}

/// Without tags, JSON counts as a call only if nothing but calls follows it. Otherwise it is an
/// example.
fn only_untagged_calls(mut text: &str, tools: &[ToolSpec]) -> bool {
    if text.starts_with(char::is_whitespace) {
        return false;
    }
    while let Some((_, rest)) = untagged(text, tools) {
        text = rest.trim_start();
    }
    // A known tool's name and then JSON that breaks off is a call too, though a broken one.
    text.is_empty()
        || json_after_name(text).is_some_and(|(name, json)| {
            tool_named(name, tools).is_some()
                && serde_json::from_str::<Value>(json).is_err_and(|error| error.is_eof())
        })
}

/// `read_file {"path": "a"}`, `read_file({...})` or `{"name": "read_file", "arguments": {...}}`.
fn untagged<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<Parsed<'a>> {
    if let Some((name, json)) = json_after_name(text) {
        tool_named(name, tools)?;
        let (Value::Object(arguments), rest) = json::leading(json)? else { return None };
        return Some((vec![(name.to_owned(), arguments)], rest.strip_prefix(')').unwrap_or(rest)));
    }
    let read = |call: &Value| {
        let call = call.get("function").filter(|inner| inner.is_object()).unwrap_or(call);
        let tool = tool_named(call["name"].as_str()?, tools)?;
        let arguments = match WRAPPERS.iter().find_map(|key| call.get(key))? {
            Value::String(text) => json::object(text)?,
            other => other.as_object()?.clone(),
        };
        Some((tool.name.clone(), arguments))
    };
    // Checked first so that a long listing of other JSON isn't parsed again from every line.
    let inside = text.strip_prefix(['[', '{'])?.trim_start_matches(['{', ' ', '\t', '\r', '\n']);
    let key = inside.strip_prefix('"')?.split('"').next()?;
    if !matches!(key, "name" | "function" | "type" | "id") && !WRAPPERS.contains(&key) {
        return None;
    }
    match json::leading(text)? {
        (Value::Array(calls), rest) => Some((calls.iter().map(read).collect::<Option<_>>()?, rest)),
        (call, rest) => Some((vec![read(&call)?], rest)),
    }
}

fn json_after_name(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start_matches(is_in_name);
    let name = &text[..text.len() - rest.len()];
    let json = rest.strip_prefix(['(', ':']).unwrap_or(rest).trim_start();
    (!name.is_empty() && json.starts_with('{')).then_some((name, json))
}

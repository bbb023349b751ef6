//! Splices for TOML. Printing a parsed document would change its line ends and regroup its dotted keys.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, Item, Table};

use super::{DocumentResult, line_start, newline, splice};

pub(super) fn value(text: &str) -> DocumentResult<Value> {
    // The parser's own report quotes the line, which may hold a key.
    toml_edit::de::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(0, |before| before.matches('\n').count())
            + 1;
        format!("it is not valid TOML: {} on line {line}", error.message().trim())
    })
}

fn find<'a>(root: &'a Item, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(root, |item, key| {
        key.parse::<usize>().map_or_else(|_| item.get(key), |position| item.get(position))
    })
}

pub(super) fn set(text: &str, parent: &[&str], key: &str, value: &Value) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let container = find(document.as_item(), parent)?;
    let insert = |at: usize, addition: String| Some(splice(text, vec![(at..at, addition)]));
    if let Some(old) = find(container, &[key]) {
        return Some(splice(text, vec![(old.as_value()?.span()?, inline(value))]));
    }
    if container.is_value() {
        let member =
            if container.is_array() { inline(value) } else { format!("{key} = {}", inline(value)) };
        return match inline_members(container)?.last() {
            Some((_, last)) => insert(last.end, format!(", {member}")),
            None => insert(container.span()?.start + 1, member),
        };
    }
    let section = match container.as_table() {
        None => section(&format!("[[{}]]", parent.join(".")), value),
        Some(_) => sections(&[parent, &[key]].concat(), value),
    };
    let newline = newline(text);
    if let Some(section) = section.map(|section| section.replace('\n', newline)) {
        return Some(match text {
            "" => section + newline,
            _ if text.ends_with('\n') => format!("{text}{newline}{section}{newline}"),
            _ => format!("{text}{newline}{newline}{section}"),
        });
    }
    // The new line copies the indentation and dotted prefix of the last.
    let last = lines(container.as_table()?).into_iter().max_by_key(|line| line.end)?;
    let prefix = &text[line_start(text, last.start)..last.start];
    insert(line_end(text, last.end), format!("{newline}{prefix}{key} = {}", inline(value)))
}

pub(super) fn remove(text: &str, parent: &[&str], key: &str) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let container = find(document.as_item(), parent)?;
    let item = find(container, &[key])?;
    let mut cuts = Vec::new();
    if container.is_value() {
        let members = inline_members(container)?;
        let position = members.iter().position(|(name, _)| name == key)?;
        let own = members[position].1.clone();
        cuts.push(match (position.checked_sub(1), members.get(position + 1)) {
            (Some(previous), _) => members[previous].1.end..own.end,
            (None, Some((_, next))) => own.start..next.start,
            (None, None) => own.start..own.end + usize::from(text[own.end..].starts_with(',')),
        });
    } else if let Some(table) = item.as_table() {
        table_cuts(text, table, &mut cuts);
    } else {
        cuts.push(whole_lines(text, item.span()?, 1));
    }
    cuts.sort_by_key(|cut| cut.start);
    let mut done = 0;
    let edits = cuts.into_iter().map(|cut| {
        let start = cut.start.max(done);
        done = cut.end.max(start);
        (start..done, String::new())
    });
    let rest = splice(text, edits.collect());
    // A line is cut with the break before it. The first line has none, so its cut leaves one behind.
    let lost_first_line = !text.starts_with(['\r', '\n']);
    Some(if lost_first_line { rest.trim_start_matches(['\r', '\n']).to_owned() } else { rest })
}

fn table_cuts(text: &str, table: &Table, cuts: &mut Vec<Range<usize>>) {
    let has_header = !table.is_implicit() && !table.is_dotted();
    if has_header {
        cuts.extend(table.span().map(|span| whole_lines(text, span.start..span.start, 2)));
    }
    cuts.extend(lines(table).into_iter().map(|line| whole_lines(text, line, 1)));
    for (_, item) in table {
        for table in
            item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten())
        {
            table_cuts(text, table, cuts);
        }
    }
}

/// Each `key = value` directly in the table, from the last part of its key.
fn lines(table: &Table) -> Vec<Range<usize>> {
    table
        .iter()
        .filter_map(|(key, item)| Some(table.key(key)?.span()?.start..item.as_value()?.span()?.end))
        .collect()
}

fn inline_members(container: &Item) -> Option<Vec<(String, Range<usize>)>> {
    if let Some(array) = container.as_array() {
        return array
            .iter()
            .enumerate()
            .map(|(position, item)| Some((position.to_string(), item.span()?)))
            .collect();
    }
    let table = container.as_inline_table()?;
    table
        .iter()
        .map(|(key, value)| {
            Some((key.to_owned(), table.key(key)?.span()?.start..value.span()?.end))
        })
        .collect()
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |end| at + end)
}

/// The lines that a span touches, with up to `breaks` line ends before them.
fn whole_lines(text: &str, span: Range<usize>, breaks: usize) -> Range<usize> {
    let mut before = &text[..line_start(text, span.start)];
    for _ in 0..breaks {
        before = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
    }
    before.len()..line_end(text, span.end)
}

/// The value as a table or a list of tables under its own header, if it is one.
fn sections(path: &[&str], value: &Value) -> Option<String> {
    match value {
        Value::Array(items) if items.len() == 1 => {
            section(&format!("[[{}]]", path.join(".")), &items[0])
        }
        Value::Object(members) => match members.iter().next() {
            Some((key, only @ Value::Object(_))) if members.len() == 1 => {
                sections(&[path, &[key.as_str()]].concat(), only)
            }
            _ => section(&format!("[{}]", path.join(".")), value),
        },
        _ => None,
    }
}

fn section(header: &str, table: &Value) -> Option<String> {
    Some(
        table.as_object()?.iter().fold(header.to_owned(), |text, (key, value)| {
            format!("{text}\n{key} = {}", inline(value))
        }),
    )
}

/// JSON's strings, numbers and booleans are valid TOML, and our keys need no quotes.
fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            format!(
                "{{ {} }}",
                members
                    .iter()
                    .map(|(key, value)| format!("{key} = {}", inline(value)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        scalar => scalar.to_string(),
    }
}

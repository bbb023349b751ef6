//! Splices for JSON with comments and trailing commas.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{DocumentResult, line_start, newline, splice};

/// What some client accepts. A file with anything looser is broken for them all.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn parse(text: &str) -> DocumentResult<Option<ast::Value<'_>>> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX);
    parsed.map(|parsed| parsed.value).map_err(|error| format!("it is not valid JSON: {error}"))
}

/// JavaScript writes half a surrogate pair when it cuts a string, and Rust refuses to read one.
/// The mask has the same length, so positions hold for the real text.
fn mask_lone_surrogates(text: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut masked = text.to_owned();
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => masked.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    masked
}

/// Null for a file of only comments and white space.
pub(crate) fn value(text: &str) -> DocumentResult<Value> {
    match parse(&mask_lone_surrogates(text))? {
        None => Ok(Value::Null),
        Some(root @ ast::Value::Object(_)) => Ok(root.into()),
        Some(_) => Err("it should hold a JSON object".to_owned()),
    }
}

struct JsonMember {
    /// The key, or the position in a list.
    name: String,
    whole: Range<usize>,
    value: Range<usize>,
}

struct JsonNode {
    range: Range<usize>,
    members: Vec<JsonMember>,
}

impl JsonNode {
    /// Of repeated keys the last counts.
    fn position(&self, name: &str) -> Option<usize> {
        self.members.iter().rposition(|member| member.name == name)
    }
}

fn find(text: &str, path: &[&str]) -> Option<JsonNode> {
    let masked = mask_lone_surrogates(text);
    let root = parse(&masked).ok()??;
    let node = path.iter().try_fold(&root, |node, key| match node {
        ast::Value::Object(object) => {
            object.properties.iter().rfind(|p| p.name.as_str() == *key).map(|p| &p.value)
        }
        ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?),
        _ => None,
    })?;
    let member = |name: String, start: usize, value: &ast::Value<'_>| JsonMember {
        name,
        whole: start..value.end(),
        value: value.start()..value.end(),
    };
    let members = match node {
        ast::Value::Object(object) => object
            .properties
            .iter()
            .map(|p| member(p.name.as_str().to_owned(), p.range.start, &p.value))
            .collect(),
        ast::Value::Array(array) => array
            .elements
            .iter()
            .enumerate()
            .map(|(i, item)| member(i.to_string(), item.start(), item))
            .collect(),
        _ => Vec::new(),
    };
    Some(JsonNode { range: node.start()..node.end(), members })
}

pub(super) fn range(text: &str, path: &[&str]) -> Option<Range<usize>> {
    find(text, path).map(|node| node.range)
}

pub(super) fn set(text: &str, parent: &[&str], key: &str, value: &Value) -> Option<String> {
    let node = find(text, parent)?;
    let root = find(text, &[])?;
    let step = root
        .members
        .first()
        .map(|first| indent_at(text, first.whole.start))
        .filter(|step| !step.is_empty())
        .unwrap_or("  ");
    let newline = newline(text);
    if let Some(position) = node.position(key) {
        let old = node.members[position].value.clone();
        let is_spread = text[old.clone()].contains('\n');
        let new = if is_spread {
            pretty(value, step, &format!("{newline}{}", indent_at(text, old.start)))?
        } else {
            value.to_string()
        };
        return Some(splice(text, vec![(old, new)]));
    }

    let label = if text[node.range.clone()].starts_with('{') {
        format!("{}: ", Value::from(key))
    } else {
        String::new()
    };
    let close = node.range.end - 1;
    let content_end = text[..close].trim_end().len();
    let outer = indent_at(text, node.range.start);
    let last = node.members.last();
    let indent = last
        .filter(|last| starts_line(text, last.whole.start))
        .map_or(format!("{outer}{step}"), |last| indent_at(text, last.whole.start).to_owned());
    let line = format!("{newline}{indent}");
    let spread = format!("{line}{label}{}", pretty(value, step, &line)?);
    let is_blank = content_end == node.range.start + 1;
    let (at, member) = match text[content_end..close].find(['\r', '\n']) {
        Some(line_end) => (content_end + line_end, spread),
        None if is_blank && (parent.is_empty() || text[root.range].contains('\n')) => {
            return Some(splice(
                text,
                vec![(content_end..close, format!("{spread}{newline}{outer}"))],
            ));
        }
        None => (content_end, format!("{}{label}{value}", if is_blank { "" } else { " " })),
    };
    let edits = match last.map(|last| last.whole.end) {
        None => vec![(at..at, member)],
        Some(end) if comma_after(text, end).is_some() => vec![(at..at, member + ",")],
        Some(end) => vec![(end..end, ",".to_owned()), (at..at, member)],
    };
    Some(splice(text, edits))
}

pub(super) fn remove(text: &str, parent: &[&str], key: &str) -> Option<String> {
    let node = find(text, parent)?;
    let position = node.position(key)?;
    let Range { mut start, mut end } = node.members[position].whole.clone();
    let mut cuts = Vec::new();
    match comma_after(text, end) {
        Some(comma) if text[end..comma].trim().is_empty() => end = comma + 1,
        Some(comma) => cuts.push(comma..comma + 1),
        None => {
            let previous = position
                .checked_sub(1)
                .and_then(|previous| comma_after(text, node.members[previous].whole.end));
            cuts.extend(previous.map(|comma| comma..comma + 1));
        }
    }
    let ends_line = text[end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
    // The line break before the member may end a `//` comment. So it is removed only if another
    // line break follows the member.
    if !starts_line(text, start) {
        start = text[..start].trim_end().len();
    } else if ends_line {
        let before = text[..line_start(text, start)].strip_suffix('\n')?;
        start = before.strip_suffix('\r').unwrap_or(before).len();
    }
    cuts.push(start..end);
    cuts.sort_by_key(|cut| cut.start);
    Some(splice(text, cuts.into_iter().map(|cut| (cut, String::new())).collect()))
}

fn comma_after(text: &str, at: usize) -> Option<usize> {
    let mut rest = text[at..].trim_start();
    while let Some((_, end)) =
        [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| rest.starts_with(start))
    {
        rest = rest[2..].split_once(end)?.1.trim_start();
    }
    rest.starts_with(',').then(|| text.len() - rest.len())
}

fn starts_line(text: &str, at: usize) -> bool {
    text[line_start(text, at)..at].trim().is_empty()
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..at];
    &line[..line.len() - line.trim_start().len()]
}

/// `line` is what starts each new line.
fn pretty(value: &Value, step: &str, line: &str) -> Option<String> {
    let mut bytes = Vec::new();
    value
        .serialize(&mut Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(step.as_bytes()),
        ))
        .ok()?;
    Some(String::from_utf8(bytes).ok()?.replace('\n', line))
}

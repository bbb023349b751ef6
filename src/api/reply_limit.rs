//! Keeps every reply within what the tightest client passes on whole.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

/// In bytes, which are never fewer than characters.
const MAX_REPLY_BYTES: usize = 7500;
const MAX_PAGE_BYTES: usize = 6500;

/// A host reads an inline diff whether it wants to or not.
const MAX_INLINE_DIFF_BYTES: usize = 3000;

/// Cutting a list's elements to less than this would leave nothing worth reading.
const SMALL_ELEMENT: usize = 500;

/// A reply as compact JSON. What had to be cut is named in `more`, with its full size in bytes.
pub(crate) fn to_json(reply: &impl Serialize, warnings: Vec<String>) -> Result<String> {
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(reply)?)?;
    if !warnings.is_empty()
        && let Value::Array(all) = fields.entry("warnings").or_insert(Value::Array(Vec::new()))
    {
        all.extend(warnings.into_iter().map(Value::from));
    }
    let mut more = Map::new();
    loop {
        let mut whole = fields.clone();
        if !more.is_empty() {
            whole.insert("more".into(), more.clone().into());
        }
        let json = serde_json::to_string(&whole)?;
        let excess = json.len().saturating_sub(MAX_REPLY_BYTES);
        // Half a diff misleads, so it is there whole or not at all.
        if fields
            .get("diff")
            .is_some_and(|diff| excess > 0 || full_size(diff) > MAX_INLINE_DIFF_BYTES)
        {
            more.extend(
                fields.shift_remove("diff").map(|diff| ("diff".into(), full_size(&diff).into())),
            );
            continue;
        }
        match largest(&mut fields) {
            Some((name, value)) if excess > 0 => {
                more.entry(name).or_insert_with(|| full_size(value).into());
                shrink(value, excess);
            }
            _ => return Ok(json),
        }
    }
}

/// The start of a text that fits one reply, ending with a whole line where it can.
pub(crate) fn first_page(text: &str) -> &str {
    let page = prefix_within(text, MAX_PAGE_BYTES);
    let last_line = page.rfind('\n').filter(|end| page.len() < text.len() && *end > page.len() / 2);
    last_line.map_or(page, |end| &page[..=end])
}

/// The longest start of a text that takes at most `most` bytes once JSON has escaped it.
fn prefix_within(text: &str, most: usize) -> &str {
    let mut used = 0;
    let end = text.char_indices().find(|(_, c)| {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            other => other.len_utf8(),
        };
        used > most
    });
    end.map_or(text, |(end, _)| &text[..end])
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

fn full_size(value: &Value) -> usize {
    value.as_str().map_or_else(|| size(value), str::len)
}

fn largest(fields: &mut Map<String, Value>) -> Option<(&String, &mut Value)> {
    fields.iter_mut().max_by_key(|(_, value)| size(value))
}

/// Takes up to `excess` bytes from a value, but at most half, so that large fields share the loss.
fn shrink(value: &mut Value, excess: usize) {
    let before = size(value);
    let target = before.saturating_sub(excess).max(before / 2);
    match value {
        Value::String(text) => {
            *text = format!("{}…", prefix_within(text, target.saturating_sub(6)))
        }
        Value::Object(fields) => largest(fields).into_iter().for_each(|(_, it)| shrink(it, excess)),
        Value::Array(items) if items.len() <= 16 && before > items.len() * SMALL_ELEMENT => {
            items
                .iter_mut()
                .max_by_key(|item| size(item))
                .into_iter()
                .for_each(|it| shrink(it, excess));
        }
        Value::Array(items) => {
            let mut used = 1;
            items.retain(|item| {
                used += size(item) + 1;
                used <= target
            });
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fitted(reply: &Value) -> Value {
        let json = to_json(reply, Vec::new()).unwrap();
        assert!(json.len() <= MAX_REPLY_BYTES, "{} bytes", json.len());
        serde_json::from_str(&json).unwrap()
    }

    #[test]
    fn a_small_reply_is_untouched_and_a_large_diff_is_left_out() {
        let small = json!({"job_id": "a", "diff": "+x\n"});
        assert_eq!(fitted(&small), small);
        assert_eq!(fitted(&json!({"diff": "x".repeat(3001)})), json!({"more": {"diff": 3001}}));
    }

    #[test]
    fn large_fields_share_the_room_and_are_named() {
        let paths: Vec<_> = (0..5000).map(|n| format!("src/{n}.py")).collect();
        let children = vec![json!({"job_id": "c", "progress": {"touchedFiles": paths[..100]}}); 16];
        let reply = fitted(&json!({
            "outcome": "suspect",
            "output": "文\"\u{1}".repeat(100_000),
            "changes": paths,
            "verify": {"exit": 1, "command": "y".repeat(60_000)},
            "children": children,
        }));
        assert_eq!((&reply["outcome"], &reply["verify"]["exit"]), (&json!("suspect"), &json!(1)));
        assert_eq!(reply["more"]["output"], 500_000);
        assert_eq!(reply["changes"][50], "src/50.py");
        assert!(reply["output"].as_str().unwrap().len() > 400);
    }

    #[test]
    fn pages_fit_and_join_up_to_the_whole() {
        let text = ["短\n".repeat(3000), "\u{1}".repeat(5000)].concat();
        let (mut rest, mut pages) = (text.as_str(), Vec::new());
        while !rest.is_empty() {
            let page = first_page(rest);
            assert!(size(&page.into()) <= MAX_PAGE_BYTES + 2);
            pages.push(page);
            rest = &rest[page.len()..];
        }
        assert!(pages[0].ends_with('\n'));
        assert_eq!(pages.concat(), text);
    }
}

//! Keeps every reply within what the tightest client passes on whole.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

/// In bytes, which are never fewer than characters.
const MAX_REPLY_BYTES: usize = 7500;
const MAX_PAGE_BYTES: usize = 6500;

/// The diff gives way to every other field, down to this size.
const MIN_DIFF_BYTES: usize = 2000;

const DIFF_IS_CUT: &str = "[the diff is cut here]";

/// Cutting a list's elements to less than this would leave nothing worth reading.
const SMALL_ELEMENT: usize = 500;

/// A reply as compact JSON. What had to be cut is named in `more`, with its full size in bytes.
pub fn to_json(reply: &impl Serialize, warnings: Vec<String>) -> Result<String> {
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(reply)?)?;
    if !warnings.is_empty()
        && let Value::Array(all) = fields.entry("warnings").or_insert(Value::Array(Vec::new()))
    {
        all.extend(warnings.into_iter().map(Value::from));
    }
    let mut more: Map<String, Value> =
        fields.shift_remove("more").map(serde_json::from_value).transpose()?.unwrap_or_default();
    let is_batch = fields.contains_key("tasks");
    loop {
        let mut whole = fields.clone();
        if !more.is_empty() {
            whole.insert("more".into(), more.clone().into());
        }
        let json = serde_json::to_string(&whole)?;
        let excess = json.len().saturating_sub(MAX_REPLY_BYTES);
        if excess == 0 {
            return Ok(json);
        }
        let Some((name, value)) = next_to_cut(&mut fields) else { return Ok(json) };
        more.entry(name).or_insert_with(|| full_size(value).into());
        match (name.as_str(), value) {
            ("diff", Value::String(diff)) => {
                more.insert("diff_offset".into(), cut_diff(diff, excess).into());
            }
            ("output", Value::String(output)) if is_batch => shorten_reports(output, excess),
            ("output", Value::String(output)) => {
                let before = size(&output.as_str().into());
                *output = without_middle(output, before.saturating_sub(excess).max(before / 2));
            }
            ("tasks", Value::Array(tasks)) => shorten_tasks(tasks, excess),
            (_, value) => shrink(value, excess),
        }
    }
}

/// The diff while it is long, and then the largest field. A batch's tasks all keep their lines.
fn next_to_cut(fields: &mut Map<String, Value>) -> Option<(&String, &mut Value)> {
    fields.iter_mut().max_by_key(|(name, value)| match (name.as_str(), &value) {
        ("diff", _) if size(value) > MIN_DIFF_BYTES => usize::MAX,
        ("tasks", Value::Array(tasks)) => {
            tasks.iter().flat_map(|task| SPARE_FIELDS.map(|name| spare_size(&task[name]))).sum()
        }
        _ => size(value),
    })
}

/// Keeps the start of a diff, up to the end of a line, and returns the length of that.
fn cut_diff(diff: &mut String, excess: usize) -> usize {
    let before = size(&diff.as_str().into());
    let floor = if before > MIN_DIFF_BYTES { MIN_DIFF_BYTES } else { before / 2 };
    let target = before.saturating_sub(excess).max(floor);
    let kept = prefix_within(diff, target.saturating_sub(DIFF_IS_CUT.len() + 4));
    let kept = kept.rfind('\n').map_or(0, |end| end + 1);
    *diff = if kept == 0 { String::new() } else { format!("{}{DIFF_IS_CUT}", &diff[..kept]) };
    kept
}

/// What a task's line can do without, the first to go last. The batch's own list repeats `unchecked`.
const SPARE_FIELDS: [&str; 3] = ["unchecked", "title", "summary"];

fn spare_size(value: &Value) -> usize {
    if value.is_null() { 0 } else { full_size(value) }
}

/// Tasks that landed are shortened first, since the host needn't act on them.
fn shorten_tasks(tasks: &mut [Value], excess: usize) {
    let fields =
        (0..tasks.len()).flat_map(|index| (0..SPARE_FIELDS.len()).map(move |it| (index, it)));
    let length = |(index, field): &(usize, usize)| spare_size(&tasks[*index][SPARE_FIELDS[*field]]);
    let spare = fields.filter(|it| length(it) > 0);
    let next = spare.max_by_key(|it| (tasks[it.0]["landed"] == true, it.1, length(it)));
    let Some((index, field)) = next else { return };
    let (task, name) = (&mut tasks[index], SPARE_FIELDS[field]);
    if task["landed"] != true && task[name].is_string() && size(&task[name]) >= 16 {
        shrink(&mut task[name], excess);
    } else if name == "summary" {
        task[name] = "".into();
    } else if let Some(fields) = task.as_object_mut() {
        fields.shift_remove(name);
    }
}

/// A batch's `output` has a line for each task. The longest lines are cut, so that short ones stay
/// complete.
fn shorten_reports(output: &mut String, excess: usize) {
    let sizes: Vec<_> = output.lines().map(|line| size(&line.into())).collect();
    let whole: usize = sizes.iter().sum();
    let room = whole.saturating_sub(excess).max(whole / 2);
    let fits = |most: &usize| sizes.iter().map(|size| *size.min(most)).sum::<usize>() <= room;
    let most = (0..=MAX_REPLY_BYTES).rev().find(fits).unwrap_or(0);
    let lines = output.lines().map(|line| without_middle(line, most)).filter(|it| !it.is_empty());
    *output = lines.collect::<Vec<_>>().join("\n");
}

/// A report starts with what was done, and ends with what its writer decided or doubts.
fn without_middle(text: &str, most: usize) -> String {
    const GAP: &str = " […] ";
    if size(&text.into()) <= most {
        return text.into();
    }
    let Some(room) = most.checked_sub(GAP.len() + 2) else { return String::new() };
    let reversed: String = text.chars().rev().collect();
    let end = prefix_within(&reversed, room * 2 / 3).len();
    [prefix_within(text, room / 3), GAP, &text[text.len() - end..]].concat()
}

/// The start of a text that fits one reply, ending with a whole line where it can.
pub fn first_page(text: &str) -> &str {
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
    fn a_small_reply_is_untouched_and_a_large_diff_uses_the_room_there_is() {
        let small = json!({"job_id": "a", "diff": "+x\n"});
        assert_eq!(fitted(&small), small);
        let (diff, output) = ("+a line\n".repeat(2000), "x".repeat(3000));
        let reply = fitted(&json!({"output": output, "diff": diff}));
        let shown = reply["diff"].as_str().unwrap().strip_suffix(DIFF_IS_CUT).unwrap();
        let more = json!({"diff": 16_000, "diff_offset": shown.len()});
        assert_eq!((&reply["more"], &reply["output"]), (&more, &json!(output)));
        assert!(shown.len() > 3800 && shown.ends_with('\n') && diff.starts_with(shown));
    }

    #[test]
    fn every_task_keeps_its_line_and_those_left_out_their_summaries() {
        let task = |n| json!({"job_id": "task-my2pcnqg-3nga-lss", "outcome": "verified", "proof": "no_regression", "summary": "s".repeat(200), "landed": n != 7});
        let reply = fitted(
            &json!({"tasks": (0..50).map(task).collect::<Vec<_>>(), "output": "o".repeat(9000)}),
        );
        assert_eq!(reply["tasks"].as_array().unwrap().len(), 50);
        assert_eq!(reply["tasks"][7]["summary"], "s".repeat(200));
    }

    #[test]
    fn long_reports_keep_their_ends_and_short_ones_stay_whole() {
        let long = |n| format!("{n}. {}I kept the old name {n}.", "And so on. ".repeat(400));
        let output = [long(1), "2. Done, but see the lock.".into(), long(3)].join("\n");
        let reply = fitted(&json!({"tasks": [], "output": output}));
        let lines: Vec<_> = reply["output"].as_str().unwrap().lines().collect();
        assert!(
            lines[0].ends_with("old name 1.") && lines[2].ends_with("old name 3."),
            "{lines:?}"
        );
        assert_eq!(lines[1], "2. Done, but see the lock.");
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

//! The versions of the journal and the record, and how an earlier one is read.
//!
//! Old files are upgraded as they are read, never on disk, since a worker of the release that
//! wrote them may still be running. A journal in format 1 may end with events in format 2, which
//! an undo or a clean-up added, so each step here leaves what is already current alone.

use std::path::Path;

use reasonix_changes::{ChangeKind, ChangeLine, Detail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};

/// The version that this release writes.
pub(crate) const FORMAT: u32 = 2;

/// The version that some JSON says it has. A later release's is refused, rather than misread.
pub(crate) fn version_of(json: &[u8], path: &Path) -> Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_slice(json).map_or(FORMAT, |it: Versioned| it.version) {
        version @ ..=FORMAT => Ok(version),
        version => Err(Error::Newer { path: path.to_owned(), version }),
    }
}

/// Reads a record, or a line of a journal, that was written in this version.
pub(crate) fn parse<T: DeserializeOwned>(json: &[u8], version: u32) -> serde_json::Result<T> {
    if version == FORMAT {
        return serde_json::from_slice(json);
    }
    let mut fields: Map<String, Value> = serde_json::from_slice(json)?;
    if let Some(Value::Object(spec)) = fields.get_mut("spec") {
        upgrade_spec(spec);
    }
    if let Some(Value::Object(event)) = fields.get_mut("event") {
        upgrade_event(event);
    }
    if fields.contains_key("state") {
        upgrade_record(&mut fields);
    }
    serde_json::from_value(fields.into())
}

/// Format 1 had `isolate`, and a child worked in the copy of its root.
fn upgrade_spec(spec: &mut Map<String, Value>) {
    let root = spec.get("origin").and_then(|origin| origin.pointer("/child/root"));
    let tree = match spec.get("isolate") {
        Some(Value::Bool(true)) => json!({"copy_of": root.or(spec.get("id"))}),
        _ => json!("project"),
    };
    let work = spec.remove("mode").unwrap_or_default();
    spec.extend([("tree".into(), tree), ("work".into(), work)]);
}

/// Format 1 had an event for each severity of remark, with a sentence in it.
fn upgrade_event(event: &mut Map<String, Value>) {
    for severity in ["warning", "suspicion", "breach"] {
        if let Some(sentence) = event.remove(severity) {
            event.insert("remark".into(), remark(severity, &sentence));
        }
    }
    event.get_mut("ended").into_iter().for_each(upgrade_ending);
}

fn upgrade_record(record: &mut Map<String, Value>) {
    let ending = record.get_mut("state").and_then(|state| state.pointer_mut("/ended/ending"));
    ending.into_iter().for_each(upgrade_ending);
    let mut remarks = Vec::new();
    for (list, severity) in [("suspicions", "suspicion"), ("warnings", "warning")] {
        let sentences = record.get(list).and_then(Value::as_array).into_iter().flatten();
        remarks.extend(sentences.map(|sentence| remark(severity, sentence)));
    }
    record.extend([("remarks".into(), remarks.into()), ("version".into(), FORMAT.into())]);
}

/// Format 1 had each change as a line of text, in the order of `touched`.
fn upgrade_ending(ending: &mut Value) {
    let paths = ending["touched"].as_array().cloned().unwrap_or_default();
    let lines = ending.get_mut("changes").and_then(Value::as_array_mut).into_iter().flatten();
    for (line, path) in lines.zip(paths) {
        if let Some(change) = line.as_str().zip(path.as_str()).and_then(parse_change) {
            *line = json!(change);
        }
    }
}

/// Reads a line such as `M a.sh +1 -1 (mode 644 to 755)`. The path may hold any of that.
fn parse_change((line, path): (&str, &str)) -> Option<ChangeLine> {
    let (letter, rest) = line.split_once(' ')?;
    let kind = match letter {
        "A" => ChangeKind::Added,
        "D" => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let words: Vec<_> =
        rest.strip_prefix(path)?.split([' ', '(', ')']).filter(|it| !it.is_empty()).collect();
    let count =
        |sign| words.iter().find_map(|word| word.strip_prefix(sign)?.parse().ok()).unwrap_or(0);
    let mode = |digits| u32::from_str_radix(digits, 8).ok();
    let detail = match words[..] {
        [.., "binary"] => Some(Detail::Binary),
        [.., "symlink"] => Some(Detail::Symlink),
        [.., "mode", old, "to", new] => Some(Detail::Mode { old: mode(old)?, new: mode(new)? }),
        _ => None,
    };
    Some(ChangeLine { kind, path: path.into(), added: count('+'), removed: count('-'), detail })
}

fn remark(severity: &str, sentence: &Value) -> Value {
    json!({"kind": {"text": sentence}, "severity": severity})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Entry, Event, Severity};

    fn upgraded(event: Value) -> Event {
        let line = json!({"at": "2026-12-25T07:02:44Z", "event": event}).to_string();
        parse::<Entry>(line.as_bytes(), 1).unwrap().event
    }

    #[test]
    fn the_changes_of_format_1_read_as_they_were_shown() {
        let lines = [
            "M a +2 (b).sh +1 -10 (mode 644 to 755)",
            "A logo.png (binary)",
            "D link -1 (symlink)",
        ];
        let touched = ["a +2 (b).sh", "logo.png", "link"];
        let ending =
            json!({"conclusion": "verified", "output": "", "changes": lines, "touched": touched});

        let event = upgraded(json!({"ended": ending}));

        assert!(matches!(&event, Event::Ended(ending) if ending.change_lines() == lines));
        assert_eq!(upgraded(json!(event)), event, "a current event is left alone");
    }

    #[test]
    fn the_sentences_of_format_1_keep_their_weight() {
        let Event::Remark(remark) = upgraded(json!({"breach": "a: patched."})) else { panic!() };
        assert_eq!((remark.severity, remark.to_string()), (Severity::Breach, "a: patched.".into()));
    }
}

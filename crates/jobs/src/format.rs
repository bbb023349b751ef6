//! The versions of the journal and the record, and how an earlier one is read.
//!
//! Old files are upgraded as they are read, never on disk, since a worker of the release that
//! wrote them may still be running. A journal in format 1 may end with events in format 2, which
//! an undo or a clean-up added, so each step here leaves what is already current alone.

use std::path::Path;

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
}

fn upgrade_record(record: &mut Map<String, Value>) {
    let mut remarks = Vec::new();
    for (list, severity) in [("suspicions", "suspicion"), ("warnings", "warning")] {
        let sentences = record.get(list).and_then(Value::as_array).into_iter().flatten();
        remarks.extend(sentences.map(|sentence| remark(severity, sentence)));
    }
    record.extend([("remarks".into(), remarks.into()), ("version".into(), FORMAT.into())]);
}

fn remark(severity: &str, sentence: &Value) -> Value {
    json!({"kind": {"text": sentence}, "severity": severity})
}

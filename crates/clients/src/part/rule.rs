//! Claude Code's rules that allow a server's tools.

use serde_json::Value;

use crate::document::{ConfigDocument, DocumentResult};
use crate::receipt::Receipt;

pub(crate) const FOR_ENTRY: &str = "mcp__reasonix";
pub(crate) const FOR_PLUGIN: &str = "mcp__plugin_reasonix_reasonix";
const LIST: &[&str] = &["permissions", "allow"];

pub(crate) fn position(document: &ConfigDocument, rule: &str) -> Option<usize> {
    document.get(LIST).as_array()?.iter().position(|it| it == rule)
}

pub(crate) fn write(
    document: &mut ConfigDocument,
    rule: &str,
    receipt: &mut Receipt,
) -> DocumentResult {
    if position(document, rule).is_some() {
        return Ok(());
    }
    receipt.written.insert(rule.to_owned());
    receipt.prepare(document, LIST)?;
    document.push(LIST, Value::from(rule))
}

/// A rule that the user wrote stays.
pub(crate) fn remove(
    document: &mut ConfigDocument,
    rule: &str,
    receipt: &mut Receipt,
) -> DocumentResult {
    if !receipt.written.remove(rule) {
        return Ok(());
    }
    if let Some(position) = position(document, rule) {
        document.remove(&[LIST, &[&position.to_string()]].concat())?;
    }
    receipt.tidy(document, LIST)
}

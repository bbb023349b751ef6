//! A JSON or TOML config file, edited by splicing its text.
//!
//! Removing a member exactly undoes adding it. Every edit is parsed again and compared with what
//! it was meant to do, so a layout that we misjudge gives an error and never a damaged file.

mod json;
mod toml;

use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

pub(crate) use self::json::value as json_value;

/// The cause of a failure, in words for the user.
pub(crate) type DocumentResult<T = ()> = Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConfigFormat {
    Json,
    Toml,
}

impl ConfigFormat {
    pub(crate) fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension == "toml") {
            Self::Toml
        } else {
            Self::Json
        }
    }
}

/// Paths are lists of keys; a position in a list is its number.
pub(crate) struct ConfigDocument {
    format: ConfigFormat,
    has_bom: bool,
    text: String,
    value: Value,
}

const BOM: &str = "\u{feff}";

impl ConfigDocument {
    pub(crate) fn parse(text: &str, format: ConfigFormat) -> DocumentResult<Self> {
        let mut document = Self {
            format,
            has_bom: text.starts_with(BOM),
            text: String::new(),
            value: Value::Null,
        };
        document.load(text.strip_prefix(BOM).unwrap_or(text).to_owned())?;
        Ok(document)
    }

    /// Reads a file. One that is missing is empty.
    pub(crate) fn open(path: &Path) -> DocumentResult<Self> {
        let text = crate::disk::read(path).map_err(|error| error.to_string())?.unwrap_or_default();
        Self::parse(&text, ConfigFormat::of(path))
            .map_err(|cause| format!("cannot read {}: {cause}", path.display()))
    }

    fn load(&mut self, text: String) -> DocumentResult {
        self.value = match self.format {
            ConfigFormat::Json => json::value(&text)?,
            ConfigFormat::Toml => toml::value(&text)?,
        };
        self.text = text;
        Ok(())
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.has_bom { BOM } else { "" }, self.text)
    }

    /// Null where there is nothing.
    pub(crate) fn get(&self, path: &[&str]) -> &Value {
        self.value.pointer(&pointer(path)).unwrap_or(&Value::Null)
    }

    pub(crate) fn has(&self, path: &[&str]) -> bool {
        self.value.pointer(&pointer(path)).is_some()
    }

    /// Gives a JSON file that has no value yet an empty object, and returns the text that it added.
    pub(crate) fn ensure_root(&mut self) -> DocumentResult<Option<String>> {
        if !self.value.is_null() {
            return Ok(None);
        }
        let newline = newline(&self.text);
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { newline };
        let added = format!("{gap}{{}}{newline}");
        self.load(format!("{}{added}", self.text))?;
        Ok(Some(added))
    }

    /// Undoes [`Self::ensure_root`], if the object is empty again.
    pub(crate) fn remove_root(&mut self, added: &str) -> DocumentResult {
        match self.text.strip_suffix(added) {
            Some(rest) if is_empty(&self.value) => self.load(rest.to_owned()),
            _ => Ok(()),
        }
    }

    /// Sets a value, adding the objects above it. The position after a list's end appends.
    pub(crate) fn set(&mut self, path: &[&str], value: Value) -> DocumentResult {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        if *self.get(path) == value {
            return Ok(());
        }
        let mut expected = self.value.clone();
        let is_position = key.parse::<usize>().is_ok();
        match expected.pointer_mut(&pointer(parent)) {
            None | Some(Value::Null) => {
                return self.set(
                    parent,
                    if is_position { json!([value]) } else { json!({ *key: value }) },
                );
            }
            Some(Value::Object(members)) if !is_position => {
                drop(members.insert((*key).to_owned(), value.clone()))
            }
            Some(Value::Array(items)) if is_position => items.push(value.clone()),
            Some(_) => {
                return Err(format!(
                    "`{}` should be {}",
                    parent.join("."),
                    if is_position { "a list" } else { "an object" }
                ));
            }
        }
        let text = match self.format {
            ConfigFormat::Json => json::set(&self.text, parent, key, &value),
            ConfigFormat::Toml => toml::set(&self.text, parent, key, &value),
        };
        self.commit(text, expected, path)
    }

    pub(crate) fn push(&mut self, list: &[&str], value: Value) -> DocumentResult {
        let end = self.get(list).as_array().map_or(0, Vec::len).to_string();
        self.set(&[list, &[end.as_str()]].concat(), value)
    }

    /// Sets a value, except that a list that is there only gains the items that it lacks.
    pub(crate) fn merge(&mut self, path: &[&str], value: Value) -> DocumentResult {
        match (self.get(path).clone(), value) {
            (Value::Array(old), Value::Array(new)) => {
                let mut missing = new.into_iter().filter(|item| !old.contains(item));
                missing.try_for_each(|item| self.push(path, item))
            }
            (_, value) => self.set(path, value),
        }
    }

    pub(crate) fn remove(&mut self, path: &[&str]) -> DocumentResult {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        if !self.has(path) {
            return Ok(());
        }
        let mut expected = self.value.clone();
        match (expected.pointer_mut(&pointer(parent)), key.parse()) {
            (Some(Value::Array(items)), Ok(position)) => drop(items.remove(position)),
            (Some(Value::Object(members)), _) => drop(members.shift_remove(*key)),
            _ => {}
        }
        let text = match self.format {
            ConfigFormat::Json => json::remove(&self.text, parent, key),
            ConfigFormat::Toml => toml::remove(&self.text, parent, key),
        };
        self.commit(text, expected, path)
    }

    /// How a JSON container with neither members nor comments, or a null in its place, is written.
    pub(crate) fn blank_text(&self, path: &[&str]) -> Option<&str> {
        self.blank_range(path).map(|range| &self.text[range])
    }

    /// Rewrites a blank container the way [`Self::blank_text`] once found it.
    pub(crate) fn restore_blank(&mut self, path: &[&str], blank: &str) -> DocumentResult {
        self.blank_range(path)
            .map_or(Ok(()), |range| self.load(splice(&self.text, vec![(range, blank.to_owned())])))
    }

    fn blank_range(&self, path: &[&str]) -> Option<Range<usize>> {
        if self.format != ConfigFormat::Json {
            return None;
        }
        let range = json::range(&self.text, path)?;
        matches!(
            self.text[range.clone()].split_whitespace().collect::<String>().as_str(),
            "{}" | "[]" | "null"
        )
        .then_some(range)
    }

    fn commit(&mut self, text: Option<String>, expected: Value, path: &[&str]) -> DocumentResult {
        let loaded = text.is_some_and(|text| self.load(text).is_ok());
        if loaded && without_empties(self.value.clone()) == without_empties(expected) {
            return Ok(());
        }
        Err(format!(
            "`{}` is repeated, or laid out in a way that cannot be edited safely",
            path.join(".")
        ))
    }
}

fn pointer(path: &[&str]) -> String {
    path.iter().flat_map(|key| ["/", key]).collect()
}

pub(crate) fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(serde_json::Map::is_empty)
        || value.as_array().is_some_and(Vec::is_empty)
}

/// For comparing: a TOML table with no header of its own vanishes when its last member is removed.
fn without_empties(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| (key, without_empties(value)))
            .filter(|(_, value)| !is_empty(value))
            .collect(),
        other => other,
    }
}

/// The file's line end, judged by its last.
fn newline(text: &str) -> &'static str {
    if text.rfind('\n').is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// Replaces ranges that don't overlap, given in order.
fn splice(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let mut text = text.to_owned();
    for (range, replacement) in edits.into_iter().rev() {
        text.replace_range(range, &replacement);
    }
    text
}

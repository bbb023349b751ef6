//! Reads a call's arguments, forgiving the slips that models make wherever the meaning is certain.

use serde_json::{Map, Value};

/// Keys that models add out of habit, and that ask for nothing that a tool would do differently.
const HARMLESS: [&str; 14] = [
    "description",
    "explanation",
    "reason",
    "justification",
    "comment",
    "thought",
    "title",
    "encoding",
    "force",
    "overwrite",
    "parents",
    "recursive",
    "createdirs",
    "existok",
];

/// A call's arguments. Each getter takes the right name first, then the wrong ones that it accepts.
pub(crate) struct Arguments(Vec<(String, Value)>);

/// `maxDepth`, `max_depth` and `max-depth` are one name.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

fn is_placeholder(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_absent(value: &Value) -> bool {
    let spelled = |text: &str| matches!(text.trim(), "" | "null" | "None" | "undefined");
    is_placeholder(value) || value.as_str().is_some_and(spelled)
}

/// Lists and objects sometimes arrive as JSON inside a string.
fn unquoted(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_array() || inner.is_object()).unwrap_or(value)
}

impl Arguments {
    pub(crate) fn new(mut fields: Map<String, Value>) -> Self {
        let wrapper = ["arguments", "input", "parameters", "params", "args"]
            .iter()
            .find_map(|key| fields.get(*key));
        if let Some(Value::Object(inner)) =
            wrapper.filter(|_| fields.len() == 1).cloned().map(unquoted)
        {
            fields = inner;
        }
        Self(fields.into_iter().collect())
    }

    /// Whether nothing but placeholders is left.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, value)| is_placeholder(value))
    }

    /// The value under the earliest of these names, preferring one that says something.
    fn take(&mut self, names: &[&str]) -> Option<Value> {
        let find = |wanted: fn(&Value) -> bool| {
            names.iter().find_map(|name| {
                self.0.iter().position(|(key, value)| same_name(key, name) && wanted(value))
            })
        };
        let index = find(|value| !is_placeholder(value)).or_else(|| find(Value::is_string))?;
        let (_, value) = self.0.remove(index);
        self.0.retain(|(key, other)| {
            *other != value || !names.iter().any(|name| same_name(key, name))
        });
        Some(value)
    }

    pub(crate) fn optional(&mut self, names: &[&str]) -> Option<Value> {
        self.take(names).filter(|value| !is_absent(value))
    }

    /// Text that must be given, but may be empty.
    pub(crate) fn content(&mut self, names: &[&str]) -> Result<String, String> {
        match self.take(names) {
            Some(Value::String(text)) => Ok(text),
            Some(Value::Number(number)) => Ok(number.to_string()),
            Some(_) => Err(format!("`{}` must be a string", names[0])),
            None => Err(format!("`{}` is missing", names[0])),
        }
    }

    /// Text that must be given and not be empty.
    pub(crate) fn text(&mut self, names: &[&str]) -> Result<String, String> {
        Some(self.content(names)?)
            .filter(|text| !text.is_empty())
            .ok_or_else(|| format!("`{}` is empty", names[0]))
    }

    pub(crate) fn optional_text(&mut self, names: &[&str]) -> Result<Option<String>, String> {
        match self.optional(names) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(Value::Array(items)) if items.len() == 1 && items[0].is_string() => {
                Ok(items[0].as_str().map(Into::into))
            }
            Some(_) => Err(format!("`{}` must be a string", names[0])),
        }
    }

    /// Zero and less are placeholders too.
    pub(crate) fn number(&mut self, names: &[&str]) -> Result<Option<usize>, String> {
        let Some(value) = self.optional(names).filter(|value| *value != false) else {
            return Ok(None);
        };
        let number = value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .filter(|number| number.is_finite());
        let number = number.ok_or_else(|| format!("`{}` must be a number", names[0]))?;
        Ok((number > 0.0).then(|| number.ceil().min(u32::MAX.into()) as usize))
    }

    pub(crate) fn flag(&mut self, names: &[&str]) -> Result<Option<bool>, String> {
        let Some(value) = self.optional(names) else { return Ok(None) };
        match value
            .as_str()
            .map_or_else(|| value.to_string(), |text| text.trim().to_ascii_lowercase())
            .as_str()
        {
            "true" | "yes" | "1" => Ok(Some(true)),
            "false" | "no" | "0" => Ok(Some(false)),
            _ => Err(format!("`{}` must be true or false", names[0])),
        }
    }

    /// A lone item counts as a list of one.
    pub(crate) fn list(&mut self, names: &[&str]) -> Vec<Value> {
        match self.optional(names).map(unquoted) {
            Some(Value::Array(items)) => {
                items.into_iter().map(unquoted).filter(|item| !is_placeholder(item)).collect()
            }
            other => other.into_iter().collect(),
        }
    }

    /// Refuses arguments that nothing has read: ignoring an `append` or a `cwd` would change the wrong thing.
    pub(crate) fn finish(&self) -> Result<(), String> {
        let matters = |(key, value): &&(String, Value)| {
            !is_absent(value)
                && *value != false
                && *value != 0
                && !HARMLESS.iter().any(|name| same_name(key, name))
        };
        self.0.iter().find(matters).map_or(Ok(()), |(key, _)| {
            Err(format!("`{}` is not an argument", crate::output::page::one_line(key, 40)))
        })
    }
}

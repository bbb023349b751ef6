//! Finds a call's arguments under the names that models use. [`coerce`] converts their values.

use reasonix_base::coerce::{self, strict_json};
use serde_json::{Map, Value, json};

use crate::call::definitions::{Type, schema};
use crate::output::page::one_line;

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

/// Keys under which a model may nest the real arguments.
const WRAPPERS: [&str; 5] = ["arguments", "input", "parameters", "params", "args"];

/// A call's arguments. Each getter takes the right name first, then the wrong ones that it accepts.
pub(crate) struct CallArguments(Vec<(String, Value)>);

/// `maxDepth`, `max_depth` and `max-depth` are one name.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn not_text(name: &str) -> String {
    format!("`{name}` must be a string")
}

impl CallArguments {
    pub(crate) fn new(mut fields: Map<String, Value>) -> Self {
        if fields.len() == 1
            && let Some(mut inner) = WRAPPERS.iter().find_map(|key| fields.get(*key)).cloned()
            && coerce::fit_required(&mut inner, &json!({"type": "object"}), strict_json)
            && let Value::Object(inner) = inner
        {
            fields = inner;
        }
        Self(fields.into_iter().collect())
    }

    /// Supplies what another harness's tool assumes. A value that was sent is found first.
    pub(crate) fn default_to(&mut self, name: &str, value: Value) {
        self.0.push((name.to_owned(), value));
    }

    /// Whether nothing but blanks is left.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, value)| is_blank(value))
    }

    /// The value as it was sent, under the earliest of these names, preferring one that says something.
    pub(crate) fn take(&mut self, names: &[&str]) -> Option<Value> {
        let find = |wanted: fn(&Value) -> bool| {
            names.iter().find_map(|name| {
                self.0.iter().position(|(key, value)| same_name(key, name) && wanted(value))
            })
        };
        let index = find(|value| !is_blank(value)).or_else(|| find(|value| !value.is_null()))?;
        let (_, value) = self.0.remove(index);
        self.0.retain(|(key, other)| {
            *other != value || !names.iter().any(|name| same_name(key, name))
        });
        Some(value)
    }

    pub(crate) fn optional(&mut self, names: &[&str], kind: Type) -> Option<Value> {
        let mut value = self.take(names)?;
        (coerce::fit_optional(&mut value, &schema(kind), strict_json) && !is_blank(&value))
            .then_some(value)
    }

    /// Text that must be given, but may be empty.
    pub(crate) fn content(&mut self, names: &[&str]) -> Result<String, String> {
        let value = self.take(names).ok_or_else(|| format!("`{}` is missing", names[0]))?;
        as_text(value).ok_or_else(|| not_text(names[0]))
    }

    /// Text that must be given and not be empty.
    pub(crate) fn text(&mut self, names: &[&str]) -> Result<String, String> {
        let text = self.content(names)?;
        if text.is_empty() { Err(format!("`{}` is empty", names[0])) } else { Ok(text) }
    }

    pub(crate) fn optional_text(&mut self, names: &[&str]) -> Result<Option<String>, String> {
        let value = self.optional(names, Type::Text);
        value.map(|value| as_text(value).ok_or_else(|| not_text(names[0]))).transpose()
    }

    /// Zero, less and `false` mean that it is absent.
    pub(crate) fn number(&mut self, names: &[&str]) -> Result<Option<usize>, String> {
        let Some(value) = self.optional(names, Type::Integer).filter(|it| *it != false) else {
            return Ok(None);
        };
        let number = value.as_f64().ok_or_else(|| format!("`{}` must be a number", names[0]))?;
        Ok((number > 0.0).then(|| number.ceil().min(u32::MAX.into()) as usize))
    }

    pub(crate) fn flag(&mut self, names: &[&str]) -> Result<Option<bool>, String> {
        let wrong = || format!("`{}` must be true or false", names[0]);
        self.optional(names, Type::Flag).map(|value| value.as_bool().ok_or_else(wrong)).transpose()
    }

    pub(crate) fn list(&mut self, names: &[&str], kind: Type) -> Vec<Value> {
        match self.optional(names, kind) {
            Some(Value::Array(items)) => items.into_iter().filter(|it| !is_blank(it)).collect(),
            other => other.into_iter().collect(),
        }
    }

    /// Refuses arguments that nothing has read: ignoring an `append` would change the wrong thing.
    pub(crate) fn finish(&self) -> Result<(), String> {
        let matters = |(key, value): &&(String, Value)| {
            let is_filler =
                is_blank(value) || coerce::spells_null(value) || *value == false || *value == 0;
            !is_filler && !HARMLESS.iter().any(|name| same_name(key, name))
        };
        match self.0.iter().find(matters) {
            Some((key, _)) => Err(format!("`{}` is not an argument", one_line(key, 40))),
            None => Ok(()),
        }
    }
}

pub(crate) fn as_text(mut value: Value) -> Option<String> {
    coerce::fit_required(&mut value, &schema(Type::Text), strict_json);
    serde_json::from_value(value).ok()
}

//! Reads a tool's arguments as hosts really send them.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use reasonix_jobs::Tier;
use rmcp::model::Tool;
use serde_json::{Map, Value};

/// A call's arguments.
pub(super) struct Arguments {
    given: Map<String, Value>,
    schema: Arc<Map<String, Value>>,
}

impl Arguments {
    pub(super) fn new(given: Map<String, Value>, tool: &Tool) -> Self {
        Self { given, schema: tool.input_schema.clone() }
    }

    /// Hosts fill an optional argument with `null`, `""`, `[]` or `0`, and mean "absent".
    fn get(&self, name: &str) -> Option<Value> {
        self.given.get(name).filter(|value| !is_filler(value)).cloned()
    }

    pub(super) fn text(&self, name: &str) -> Result<Option<String>> {
        match self.get(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.trim().to_owned())),
            Some(other) => Err(wrong(name, "a string", &other)),
        }
    }

    pub(super) fn required_text(&self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| anyhow!("{name} is required. Pass it as a string."))
    }

    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        match choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(&text)) {
            Some(&(_, choice)) => Ok(Some(choice)),
            None => {
                let names: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
                Err(wrong(name, &format!("one of {}", names.join(", ")), &text.into()))
            }
        }
    }

    pub(super) fn tier(&self, name: &str) -> Result<Option<Tier>> {
        self.text(name)?.map(|text| text.parse().map_err(anyhow::Error::msg)).transpose()
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<f64>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(0.0) => Ok(None),
            Some(number) if number > 0.0 && number.is_finite() => Ok(Some(number)),
            _ => Err(wrong(name, "a positive number", &value)),
        }
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let quoted = || value.as_str()?.trim().to_ascii_lowercase().parse().ok();
        value
            .as_bool()
            .or_else(quoted)
            .map(Some)
            .ok_or_else(|| wrong(name, "true or false", &value))
    }

    /// A list of strings, which may come as one string, or as a string that holds the list's JSON.
    pub(super) fn texts(&self, name: &str) -> Result<Vec<String>> {
        let values = match self.get(name) {
            None => Vec::new(),
            Some(Value::Array(values)) => values,
            Some(Value::String(text)) => {
                serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into()])
            }
            Some(other) => bail!(wrong(name, "a list of strings", &other)),
        };
        let text = |value: &Value| match value {
            Value::String(text) => Ok(text.trim().to_owned()),
            other => Err(wrong(name, "a list of strings", other)),
        };
        values.iter().filter(|value| !is_filler(value)).map(text).collect()
    }

    /// A warning for each argument that the tool doesn't have.
    pub(super) fn unknown(&self) -> Vec<String> {
        let warning =
            |name: &String| format!("Unknown argument {} was ignored.", brief(name.as_str()));
        let is_known = |name| self.schema.get("properties").and_then(|all| all.get(name)).is_some();
        self.given.keys().filter(|name| !is_known(*name)).take(10).map(warning).collect()
    }
}

fn is_filler(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(values) => values.is_empty(),
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::Bool(_) | Value::Object(_) => false,
    }
}

fn wrong(name: &str, expected: &str, found: &Value) -> anyhow::Error {
    anyhow!("{name} must be {expected}, not {}.", brief(found.clone()))
}

fn brief(value: impl Into<Value>) -> String {
    reasonix_base::one_line(&value.into().to_string(), 60)
}

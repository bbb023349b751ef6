//! Reads a tool's arguments as hosts really send them.

use anyhow::{Result, anyhow, bail};
use reasonix_jobs::Tier;
use serde_json::{Map, Value};

/// A call's arguments. Each is taken once, so what is left over is unknown.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn new(arguments: Map<String, Value>) -> Self {
        Self(arguments)
    }

    /// Hosts fill an optional argument with `null`, `""`, `[]` or `0`, and mean "absent".
    fn take(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name).filter(|value| !is_filler(value))
    }

    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.trim().to_owned())),
            Some(other) => Err(wrong(name, "a string", &other)),
        }
    }

    pub(super) fn required_text(&mut self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| anyhow!("{name} is required. Pass it as a string."))
    }

    pub(super) fn choice<T: Copy>(
        &mut self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        match choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(&text)) {
            Some(&(_, choice)) => Ok(Some(choice)),
            None => {
                let names: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
                Err(wrong(name, &format!("one of {}", names.join(", ")), &text.into()))
            }
        }
    }

    pub(super) fn tier(&mut self, name: &str) -> Result<Option<Tier>> {
        self.text(name)?.map(|text| text.parse().map_err(anyhow::Error::msg)).transpose()
    }

    pub(super) fn number(&mut self, name: &str) -> Result<Option<f64>> {
        let Some(value) = self.take(name) else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(0.0) => Ok(None),
            Some(number) if number > 0.0 && number.is_finite() => Ok(Some(number)),
            _ => Err(wrong(name, "a positive number", &value)),
        }
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.take(name) else { return Ok(None) };
        let quoted = || value.as_str()?.trim().to_ascii_lowercase().parse().ok();
        value
            .as_bool()
            .or_else(quoted)
            .map(Some)
            .ok_or_else(|| wrong(name, "true or false", &value))
    }

    /// A list of strings, which may come as one string, or as a string that holds the list's JSON.
    pub(super) fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        let values = match self.take(name) {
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

    /// A warning for each argument that nothing took.
    pub(super) fn unknown(&self) -> Vec<String> {
        let warning =
            |name: &String| format!("Unknown argument {} was ignored.", brief(name.as_str()));
        self.0.keys().take(10).map(warning).collect()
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
    reasonix_agent::one_line(&value.into().to_string(), 60)
}

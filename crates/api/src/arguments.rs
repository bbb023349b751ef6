//! Reads a request as hosts really send it, or as a person writes it in a file.

use anyhow::{Result, bail};
use reasonix_base::{closest, restrictions};
use reasonix_base::{coerce, one_line};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// What limits a job. No job starts if one of these would be ignored.
const RESTRICTIONS: [&str; 5] = ["hide", "isolate", "max_cost", "read_only", "write"];
const MAX_UNKNOWN_NAMED: usize = 10;

/// A call's arguments, with the JSON schema of its tool.
pub struct Arguments {
    given: Value,
    schema: Value,
}

impl Arguments {
    pub fn new(given: Map<String, Value>, schema: Map<String, Value>) -> Self {
        Self { given: given.into(), schema: schema.into() }
    }

    /// Arguments for one of our tools that came some other way than in a call.
    pub fn of_tool(name: &str, given: Map<String, Value>) -> Result<Self> {
        let tools: Vec<Value> = serde_json::from_str(super::TOOLS)?;
        let mut tool = tools.into_iter().find(|tool| tool["name"] == name).unwrap_or_default();
        Ok(Self { given: given.into(), schema: tool["inputSchema"].take() })
    }

    /// The arguments as a request. A wrong one is refused by its name.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let mut given = self.given.clone();
        keep_empty_checks(&mut given);
        drop_fillers(&mut given);
        // Before any conversion, or `verify: true` would become a command that always passes.
        check("", &given, &self.schema, Stage::AsSent)?;
        let given = self.converted(given);
        // Only the tools that start a job take a budget.
        if self.schema["properties"].get("max_cost").is_some() {
            ensure_no_restriction_is_lost(&given, &self.schema)?;
        }
        check("", &given, &self.schema, Stage::Converted)?;
        Ok(serde_json::from_value(given)?)
    }

    fn converted(&self, mut given: Value) -> Value {
        if let Value::Object(fields) = &mut given {
            coerce::fit_object(fields, &self.schema, coerce::strict_json);
        }
        drop_fillers(&mut given);
        given
    }

    /// The names, in quotes, of the arguments that the tool doesn't have.
    pub fn unknown(&self) -> Vec<String> {
        let given = self.converted(self.given.clone());
        let quoted = |(name, _): (&str, _)| one_line(&Value::from(name).to_string(), 60);
        let mut names: Vec<_> = unknown_in(&given, &self.schema).into_iter().map(quoted).collect();
        names.dedup();
        names.truncate(MAX_UNKNOWN_NAMED);
        names
    }

    /// The argument, of the tool or of one of its tasks, that an unknown name may be a typo of.
    pub fn meant_by(&self, unknown: &str) -> Option<&str> {
        let levels = [&self.schema, &self.schema["properties"]["tasks"]["items"]];
        let names =
            levels.into_iter().filter_map(|level| level["properties"].as_object()).flatten();
        let unknown = unknown.trim_matches('"');
        closest(unknown, names.map(|(name, _)| name.as_str())).filter(|name| *name != unknown)
    }

    /// A warning for each unknown argument.
    pub fn warnings(&self) -> Vec<String> {
        self.unknown().iter().map(|name| format!("Unknown argument {name} was ignored.")).collect()
    }
}

/// Hosts fill an optional argument with `null`, `"null"`, `""`, `[]` or `0`, and mean "absent".
/// A list loses only such texts: a task keeps its position, and `after: [0]` is a mistake to report.
fn drop_fillers(value: &mut Value) {
    let is_filler = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || text == "null",
        Value::Array(items) => items.is_empty(),
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::Bool(_) | Value::Object(_) => false,
    };
    match value {
        Value::String(text) => *text = text.trim().to_owned(),
        Value::Array(items) => {
            items.iter_mut().for_each(drop_fillers);
            if !items.iter().any(Value::is_object) {
                items.retain(|item| item.is_number() || !is_filler(item));
            }
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(drop_fillers);
            fields.retain(|_, field| !is_filler(field));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// `checks: []` means "run no checks". But a host that fills other arguments with `[]` or `""` too
/// only means "absent".
fn keep_empty_checks(given: &mut Value) {
    let Some(mut others) = given.as_object().cloned() else { return };
    if others.remove("checks") == Some(json!([])) {
        let count = others.len();
        let mut others = Value::Object(others);
        drop_fillers(&mut others);
        if others.as_object().is_some_and(|left| left.len() == count) {
            given["checks"] = json!(["none"]);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Only what must be text is checked.
    AsSent,
    Converted,
}

fn check(name: &str, value: &Value, schema: &Value, stage: Stage) -> Result<()> {
    if !fits(value, schema, stage) {
        let found = one_line(&value.to_string(), 60);
        bail!("{name} must be {}, not {found}.", describe(schema));
    }
    match value {
        Value::Object(fields) => {
            let prefix = if name.is_empty() { String::new() } else { format!("{name}: ") };
            let required = schema["required"].as_array().into_iter().flatten();
            if let Some(missing) =
                required.filter_map(Value::as_str).find(|it| !fields.contains_key(*it))
            {
                let wanted = describe(&schema["properties"][missing]);
                bail!("{prefix}{missing} is required. Pass {wanted}.");
            }
            fields.iter().try_for_each(|(field, value)| {
                check(&format!("{prefix}{field}"), value, &schema["properties"][field], stage)
            })
        }
        Value::Array(items) => items.iter().zip(1..).try_for_each(|(item, position)| {
            let name = format!("{} {position}", name.trim_end_matches('s'));
            check(&name, item, &schema["items"], stage)
        }),
        _ => Ok(()),
    }
}

fn fits(value: &Value, schema: &Value, stage: Stage) -> bool {
    match (schema["type"].as_str(), value) {
        (Some("string"), _) => value.is_string(),
        (Some("array"), Value::Array(items)) => {
            // An object is checked by itself, so that the error can name its position.
            schema["items"]["type"] == "object"
                || items.iter().all(|item| fits(item, &schema["items"], stage))
        }
        _ if stage == Stage::AsSent => true,
        (Some("number"), _) => value.as_f64().is_some_and(|number| number > 0.0),
        (Some("integer"), _) => value.as_u64().is_some_and(|number| u32::try_from(number).is_ok()),
        (Some("boolean"), _) => value.is_boolean(),
        (Some("object"), _) => value.is_object(),
        (wanted, _) => wanted.is_none(),
    }
}

fn describe(schema: &Value) -> String {
    let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let choices: Vec<_> = choices.collect();
    match (schema["type"].as_str().unwrap_or_default(), schema["items"]["type"].as_str()) {
        _ if !choices.is_empty() => choices.join(" or "),
        ("number", _) => "a positive number".into(),
        ("integer", _) => "a positive whole number".into(),
        ("boolean", _) => "true or false".into(),
        (_, Some(item)) => format!("a list of {item}s"),
        ("object", _) => "an object".into(),
        (other, None) => format!("a {other}"),
    }
}

fn ensure_no_restriction_is_lost(given: &Value, schema: &Value) -> Result<()> {
    for (name, _) in unknown_in(given, schema).into_iter().filter(|(_, value)| **value != false) {
        let advice = match restrictions::meant_by(name, &RESTRICTIONS) {
            None => continue,
            Some("hide") => "Put hide in the config".into(),
            Some(meant) if meant != name => format!("Write it as {meant}"),
            Some(_) => "Pass it where the tool's schema has it, or leave it out".into(),
        };
        bail!("{name:?} would be ignored here, so no job starts. {advice}.");
    }
    Ok(())
}

/// The fields, at any depth, that the schema doesn't have.
fn unknown_in<'a>(value: &'a Value, schema: &Value) -> Vec<(&'a str, &'a Value)> {
    let items = value.as_array().into_iter().flatten();
    let mut found: Vec<_> = items.flat_map(|item| unknown_in(item, &schema["items"])).collect();
    for (name, field) in value.as_object().into_iter().flatten() {
        match schema["properties"].get(name) {
            Some(schema) => found.extend(unknown_in(field, schema)),
            None => found.push((name, field)),
        }
    }
    found
}

//! Fits a call's arguments to the tool's JSON schema, where that loses nothing. Models and hosts
//! make the same slips: `"30"` for 30, one item for a list, `"null"` for an option they don't want.
//! What doesn't fit is left as it is, for the tool to refuse.

use serde_json::{Map, Value};

/// Reads the JSON in a string that was sent where a list or an object belongs.
pub type ReadJson = fn(&str) -> Option<Value>;

/// A [`ReadJson`] that repairs nothing.
pub fn strict_json(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok()
}

/// Converts each field to the type that `schema` gives it, and drops those that say nothing.
pub fn fit_object(object: &mut Map<String, Value>, schema: &Value, read_json: ReadJson) {
    object.retain(|name, value| {
        let schema = &schema["properties"][name];
        fit(value, schema, read_json);
        !is_placeholder(value, schema)
    });
}

/// Models fill options that they don't want. Where text is wanted, any text is meant, even "".
fn is_placeholder(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => {
            matches!(type_of(schema), Some("integer" | "number" | "boolean" | "array" | "object"))
                && matches!(text.trim(), "" | "null")
        }
        _ => false,
    }
}

/// The one type that a schema asks for, null aside.
fn type_of(schema: &Value) -> Option<&str> {
    let Some(types) = schema["type"].as_array() else { return schema["type"].as_str() };
    let mut types = types.iter().filter_map(Value::as_str).filter(|&name| name != "null");
    types.next().filter(|_| types.next().is_none())
}

fn fit(value: &mut Value, schema: &Value, read_json: ReadJson) {
    if let Some(converted) =
        type_of(schema).and_then(|wanted| convert(value, wanted, schema, read_json))
    {
        *value = converted;
    }
    match value {
        Value::Object(object) if type_of(schema) == Some("object") => {
            fit_object(object, schema, read_json)
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| fit(item, &schema["items"], read_json))
        }
        _ => {}
    }
}

fn convert(value: &Value, wanted: &str, schema: &Value, read_json: ReadJson) -> Option<Value> {
    match (wanted, value) {
        ("integer" | "number", Value::String(text)) => {
            let number = Value::Number(text.trim().parse().ok()?);
            convert(&number, wanted, schema, read_json).or(Some(number))
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            let whole = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 1e15)?;
            Some(Value::from(whole as i64))
        }
        ("boolean", Value::String(text)) => {
            text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool)
        }
        // A fraction's spelling, as in 1.10, is already lost.
        ("string", Value::Number(number)) if !number.is_f64() => Some(number.to_string().into()),
        ("string", Value::Bool(flag)) => Some(flag.to_string().into()),
        ("object", Value::String(text)) => read_json(text).filter(Value::is_object),
        ("array", Value::Object(_)) => Some(vec![value.clone()].into()),
        ("array", Value::String(text)) => match read_json(text) {
            Some(list @ Value::Array(_)) => Some(list),
            read if type_of(&schema["items"]) == Some("object") => {
                Some(vec![read.filter(Value::is_object)?].into())
            }
            _ if is_placeholder(value, schema) || text.trim_start().starts_with("[\"") => None,
            _ => Some(vec![value.clone()].into()),
        },
        _ => None,
    }
}

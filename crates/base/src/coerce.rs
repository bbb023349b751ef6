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
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    object.retain(|name, value| {
        let schema = &schema["properties"][name];
        if required.iter().any(|required| required == name) {
            fit_required(value, schema, read_json)
        } else {
            fit_optional(value, schema, read_json)
        }
    });
}

/// Converts an argument that must be given, and tells whether it was. Any text is meant as it
/// stands, even `""` or `"null"`: it may be a file's content.
pub fn fit_required(value: &mut Value, schema: &Value, read_json: ReadJson) -> bool {
    fit(value, schema, read_json);
    !is_placeholder(value, schema)
}

/// Converts an argument that may be left out, and tells whether it is more than a filler.
pub fn fit_optional(value: &mut Value, schema: &Value, read_json: ReadJson) -> bool {
    if type_of(schema) == Some("string")
        && let Some([only @ Value::String(_)]) = value.as_array_mut().map(Vec::as_mut_slice)
    {
        *value = only.take();
    }
    // If the schema has no type for this argument, the text `"null"` may be meant literally.
    fit_required(value, schema, read_json) && !(type_of(schema).is_some() && spells_null(value))
}

/// Whether this is `null`, its name in some language, or a list of nothing else.
pub fn spells_null(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => matches!(text.trim(), "null" | "None" | "undefined"),
        Value::Array(items) => !items.is_empty() && items.iter().all(spells_null),
        _ => false,
    }
}

/// Whether this is `null`, or text that says nothing where text is not wanted.
fn is_placeholder(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => {
            type_of(schema).is_some_and(|wanted| wanted != "string")
                && (text.trim().is_empty() || spells_null(value))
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
        // A number in a list of paths is a mistake, not a name.
        Value::Array(items) if type_of(&schema["items"]) != Some("string") => {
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
        ("boolean", Value::String(text)) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true.into()),
            "false" | "no" | "0" => Some(false.into()),
            _ => None,
        },
        ("boolean", Value::Number(number)) => {
            convert(&number.to_string().into(), wanted, schema, read_json)
        }
        // Only integers are converted: `1.10` has already been parsed as `1.1`.
        ("string", Value::Number(number)) if !number.is_f64() => Some(number.to_string().into()),
        ("string", Value::Bool(flag)) => Some(flag.to_string().into()),
        ("object", Value::String(text)) => read_json(text).filter(Value::is_object),
        ("array", Value::Object(_)) => Some(vec![value.clone()].into()),
        ("array", Value::Number(_)) if type_of(&schema["items"]) == Some("integer") => {
            Some(vec![value.clone()].into())
        }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fitted(mut arguments: Value) -> Value {
        let text = json!({"type": "string"});
        let properties = json!({
            "content": text, "verify": text, "write": {"type": "array", "items": text},
            "wait": {"type": "integer"}, "network": {"type": "boolean"},
        });
        let schema = json!({"properties": properties, "required": ["content"]});
        if let Value::Object(object) = &mut arguments {
            fit_object(object, &schema, strict_json);
        }
        arguments
    }

    #[test]
    fn null_in_any_spelling_is_an_absent_option() {
        for null in [json!(null), json!("null"), json!(["null"]), json!([null]), json!("None")] {
            let sent = json!({"verify": null, "write": null, "wait": null, "network": null});
            assert_eq!(fitted(sent), json!({}), "{null}");
        }
        assert_eq!(fitted(json!({"write": "[\"null\"]"})), json!({}));
    }

    #[test]
    fn text_that_may_be_meant_is_kept() {
        for content in [json!("null"), json!(""), json!(["null"]), json!({"a": null})] {
            let sent = json!({"content": content, "new_string": "null", "verify": "echo null"});
            assert_eq!(fitted(sent.clone()), sent);
        }
    }

    #[test]
    fn slips_are_converted_and_other_mistakes_left() {
        let sent = json!({"verify": ["make"], "write": "src", "wait": "30", "network": 1});
        let meant = json!({"verify": "make", "write": ["src"], "wait": 30, "network": true});
        assert_eq!(fitted(sent), meant);
        let wrong = json!({"write": [1], "wait": "soon", "network": "maybe"});
        assert_eq!(fitted(wrong.clone()), wrong);
    }
}

//! From the text of a call's arguments to an object that its tool can take.

use serde_json::{Map, Value};

use reasonix_base::coerce;

use super::{dsml, json};
use crate::conversation::ToolSpec;

/// Keys under which a model may nest the real arguments.
pub(super) const WRAPPERS: [&str; 5] = ["arguments", "parameters", "input", "args", "params"];

const CUT_OFF: &str = "Not run: this call was cut off before its arguments were complete. Send it \
    again. If it is long, split the work into several smaller calls.";
const LEAKED_MARKUP: &str = "Not run: tool-call markup ended up inside an argument. Send the call \
    again, with each argument on its own.";

/// The arguments to run with, or the reason not to; and the JSON text to keep in the conversation.
type ParsedArguments = (Result<Map<String, Value>, String>, String);

pub(super) fn cut_off() -> ParsedArguments {
    (Err(CUT_OFF.to_owned()), "{}".to_owned())
}

pub(super) fn read(text: String, tool: Option<&ToolSpec>) -> ParsedArguments {
    let (object, verbatim) = match serde_json::from_str(&text) {
        Ok(object) => (object, Some(text)),
        Err(error) => match recover(&text) {
            Some(object) => (object, None),
            None if error.is_eof() => return cut_off(),
            None => return (Err(not_json(&error)), "{}".to_owned()),
        },
    };
    let (mut object, verbatim) = match unwrapped(&object, tool) {
        // The call is stored without its wrapper, or the model would see it in its history and
        // repeat it.
        Some(inner) => (inner, None),
        None => (object, verbatim),
    };
    if object.values().filter_map(Value::as_str).any(dsml::has_leaked_into) {
        return (Err(LEAKED_MARKUP.to_owned()), "{}".to_owned());
    }
    let stored = verbatim.unwrap_or_else(|| Value::Object(object.clone()).to_string());
    coerce::fit_object(
        &mut object,
        tool.map_or(&Value::Null, |tool| &tool.parameters),
        json::value,
    );
    (Ok(object), stored)
}

fn recover(text: &str) -> Option<Map<String, Value>> {
    match text.trim() {
        "" | "null" => Some(Map::new()),
        text => json::object(text).or_else(|| dsml::bare_parameters(text)),
    }
}

fn not_json(error: &serde_json::Error) -> String {
    // The error for a value of the wrong type quotes all of it.
    let cause = if error.is_data() { "another kind of value".into() } else { error.to_string() };
    format!(
        "Not run: the arguments are not a valid JSON object ({cause}). Send the call again. In a \
         string, write a backslash as \\\\ and a double quote as \\\", and leave ' as it is."
    )
}

fn unwrapped(object: &Map<String, Value>, tool: Option<&ToolSpec>) -> Option<Map<String, Value>> {
    let tool = tool?;
    let mut entries = object.iter().filter(|&(key, value)| key != "name" || *value != tool.name);
    let (key, value) = entries.next()?;
    let is_parameter = !tool.parameters["properties"][key].is_null();
    if entries.next().is_some() || is_parameter || !WRAPPERS.contains(&key.as_str()) {
        return None;
    }
    let inner = match value {
        Value::Object(inner) => inner.clone(),
        Value::String(text) => recover(text)?,
        _ => return None,
    };
    Some(unwrapped(&inner, Some(tool)).unwrap_or(inner))
}

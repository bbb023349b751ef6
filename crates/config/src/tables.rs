//! Reads the keys whose value is a table: `headers`, `body` and `prices`.

use std::collections::BTreeMap;

use reasonix_llm::{Headers, Price, RESERVED_FIELDS};
use serde_json::{Map, Value};

use super::value::{Problem, Setting};

pub(super) fn headers(table: &Setting) -> Result<Headers, Problem> {
    let mut headers = Headers::default();
    for (name, value) in
        table.entries().ok_or(r#"must be a table, such as { X-Title = "Mine" }"#)?
    {
        let text = match value.json()? {
            Value::String(text) => text,
            Value::Array(_) | Value::Object(_) => return Err(format!("needs text for {name:?}")),
            number_or_flag => number_or_flag.to_string(),
        };
        headers.set(name, &text).map_err(|problem| format!("has {name:?}, which {problem}"))?;
    }
    Ok(headers)
}

pub(super) fn body(table: &Setting) -> Result<Map<String, Value>, Problem> {
    let Value::Object(fields) = table.json()? else {
        return Err("must be a table, such as { temperature = 0.2 }".into());
    };
    match RESERVED_FIELDS.iter().find(|&&name| fields.contains_key(name)) {
        Some(name) => Err(format!("may not set {name}, which each request fills in. Leave it out")),
        None => Ok(fields),
    }
}

pub(super) fn prices(table: &Setting, into: &mut BTreeMap<String, Price>) -> Result<(), Problem> {
    const SHAPE: &str = r#"needs a table for each model, [reasonix.prices."MODEL"], with input, output, and any of cached and cache_write, in US dollars per million tokens"#;
    for (model, parts) in table.entries().ok_or(SHAPE)? {
        let price = price(&parts).ok_or_else(|| format!("{SHAPE}; check {model:?}"))?;
        into.insert(model.to_owned(), price);
    }
    Ok(())
}

fn price(parts: &Setting) -> Option<Price> {
    let (mut input, mut cached, mut cache_write, mut output) = (None, None, None, None);
    for (name, amount) in parts.entries()? {
        let part = match name {
            "input" => &mut input,
            "cached" => &mut cached,
            "cache_write" => &mut cache_write,
            "output" => &mut output,
            _ => return None,
        };
        *part = Some(amount.dollars().ok()?);
    }
    Some(Price { input: input?, cached: cached.or(input)?, cache_write, output: output? })
}

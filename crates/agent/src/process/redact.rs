//! Keeps secrets out of what a job stores, and so out of its logs and of every reply to a host.

use std::mem::take;

use reasonix_jobs::{Event, Origin, Spec, Work};
use reasonix_secrets::ProjectRedactor;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Redacts what the host wrote. Its commands stay as they are, since they must still run.
pub(super) fn terms(spec: &mut Spec, redactor: &ProjectRedactor) {
    let mut texts = vec![&mut spec.prompt];
    if let Origin::Resume { instruction, .. } = &mut spec.origin {
        texts.push(instruction);
    }
    if let Work::Batch(plan) = &mut spec.work {
        texts.push(&mut plan.context);
        texts.extend(plan.tasks.iter_mut().map(|task| &mut task.prompt));
    }
    for text in texts {
        *text = redactor.apply_to_task(take(text));
    }
}

pub(super) fn event(event: Event, redactor: &ProjectRedactor) -> Event {
    match event {
        // The conversation has redacted these, and they must be stored exactly as they are sent.
        Event::Message(_) | Event::Rebuilt { .. } => event,
        // These hold only names and hashes.
        Event::Started
        | Event::BuildsOn(_)
        | Event::Asking { .. }
        | Event::Billed(_)
        | Event::Seen(_)
        | Event::Touched(_)
        | Event::Delegated(_) => event,
        Event::Verified { .. } => {
            // The check may have written a file of secrets, and printed it.
            redactor.refresh();
            fields(event, redactor)
        }
        _ => fields(event, redactor),
    }
}

/// The value with no secret in any of its texts.
pub(super) fn fields<T: Serialize + DeserializeOwned>(value: T, redactor: &ProjectRedactor) -> T {
    let redacted = |is_kept: fn(&str) -> bool| {
        let mut json = serde_json::to_value(&value).ok()?;
        let redact = |text: String| if is_kept(&text) { text } else { redactor.apply(text) };
        map_texts(&mut json, &redact).then(|| serde_json::from_value(json))
    };
    // A hidden file may have a line such as `not_applied`, which is also an enum tag in the JSON.
    // Redacting a tag breaks deserializing, so we then retry and leave such words alone.
    let is_name = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let clean = redacted(|_| false).and_then(|all| all.ok().or_else(|| redacted(is_name)?.ok()));
    clean.unwrap_or(value)
}

/// Changes every string in a JSON value, and returns whether any is different now.
pub(crate) fn map_texts(value: &mut Value, change: &dyn Fn(String) -> String) -> bool {
    let each = |any: bool, inner: &mut Value| map_texts(inner, change) || any;
    match value {
        Value::String(text) => {
            let changed = change(text.clone());
            std::mem::replace(text, changed) != *text
        }
        Value::Array(items) => items.iter_mut().fold(false, each),
        Value::Object(fields) => fields.values_mut().fold(false, each),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

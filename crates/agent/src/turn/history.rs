//! What a conversation, and the jobs that it comes from, have shown the model.

use std::time::SystemTime;

use reasonix_control::Stop;
use reasonix_jobs::Origin;
use reasonix_llm::Message;
use serde_json::Value;

use crate::process::job::Job;

/// Every text that the model has before it, its own calls' arguments included.
pub(super) fn texts(messages: &[Message]) -> impl Iterator<Item = String> {
    messages.iter().flat_map(|message| {
        let mut texts = vec![message.content().to_owned()];
        for call in message.tool_calls() {
            collect_strings(serde_json::from_str(&call.arguments).unwrap_or_default(), &mut texts);
        }
        texts
    })
}

fn collect_strings(value: Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.into_iter().for_each(|item| collect_strings(item, texts)),
        Value::Object(fields) => fields.into_values().for_each(|it| collect_strings(it, texts)),
        _ => {}
    }
}

/// The start of the earliest job that this one resumes and that ran a command. From then on, a
/// command may have shown the model any file.
pub(super) fn first_command(job: &Job) -> Result<Option<SystemTime>, Stop> {
    let (mut origin, mut first) = (job.spec.origin.clone(), None);
    while let Origin::Resume { from, .. } = origin
        && let Some(earlier) = job.store.job(&from).record()?
    {
        if earlier.last_command.is_some() {
            first = earlier.spec.created.try_into().ok();
        }
        origin = earlier.spec.origin;
    }
    Ok(first)
}

/// The paths that the job which this one goes on from had changed.
pub(super) fn touched_before(job: &Job) -> Result<Vec<String>, Stop> {
    let from = match &job.spec.origin {
        Origin::Member { follows: Some(follows), .. } => Some(&follows.from),
        _ => job.spec.resumed_from(),
    };
    let earlier = from.map(|from| job.store.job(from).record()).transpose()?.flatten();
    Ok(earlier.and_then(|it| Some(it.result()?.touched.clone())).unwrap_or_default())
}

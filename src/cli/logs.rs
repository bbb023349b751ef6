//! `reasonix logs`.

use anyhow::Result;

use super::Console;
use crate::service::{Entry, Text, Transcript};
use crate::terminal::{Terminal, looks};

impl Console {
    pub(super) fn logs(&mut self, id: &str, follow: bool) -> Result<bool> {
        let Self { service, out, json } = self;
        let job = service.find_loosely(id)?;
        if *json && !follow {
            return out.json(&service.whole(job, Text::Log)?).map(|()| true);
        }
        let mut transcript = Transcript::of_tree(job.clone());
        let mut print_new =
            |out: &mut Terminal| transcript.read(service, &mut |entry| print(out, *json, &entry));
        let mut printed = Ok(());
        reasonix_agent::wait(service.store(), job, &mut |_| {
            printed = print_new(out);
            follow && printed.is_ok() && !out.is_closed()
        })?;
        printed.and_then(|()| print_new(out)).map(|()| true)
    }
}

fn print(out: &mut Terminal, json: bool, entry: &Entry) -> Result<()> {
    if json {
        let Entry { job, speaker, text, .. } = entry;
        return out
            .json(&serde_json::json!({"job_id": job, "from": speaker.label(), "text": text}));
    }
    for ((style, margin), text) in looks::entry(entry) {
        out.pieces(&[(style, &margin), text])?;
    }
    Ok(())
}

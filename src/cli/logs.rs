//! `reasonix logs`.

use anyhow::Result;
use reasonix_api::LongText;
use reasonix_service::{Transcript, TranscriptEntry};
use reasonix_ui::terminal::{Terminal, measurable, style, wrap};
use unicode_width::UnicodeWidthStr;

use super::Console;

impl Console {
    pub(super) fn logs(&mut self, id: &str, follow: bool) -> Result<bool> {
        let Self { service, out, json } = self;
        let job = service.find_loosely(id)?;
        if *json && !follow {
            return out.json(&service.full_text(job, LongText::Log)?).map(|()| true);
        }
        let mut transcript = Transcript::of_tree(job.clone());
        let mut print_new =
            |out: &mut Terminal| transcript.read(service, &mut |entry| print(out, *json, &entry));
        let mut printed = Ok(());
        reasonix_control::wait(service.store(), job, &mut |_| {
            printed = print_new(out);
            follow && printed.is_ok() && !out.is_closed()
        })?;
        printed.and_then(|()| print_new(out)).map(|()| true)
    }
}

fn print(out: &mut Terminal, json: bool, entry: &TranscriptEntry) -> Result<()> {
    if json {
        let TranscriptEntry { job, speaker, text, .. } = entry;
        return out
            .json(&serde_json::json!({"job_id": job, "from": speaker.label(), "text": text}));
    }
    let width = out.width().unwrap_or(usize::MAX);
    for ((margin_style, mut margin), (style, line)) in style::entry(entry) {
        let line = measurable(line);
        for part in wrap(&line, width.saturating_sub(margin.width())) {
            let before = if part.is_empty() { margin.trim_end() } else { &margin };
            out.unwrapped(&[(margin_style, before), (style, line[part].trim_end_matches(' '))])?;
            margin = style::continued(&margin);
        }
    }
    Ok(())
}

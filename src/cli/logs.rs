//! `reasonix logs`.

use std::io;

use anstyle::Style;
use anyhow::Result;
use reasonix_jobs::{Event, Record};

use super::Console;
use crate::service::{Speaker, Text, transcribe};
use crate::terminal::{ACCENT, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Terminal};

impl Console {
    pub(super) fn logs(&mut self, id: &str, follow: bool) -> Result<bool> {
        let Self { service, out, json } = self;
        let job = service.find_loosely(id)?;
        if *json && !follow {
            return out.json(&service.whole(job, Text::Log)?).map(|()| true);
        }
        let mut events = service.events(&job)?;
        let mut print_new =
            |job: &Record| events.try_for_each(|event| print(out, *json, job, &event?));
        let mut printed = Ok(());
        let job = reasonix_agent::wait(service.store(), job, &mut |job| {
            printed = print_new(job);
            follow && printed.is_ok()
        })?;
        printed.and_then(|()| print_new(&job)).map(|()| true)
    }
}

fn print(out: &mut Terminal, json: bool, job: &Record, event: &Event) -> Result<()> {
    for (speaker, text) in transcribe(&job.spec, event) {
        match json {
            true => out.json(&serde_json::json!({"from": speaker.label(), "text": text}))?,
            false => entry(out, speaker, &text)?,
        }
    }
    Ok(())
}

fn entry(out: &mut Terminal, speaker: Speaker, text: &str) -> io::Result<()> {
    let (label_style, text_style) = styles(speaker);
    for (number, line) in text.lines().enumerate() {
        let label = if number == 0 { speaker.label() } else { "" };
        out.pieces(&[(label_style, &format!("{label:>7} ")), (text_style, line)])?;
    }
    Ok(())
}

/// The styles of an entry's label and of its text.
pub(crate) fn styles(speaker: Speaker) -> (Style, Style) {
    match speaker {
        Speaker::Host => (BOLD, BOLD),
        Speaker::Model => (GOOD, PLAIN),
        Speaker::Call => (ACCENT, PLAIN),
        Speaker::Result | Speaker::Note => (DIM, DIM),
        Speaker::Verify => (BOLD, PLAIN),
        Speaker::Warning => (DOUBTFUL, PLAIN),
    }
}

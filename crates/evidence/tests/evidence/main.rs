//! What runs and code show of a job. The parsers of runners' output are tested in `results`.

mod patterns;
mod probes;
mod sides;
mod signals;
mod verdicts;

use reasonix_evidence::FileDelta;

/// Empty text is a missing file.
fn change<'a>(path: &'a str, before: &'a str, after: &'a str) -> FileDelta<'a> {
    let bytes = |text: &'a str| Some(text.as_bytes()).filter(|bytes| !bytes.is_empty());
    FileDelta { path, before: bytes(before), after: bytes(after) }
}

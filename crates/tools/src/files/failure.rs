//! Why a file tool did nothing, in words that tell the model what to do next.

use reasonix_workspace::{Error, Excerpt};

use crate::output::page::{clip, numbered};

/// Why a call failed.
pub(crate) enum Failure {
    Workspace(Error),
    /// The whole explanation, for the model.
    Refused(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Workspace(error)
    }
}

pub(crate) fn explain(error: &Error) -> String {
    match error {
        Error::NoMatch { nearest, .. } => format!("{error}. {}", explain_miss(nearest.as_ref())),
        Error::Ambiguous { count, lines, .. } => {
            format!("{error} {}", explain_ambiguity(*count, lines))
        }
        Error::Outside(_) => format!("{error}. A command can write scratch files in $TMPDIR."),
        _ => format!("{error}."),
    }
}

pub(crate) fn rows(excerpt: &Excerpt, width: usize) -> Vec<String> {
    excerpt
        .lines
        .iter()
        .zip(excerpt.first..)
        .map(|(line, number)| numbered(number, &clip(line, width)))
        .collect()
}

fn explain_miss(nearest: Option<&Excerpt>) -> String {
    match nearest {
        Some(excerpt) => {
            let lines = rows(excerpt, 500).join("\n");
            let warning = lines.chars().find(is_lookalike).map(|c| {
                format!(
                    "\nThey hold U+{:04X}, which is not the ASCII that it looks like.",
                    c as u32
                )
            });
            format!(
                "The nearest lines follow; copy from them exactly, without the numbers.\n{lines}{}",
                warning.unwrap_or_default()
            )
        }
        None => "Nothing in it is similar; read the file, or check the path.".into(),
    }
}

/// Spaces, dashes and quotes from word processors, which a model retypes as ASCII.
fn is_lookalike(c: &char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{2014}' | '\u{2018}'..='\u{201f}' | '\u{202f}' | '\u{2212}')
}

fn explain_ambiguity(matches: usize, lines: &[usize]) -> String {
    let listed: Vec<_> = lines.iter().map(usize::to_string).collect();
    let more = if matches > lines.len() { ", …" } else { "" };
    format!(
        "(lines {}{more}). Add neighbouring lines to make it unique, or set replace_all.",
        listed.join(", ")
    )
}

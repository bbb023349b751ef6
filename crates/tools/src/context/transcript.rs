//! The texts in the model's conversation, to tell which lines of a file it has been shown.

use std::collections::HashSet;
use std::time::SystemTime;

/// What tools put after a line's number or its file's name, as `read_file`, `grep -n`, `cat -n` and
/// `diff` do.
const LABEL_ENDS: [char; 6] = ['|', ':', '\t', '-', '+', '>'];
const MAX_LABELS: usize = 8;

/// Each text, with the time at which it was read from the disk, if it shows files as they were then.
#[derive(Default)]
pub(crate) struct ShownTexts(Vec<(String, Option<SystemTime>)>);

impl ShownTexts {
    pub(crate) fn add(&mut self, text: &str, read_at: Option<SystemTime>) {
        self.0.push((text.to_owned(), read_at));
    }

    /// Those of these trimmed lines that no text shows whole, or none that was read `after` a time.
    pub(crate) fn missing<'a>(
        &self,
        lines: impl IntoIterator<Item = &'a str>,
        after: Option<SystemTime>,
    ) -> HashSet<&'a str> {
        let mut missing: HashSet<_> = lines.into_iter().collect();
        let texts = self.0.iter().rev().filter(|(_, read_at)| after.is_none() || *read_at > after);
        for shown in texts.flat_map(|(text, _)| text.lines()) {
            if missing.is_empty() {
                break;
            }
            let labels = shown.match_indices(LABEL_ENDS).take(MAX_LABELS).map(|(at, _)| at + 1);
            for start in labels.chain([0]) {
                missing.remove(shown[start..].trim());
            }
        }
        missing
    }
}

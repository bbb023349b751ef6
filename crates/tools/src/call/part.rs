//! Which lines of a file a call asks for.

/// Which lines of a file to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilePart {
    Whole,
    /// Both ends are included, and count from 1.
    Lines {
        from: usize,
        to: usize,
    },
    /// So many from the end.
    Tail(usize),
}

impl FilePart {
    /// Reads `10-50`, `10-`, `10`, `L10-L50`, `[10, 50]`, `10:50` and the like.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text
            .replace("..", "-")
            .replace("to", "-")
            .replace(['[', ']', '(', ')', '"', 'L', 'l', ' '], "");
        let (from, to) = text.split_once(['-', '–', ':', ',', '~']).unwrap_or((&text, &text));
        let from =
            if from.is_empty() && !to.is_empty() { 1 } else { from.parse::<usize>().ok()?.max(1) };
        let to =
            if matches!(to, "" | "-1" | "end" | "$") { usize::MAX } else { to.parse().ok()? };
        (from <= to).then_some(Self::Lines { from, to })
    }
}

//! A changed file, as every part of this crate is given it.

/// One file that a job changed. A move is a deletion and an addition.
#[derive(Clone, Copy, Debug)]
pub struct FileDelta<'a> {
    /// Relative to the directory that `verify` runs in, with `/`.
    pub path: &'a str,
    /// `None` for a new file.
    pub before: Option<&'a [u8]>,
    /// `None` for a deleted file.
    pub after: Option<&'a [u8]>,
}

impl FileDelta<'_> {
    /// Both sides as text with plain line ends; a missing side is empty.
    pub(crate) fn texts(&self) -> (String, String) {
        let text = |bytes: Option<&[u8]>| {
            String::from_utf8_lossy(bytes.unwrap_or_default())
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n")
        };
        (text(self.before), text(self.after))
    }
}

/// A name from the job's files, made short and safe for a one-line message.
pub(crate) fn quoted(name: &str) -> String {
    const MAX_CHARS: usize = 60;
    let shown: String = name
        .chars()
        .take(MAX_CHARS)
        .map(|c| if c.is_control() || c == '`' { ' ' } else { c })
        .collect();
    let cut = if name.chars().count() > MAX_CHARS { "..." } else { "" };
    format!("`{shown}{cut}`")
}

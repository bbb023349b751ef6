//! Output as a terminal would leave it on the screen.

/// What a terminal would be left showing of one line.
pub(crate) fn displayed(raw: &str) -> String {
    let (mut line, mut returned) = (String::new(), false);
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => returned |= skip_escape(&mut chars) == Some('G'),
            '\r' => returned = true,
            '\x08' => _ = line.pop(),
            _ if c.is_control() && c != '\t' => {}
            _ => {
                if std::mem::take(&mut returned) {
                    line.clear();
                }
                line.push(c);
            }
        }
    }
    line.truncate(line.trim_end().len());
    line
}

/// Passes over an escape sequence, and returns the command letter if it has one.
fn skip_escape(chars: &mut std::str::Chars) -> Option<char> {
    match chars.next()? {
        '[' => return chars.find(|c| !(' '..='?').contains(c)),
        // A title or a link, ended by BEL or by ESC and one more character.
        ']' | 'P' | '_' | '^' if chars.find(|c| matches!(c, '\x07' | '\x1b'))? == '\x1b' => {
            _ = chars.next()
        }
        ' '..='/' => _ = chars.next(),
        _ => {}
    }
    None
}

/// A drawn bar beside a figure, or a line like git's `Receiving objects: 12% (3/25)`.
pub(crate) fn is_progress(line: &str) -> bool {
    let has_figure = line
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_digit() && matches!(pair[1], b'%' | b'/'));
    let bars = ["██", "━━", "░░", "▓▓", "[==", "[=>", "[> ", "[##", "|##", "%|"];
    has_figure
        && (bars.iter().any(|bar| line.contains(bar))
            || (line.contains("objects: ") && line.contains("% (")))
}

/// The words that say what a bar measures. Rows of a table or a chart differ in them.
pub(crate) fn label(line: &str) -> impl Iterator<Item = &str> {
    const FILLERS: [&str; 12] =
        ["b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "s", "it", "eta", "done"];
    let is_filler = |word: &str| FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler));
    let words = line.split(|c: char| !c.is_alphanumeric());
    words.filter(move |word| word.starts_with(char::is_alphabetic) && !is_filler(word))
}

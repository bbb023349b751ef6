//! Reads dotenv files in every dialect at once.
//!
//! Libraries for this follow one dialect, expand variables and stop at a bad line. We need each value
//! as it is spelled in the file, including those that are commented out or follow a mistake.

/// `NAME=value`, or one line of a value that has several.
#[derive(Debug, PartialEq)]
pub(crate) struct Assignment<'a> {
    pub(crate) name: &'a str,
    /// What stands before the value, from the name on, such as `NAME="`.
    pub(crate) lead: &'a str,
    /// Without its quotes, and with its escapes.
    pub(crate) value: &'a str,
}

pub(crate) fn assignments(text: &str) -> Vec<Assignment<'_>> {
    let mut found = Vec::new();
    // The name and the quote of a value that goes on in the next line.
    let mut open: Option<(&str, char)> = None;
    for line in text.split(['\n', '\r']) {
        let own = split(line);
        if let Some((name, quote)) = open {
            // A forgotten quote must not swallow the rest of the file. Base64 may end in `=`.
            let is_new = own.is_some_and(|(name, _, rest)| {
                !name.contains(char::is_lowercase) && !rest.trim_matches(['=', quote]).is_empty()
            });
            if !is_new {
                let (value, is_closed) = up_to_quote(line, quote);
                found.push(Assignment { name, lead: "", value: value.trim() });
                open = open.filter(|_| !is_closed);
                continue;
            }
        }
        let Some((name, from_name, rest)) = own else { continue };
        let quote = rest.chars().next().filter(|c| "\"'`".contains(*c));
        let rest = if quote.is_some() { &rest[1..] } else { rest };
        let (value, is_closed) = match quote {
            Some(quote) => up_to_quote(rest, quote),
            None => (without_comment(rest), true),
        };
        found.push(Assignment { name, lead: &from_name[..from_name.len() - rest.len()], value });
        open = quote.filter(|_| !is_closed).map(|quote| (name, quote));
    }
    found.retain(|it| !it.value.is_empty());
    found
}

/// A line's name, the line from that name on, and what follows its `=` or `:`.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    let at = line.find('=').or_else(|| line.find(": "))?;
    let at = line[..at].find(": ").unwrap_or(at);
    // Whatever comes before the name, such as `export`, `set` or `#`, makes no difference.
    let before = line[..at].trim_end().trim_end_matches(['"', '\'']);
    let start = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c)).len();
    let name = &before[start..];
    (!name.is_empty()).then(|| (name, &line[start..], line[at + 1..].trim_start()))
}

fn up_to_quote(text: &str, quote: char) -> (&str, bool) {
    let mut is_escaped = false;
    for (at, c) in text.char_indices() {
        if c == quote && !is_escaped {
            return (&text[..at], true);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    (text.trim_end(), false)
}

fn without_comment(text: &str) -> &str {
    let end = [" #", "\t#"].iter().filter_map(|mark| text.find(mark)).min();
    if text.starts_with("# ") { "" } else { text[..end.unwrap_or(text.len())].trim_end() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "export A=1 # one\r\n# B = 'two # 2'\nC: three=3\nD=\"a\\\"b\nZm8=\"\nE=\n\
                    F=\"forgot\nG=a#b\nnonsense\nH= # none";
        let read: Vec<_> = assignments(text).iter().map(|it| (it.name, it.value)).collect();
        let expected = [
            ("A", "1"),
            ("B", "two # 2"),
            ("C", "three=3"),
            ("D", "a\\\"b"),
            ("D", "Zm8="),
            ("F", "forgot"),
            ("G", "a#b"),
        ];
        assert_eq!(read, expected);
    }
}

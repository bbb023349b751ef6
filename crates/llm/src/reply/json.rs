//! Mends a model's JSON where only one thing can have been meant. It never closes what is open.

use serde_json::{Map, Value};

use super::dsml;

/// The one object that the whole text stands for.
pub(super) fn object(text: &str) -> Option<Map<String, Value>> {
    let text = text.trim();
    if let Ok(encoded_twice) = serde_json::from_str::<String>(text) {
        return object(&encoded_twice);
    }
    let fenced = text.strip_prefix("```").and_then(|inner| inner.strip_suffix("```"));
    let mut rest = fenced.map_or(text, |inner| inner.trim_start_matches("json"));
    let mut found = Map::new();
    // Some servers send `{}` before the arguments, or the arguments twice.
    loop {
        let (Value::Object(next), after) = leading(rest)? else { return None };
        if !found.is_empty() && !next.is_empty() && next != found {
            return None;
        }
        found.extend(next);
        rest = after.trim();
        if matches!(rest, "" | "}") || dsml::is_only_closing_tags(rest) {
            return Some(found);
        }
    }
}

/// The one list or object that the whole text stands for.
pub(super) fn value(text: &str) -> Option<Value> {
    match leading(text) {
        Some((list @ Value::Array(_), rest)) if rest.trim().is_empty() => Some(list),
        _ => object(text).map(Value::Object),
    }
}

/// The complete object or array at the start of the text, and what follows it.
pub(super) fn leading(text: &str) -> Option<(Value, &str)> {
    let mut rest = text.trim_start();
    if !rest.starts_with(['{', '[']) {
        return None;
    }
    let (mut mended, mut depth) = (String::new(), 0);
    loop {
        let c = rest.chars().next()?;
        rest = &rest[c.len_utf8()..];
        match c {
            '"' => {
                let end = closing_quote(rest)?;
                mended.push_str(&mend_string(&rest[..end])?);
                rest = &rest[end + 1..];
                continue;
            }
            ',' if rest.trim_start().starts_with(['}', ']']) => continue,
            '{' | '[' => depth += 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
        mended.push(c);
        if depth == 0 {
            return Some((serde_json::from_str(&mended).ok()?, rest));
        }
    }
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// The inside of a string as a valid literal: raw control characters and stray backslashes escaped.
fn mend_string(raw: &str) -> Option<String> {
    let has_stray = escapes(raw).any(|escape| !is_valid_escape(escape));
    let has = |letters: &[char]| escapes(raw).any(|escape| escape.starts_with(letters));
    // These are ambiguous, so we don't guess: `\'` may or may not need its backslash, and the `\n`
    // in `src\new\dir` is not a line break.
    if has(&['\'']) || has_stray && has(&['n', 'r', 't']) && may_be_windows_path(raw) {
        return None;
    }
    let mut mended = String::from('"');
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        // Beside `\d` or `\(`, a `\b` is a word boundary and `\f` starts `\frac`.
        let is_literal = !is_valid_escape(rest) || has_stray && rest.starts_with(['b', 'f']);
        match c {
            '\\' if is_literal => mended.push_str("\\\\"),
            '\\' => mended.extend([c, chars.next()?]),
            '\0'..' ' => mended.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => mended.push(c),
        }
    }
    mended.push('"');
    Some(mended)
}

fn may_be_windows_path(raw: &str) -> bool {
    let has_drive = raw.as_bytes().windows(3).enumerate().any(|(at, bytes)| {
        let starts_word = at == 0 || !raw.as_bytes()[at - 1].is_ascii_alphanumeric();
        starts_word && matches!(bytes, [b'A'..=b'Z', b':', b'\\'])
    });
    let is_path = |word: &str| {
        word.chars().all(|c| c.is_alphanumeric() || "\\._-".contains(c))
            && escapes(word).any(|escape| !is_valid_escape(escape))
    };
    has_drive || !raw.contains(' ') || raw.split(' ').any(is_path)
}

/// The text after each backslash that starts an escape.
fn escapes(raw: &str) -> impl Iterator<Item = &str> {
    let mut rest = raw;
    std::iter::from_fn(move || {
        let escape = rest.split_once('\\')?.1;
        rest = escape.strip_prefix('\\').unwrap_or(escape);
        Some(escape)
    })
}

fn is_valid_escape(escape: &str) -> bool {
    match escape.as_bytes() {
        [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => true,
        [b'u', digits @ ..] => digits.get(..4).is_some_and(|d| d.iter().all(u8::is_ascii_hexdigit)),
        _ => false,
    }
}

//! Finds secrets that we were never told of, by how they look.

use std::ops::Range;

use crate::index::GRAM_BYTES;
use crate::names::NameSays;
use crate::secret::{Secret, SecretOrigin};
use crate::words;

const MIN_KEY_LINE_BYTES: usize = 16;
const MAX_NAME_BYTES: usize = 100;

/// Passwords in URLs, private keys, and random values that are assigned to a secret's name.
pub(crate) fn find(text: &str) -> Vec<Secret> {
    let values = private_keys(text).chain(assigned(text)).chain(url_tokens(text));
    let mut found: Vec<_> = values.map(|value| Secret::new(value, SecretOrigin::Shape)).collect();
    for (user, password) in url_passwords(text) {
        let value = &text[password.clone()];
        let is_placeholder = value.starts_with(['$', '{', '<', '%', '*', '[', '#'])
            || (NameSays::of(value) == NameSays::Secret && value.chars().all(char::is_alphabetic))
            || value == &text[user.clone()];
        if !is_placeholder {
            // A plain password may be an ordinary word anywhere but after its user's name.
            let is_word = words::is_plain(value) || value.len() < GRAM_BYTES;
            let start = if is_word { user.start.saturating_sub(3) } else { password.start };
            found.push(Secret::after(&text[start..password.start], value, SecretOrigin::Shape));
        }
    }
    found
}

/// The user and the password of each URL that has both.
pub(crate) fn url_passwords(text: &str) -> std::vec::IntoIter<(Range<usize>, Range<usize>)> {
    let in_url = |(at, _)| {
        let start = at + "://".len();
        let mut parts = text[start..].split(|c: char| c.is_whitespace() || "/\"'`".contains(c));
        let (user, password) = parts.next()?.rsplit_once('@')?.0.split_once(':')?;
        let from = start + user.len() + 1;
        (!password.is_empty()).then_some((start..from - 1, from..from + password.len()))
    };
    text.match_indices("://").filter_map(in_url).collect::<Vec<_>>().into_iter()
}

/// The tokens that stand in a user's place, as in `https://TOKEN@github.com`.
fn url_tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let (user, after) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))?);
        (after.starts_with('@') && words::is_random(user)).then_some(user)
    })
}

/// Whether a byte may be part of a key or a token.
pub(crate) fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+/.".contains(&byte)
}

/// The lines of each private key. Output may be cut before the key's last line.
fn private_keys(text: &str) -> impl Iterator<Item = &str> {
    let blocks = text.split("-----BEGIN ").skip(1).filter_map(|block| {
        let (label, body) = block.split_once("-----")?;
        label.contains("PRIVATE KEY").then(|| body.split("-----END").next().unwrap_or(body))
    });
    blocks.flat_map(|body| {
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
        let lines = words::runs(body, is_base64).map(|line| &body[line]);
        lines.filter(|line| line.len() >= MIN_KEY_LINE_BYTES).take_while(|it| !words::is_plain(it))
    })
}

/// The values in `API_KEY=...`, `"apiKey": "..."`, `Authorization: Bearer ...` and the like.
fn assigned(text: &str) -> impl Iterator<Item = &str> {
    // The end of the last value, so that no part of a long line is read twice.
    let mut done = 0;
    text.match_indices(['=', ':']).filter_map(move |(at, _)| {
        let before =
            text.get(done.max(text.ceil_char_boundary(at.saturating_sub(MAX_NAME_BYTES)))..at)?;
        let before = before.trim_end_matches([' ', '"', '\'', '\\', ']']);
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let name = &before[before.trim_end_matches(is_in_name).len()..];
        let is_variable = !name.contains(char::is_lowercase) && text[at..].starts_with('=');
        // In data such as `{"key": "a1b2c3"}`, `key` alone names an id and not a secret.
        let least = if is_variable { NameSays::Perhaps } else { NameSays::Secret };
        if NameSays::of(name) < least || ["key", "keys", "Key"].contains(&name) {
            return None;
        }
        let rest = text[at + 1..].trim_start_matches([' ', '=', '>', '\\', '"', '\'', '`']);
        let rest =
            ["Bearer ", "Basic "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
        let value = rest.split(|c: char| c.is_whitespace() || "\"'`\\,;&".contains(c)).next()?;
        done = text.len() - rest.len() + value.len();
        let value = value.trim_end_matches([')', '}', ']', '.']);
        let is_code = value.contains(['(', '[', '{', '<']) || value.starts_with('$');
        let is_secret = if is_variable && NameSays::of(name) == NameSays::Secret {
            let has = |is_kind: fn(char) -> bool| value.contains(is_kind);
            !words::is_plain(value) || (has(|c| c.is_ascii_digit()) && has(char::is_alphabetic))
        } else {
            words::is_random(value)
        };
        (is_secret && !is_code && !value.contains("://")).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    fn found(text: &str) -> Vec<String> {
        super::find(text).iter().map(|it| it.text[it.lead..].to_owned()).collect()
    }

    #[test]
    fn secrets_are_known_by_their_shape() {
        for (text, secret) in [
            ("b/.env:PAYMENT_KEY=pk_51Hq8ZkT2vB", "pk_51Hq8ZkT2vB"),
            (r#"{"clientSecret": "9f8e7d6c5b4a"}"#, "9f8e7d6c5b4a"),
            ("Authorization: Bearer 9f8e7d6c5b4a", "9f8e7d6c5b4a"),
            ("connect(token='9f8e7d6c5b4a')", "9f8e7d6c5b4a"),
            ("origin https://ghp_9f8e7d6c5b4a@host/a.git", "ghp_9f8e7d6c5b4a"),
            ("redis://:p@ss9@cache/0", "p@ss9"),
            ("-----BEGIN EC PRIVATE KEY-----\n2|MHcCAQEEIBx7Zq93kT\n", "MHcCAQEEIBx7Zq93kT"),
        ] {
            assert_eq!(found(text), [secret], "{text}");
        }
    }

    #[test]
    fn code_and_placeholders_are_not() {
        for text in [
            "token = b64encode(x509cert)",
            "password: self.oauth2Token,",
            "API_KEY=${API_KEY2B}",
            "API_KEY=[redacted:0f1e2d3c4b]",
            "postgres://user:password@host postgres://u:${PW}@host http://host:80/a@b",
            r#"{"key": "9f8e7d6c5b4a", "commit": "9f8e7d6c5b4a"}"#,
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}

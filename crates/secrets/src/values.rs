//! Picks the secrets out of a variable, a dotenv file or a hidden file.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::dotenv::{self, Assignment};
use crate::index::{GRAM_BYTES, MIN_FRAGMENT_BYTES};
use crate::names::NameSays;
use crate::secret::{Secret, SecretOrigin};
use crate::{markers, shapes, words};

/// Plain words of this length, under a secret's name, are a passphrase.
const MIN_PASSPHRASE_BYTES: usize = 12;
/// Up to this length, plain words under any other name are a setting.
const MAX_SETTING_BYTES: usize = 20;

pub(crate) fn in_dotenv(text: &str, origin: SecretOrigin) -> Vec<Secret> {
    let assignments = dotenv::assignments(text);
    let mut found: Vec<_> = assignments.iter().flat_map(|it| in_assignment(it, origin)).collect();
    // People also park a key in a comment, or on a line of its own.
    let mut assigned = assignments.iter().peekable();
    for line in text.split(['\n', '\r']) {
        let is_here =
            |it: &&Assignment| line.as_bytes().as_ptr_range().contains(&it.value.as_ptr());
        let rest = match assigned.next_if(is_here) {
            Some(it) => line.rsplit_once(it.value).map_or("", |(_, rest)| rest),
            None => line,
        };
        found.extend(random_words(rest).map(|word| Secret::new(word, origin)));
    }
    found
}

/// Every line is a secret, and so is each field, since a test may print a row in its own way.
pub(crate) fn in_hidden_file(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    let is_telling = |text: &&str| {
        text.len() >= MIN_FRAGMENT_BYTES
            && text.contains(char::is_alphanumeric)
            && !markers::any_in(text)
    };
    for line in text.split(['\n', '\r']).map(str::trim) {
        let fields = line.split([',', ';', '\t', '|', '"', '\'', '=', '<', '>']);
        let fields = fields.flat_map(|field| field.split(": ")).map(str::trim);
        // A single word, such as a column's name, gives nothing away.
        let fields = fields.filter(|it| !it.bytes().all(|c| c.is_ascii_alphabetic() || c == b'_'));
        let texts = fields.filter(|field| *field != line).chain([line]).filter(is_telling);
        found.extend(texts.map(|text| Secret::new(text, SecretOrigin::Plain)));
        found.extend(random_words(line).map(|word| Secret::new(word, SecretOrigin::Withheld)));
        for assignment in dotenv::assignments(line) {
            if NameSays::of(assignment.name) == NameSays::Secret {
                found.extend(in_assignment(&assignment, SecretOrigin::Plain));
            }
        }
    }
    found
}

pub(crate) fn in_variable(name: &str, value: &str) -> Vec<Secret> {
    let lines = value.lines().map(|line| Assignment { name, lead: "", value: line.trim() });
    lines.flat_map(|line| in_assignment(&line, SecretOrigin::Withheld)).collect()
}

fn in_assignment(
    &Assignment { name, lead, value }: &Assignment,
    origin: SecretOrigin,
) -> Vec<Secret> {
    if markers::any_in(value) || is_setting(value) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut rest = value.to_owned();
    for (user, password) in shapes::url_passwords(value).rev() {
        let (user, text) = (&value[user.start..password.start], &value[password.clone()]);
        if is_distinctive(text) {
            found.extend(spellings(text, origin));
        } else if !text.starts_with('$') {
            found.push(Secret::after(user, text, origin));
        }
        rest.replace_range(password, "");
    }
    let (says, is_url) = (NameSays::of(name), value.contains("://"));
    let has = |is_kind: fn(char) -> bool| value.contains(is_kind);
    let is_mixed = has(|c| c.is_ascii_digit()) && has(char::is_alphabetic);
    let is_sure = match says {
        _ if !words::is_plain(&rest) => true,
        _ if is_url && (rest != value || says < NameSays::Secret) => return found,
        NameSays::Secret => is_distinctive(value),
        _ if value.parse::<f64>().is_ok() => return found,
        NameSays::Perhaps => is_mixed && is_distinctive(value),
        NameSays::Nothing => false,
    };
    let is_long = value.len() > if is_mixed { MIN_PASSPHRASE_BYTES } else { MAX_SETTING_BYTES };
    if is_sure && value.len() >= GRAM_BYTES {
        found.extend(spellings(value, origin));
    } else if says > NameSays::Nothing || is_long {
        found.extend((!lead.is_empty()).then(|| Secret::after(lead, value, origin)));
        // A test may print `swordfish` without its variable's name, so the word itself is redacted.
        // With `PASSWORD=password` it isn't, or every "password" would be.
        if (says == NameSays::Secret || is_long) && NameSays::of(value) < NameSays::Secret {
            found.push(Secret::new(value, SecretOrigin::Plain));
        }
    }
    found
}

/// A switch, another variable's name or a path is no secret under any name.
fn is_setting(value: &str) -> bool {
    let is_switch = ["0", "1", "true", "false", "yes", "no", "on", "off", "null", "none"]
        .iter()
        .any(|switch| value.eq_ignore_ascii_case(switch));
    let is_reference = value.strip_prefix('$').is_some_and(|name| {
        name.trim_matches(['{', '}']).bytes().all(|c| c.is_ascii_uppercase() || c == b'_')
    });
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && (words::is_plain(value) || Path::new(value).exists());
    is_switch || is_reference || is_path
}

/// Whether a password is unlike any word that a project's files may hold by chance.
fn is_distinctive(value: &str) -> bool {
    let is_words = value.chars().all(|c| c.is_ascii_alphabetic() || "_-. ".contains(c));
    let is_long = value.len() >= MIN_PASSPHRASE_BYTES;
    value.len() >= GRAM_BYTES && (is_long || !is_words || !words::is_plain(value))
}

fn random_words(text: &str) -> impl Iterator<Item = &str> {
    let words = words::runs(text, shapes::is_in_token).map(|word| &text[word]);
    words.filter(move |word| words::is_random(word) && !markers::any_in(text))
}

/// The value as it is written, and as programs print it: unescaped, in JSON, in a URL and in base64.
fn spellings(value: &str, origin: SecretOrigin) -> impl Iterator<Item = Secret> {
    let mut all = vec![value.to_owned()];
    if !value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        let unescaped = value.replace("\\n", "\n").replace("\\\\", "\\").replace("\\\"", "\"");
        let lines = unescaped.lines().filter(|line| !line.starts_with("-----"));
        all.extend(lines.map(String::from));
        all.push(value.replace('\\', "\\\\").replace('"', "\\\""));
        all.push(percent_decode_str(value).decode_utf8_lossy().into_owned());
        all.push(utf8_percent_encode(value, NON_ALPHANUMERIC).to_string());
    }
    // Base64 takes three bytes at a time, so its text depends on where the value starts.
    for start in 0..3 {
        let bytes = &value.as_bytes()[start..];
        let encoded = STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3]);
        all.extend((encoded.len() >= MIN_FRAGMENT_BYTES).then_some(encoded));
    }
    all.into_iter().map(move |text| Secret::new(&text, origin))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How sure we are of the value on its own, without its name.
    fn origin_of(line: &str) -> Option<SecretOrigin> {
        let value = line.split_once('=').unwrap().1;
        let found = in_dotenv(line, SecretOrigin::Dotenv).into_iter();
        found.filter(|it| it.text == value).map(|it| it.origin).max()
    }

    #[test]
    fn a_value_is_a_secret_by_its_look_or_by_its_name() {
        for line in
            ["A=51Hq8ZkT2vB7", "DB_PW=hunter2", "PIN=482193", "SECRET=correct horse battery"]
        {
            assert_eq!(origin_of(line), Some(SecretOrigin::Dotenv), "{line}");
        }
        for line in ["DB_PASSWORD=swordfish", "STRIPE=sk_live_abc123"] {
            assert_eq!(origin_of(line), Some(SecretOrigin::Plain), "{line}");
        }
        let settings = "ENV=development TOKEN_TTL=3600000 API=https://example.com/v1 KEY=${OTHER} \
                        KEY_FILE=./certs/server.key REGION=us-east-1 PASSWORD=password";
        settings.split(' ').for_each(|line| assert_eq!(origin_of(line), None, "{line}"));
    }
}

//! Tells text that a person chose, such as `us-east-1`, from text that was randomly generated.

use std::ops::Range;

/// A number up to this long may be a size in bytes. A longer one may be a card or an account.
const MAX_NUMBER_DIGITS: usize = 10;
/// As in `sha256`.
const MAX_SUFFIX_DIGITS: usize = 3;
const MAX_WORD_LETTERS: usize = 15;
const MAX_CONSONANTS_IN_A_ROW: usize = 5;
/// Anything this short passes for a word, as `k8s` and `4o` do.
const MAX_ABBREVIATION_BYTES: usize = 3;
const MIN_RANDOM_BYTES: usize = 8;

/// Each longest run of bytes that `belongs`.
pub(crate) fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| belongs(*byte))?;
        end = start + bytes[start..].iter().take_while(|byte| belongs(**byte)).count();
        Some(start..end)
    })
}

/// The runs of letters and digits that are neither words nor numbers.
pub(crate) fn odd_parts(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |byte| byte.is_ascii_alphanumeric()).filter(|part| !is_word(&text[part.clone()]))
}

/// Whether it is all words and numbers, as `development` and `http://localhost:3000` are.
pub(crate) fn is_plain(text: &str) -> bool {
    odd_parts(text).next().is_none()
}

/// Whether it was surely generated. A name such as `x509cert` is neither plain nor random.
pub(crate) fn is_random(text: &str) -> bool {
    let (mut length, mut switches, mut has_digit) = (0, 0, false);
    for part in odd_parts(text).map(|part| &text.as_bytes()[part]) {
        let is_switch = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        };
        length += part.len();
        switches += part.windows(2).filter(is_switch).count();
        has_digit |= part.iter().any(u8::is_ascii_digit);
    }
    length >= MIN_RANDOM_BYTES && switches >= if has_digit { 3 } else { 6 }
}

/// Whether any word of it could be a key or a password. `HTTPServer`, `i18n` and `page0042` could not.
pub(crate) fn may_hold_secret(text: &str) -> bool {
    odd_parts(text).map(|part| &text[part]).any(|part| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_mixed =
            part.len() >= MIN_RANDOM_BYTES && stem.contains(|c: char| c.is_ascii_digit());
        part.len() > MAX_WORD_LETTERS || is_mixed || is_random(part)
    })
}

/// The words of a name, whether it is `API_KEY`, `api-key` or `apiKey`.
pub(crate) fn of_name(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let is_hump =
                |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
            let end = rest.as_bytes().windows(2).position(is_hump).map_or(rest.len(), |at| at + 1);
            let word;
            (word, rest) = rest.split_at(end);
            (!word.is_empty()).then_some(word)
        })
    })
}

fn is_word(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    if letters.is_empty() || part.len() <= MAX_ABBREVIATION_BYTES {
        return part.len() <= MAX_NUMBER_DIGITS;
    }
    let can_be_said = |word: &str| {
        let mut consonants = word.split(|c: char| "aeiouy".contains(c.to_ascii_lowercase()));
        let is_one_case = word.bytes().all(|byte| byte.is_ascii_uppercase())
            || word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        word.len() <= MAX_WORD_LETTERS
            && is_one_case
            && consonants.all(|run| run.len() <= MAX_CONSONANTS_IN_A_ROW)
    };
    part.len() - letters.len() <= MAX_SUFFIX_DIGITS
        && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        && of_name(letters).all(can_be_said)
        // `MyAppName` splits into words of which only one is short. Random letters split into many
        // short ones.
        && of_name(letters).filter(|word| word.len() <= 2).count() <= 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_told_from_generated_text() {
        let plain =
            "development us-east-1 gpt-4o-mini http://localhost:3000/api MyAppName 10485760";
        plain.split(' ').for_each(|text| assert!(is_plain(text), "{text}"));
        for text in ["x509cert", "oauth2Token", "toIdByUrl", "b64encode", "xkqjzhwpmvtr"] {
            assert!(!is_plain(text) && !is_random(text), "{text}");
        }
        let random = "sk_live_51Hq8ZkT2 0f1e2d3c4b5a 123e4567-e89b-12d3-a456-426614174000";
        random.split(' ').for_each(|text| assert!(is_random(text), "{text}"));
    }
}

//! Finds any of many secrets in a text, in a time that doesn't depend on their number.
//!
//! A pager or a test runner may cut a value anywhere, as in `'sk_live_51Hq...ZkT2'`. So we index short
//! pieces (grams) of each secret, and extend a match both ways from a gram that the text has too.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use crate::secret::{Secret, SecretOrigin};
use crate::words;

/// No shorter secret can be found.
pub(crate) const GRAM_BYTES: usize = 6;
/// The shortest piece of a random value that is redacted.
pub(crate) const MIN_FRAGMENT_BYTES: usize = 8;
/// The same for a passphrase, whose short pieces are ordinary words.
const MIN_PLAIN_FRAGMENT_BYTES: usize = 16;
/// Grams are indexed at this interval, so that every fragment of `MIN_FRAGMENT_BYTES` contains one.
const STRIDE: usize = MIN_FRAGMENT_BYTES - GRAM_BYTES + 1;
const FILTER_BITS: u32 = 20;

#[derive(Default)]
pub(crate) struct SecretIndex {
    secrets: Vec<Secret>,
    positions: HashMap<String, usize>,
    /// For each gram, its latest place in `places`.
    grams: HashMap<u64, u32>,
    places: Vec<GramPosition>,
    /// A bit for each gram's hash, which saves nearly every lookup in `grams`.
    filter: Vec<u64>,
}

/// Where a secret has a gram.
struct GramPosition {
    secret: u32,
    offset: u32,
    /// How long a match around it must be.
    min_length: u32,
    /// The previous place of the same gram.
    earlier: Option<u32>,
}

/// A secret, or a piece of one, in a text.
pub(crate) struct Match {
    /// The secret with its context, such as `DB_PASSWORD=`, if it has any.
    pub(crate) whole: Range<usize>,
    pub(crate) secret: Range<usize>,
    pub(crate) origin: SecretOrigin,
}

impl SecretIndex {
    pub(crate) fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub(crate) fn add(&mut self, secret: Secret) {
        if secret.text.len() < GRAM_BYTES {
            return;
        }
        let position = match self.positions.entry(secret.text.clone()) {
            Entry::Occupied(known) if self.secrets[*known.get()].origin >= secret.origin => return,
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.secrets.len()),
        };
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        let first_place = self.places.len() as u32;
        for (offset, min_length) in self.grams_of(&secret) {
            let gram = gram_at(&secret.text, offset);
            // A value that repeats itself, as an encoded image does, would be tried at each repeat.
            if self.grams.get(&gram).is_some_and(|place| *place >= first_place) {
                continue;
            }
            let earlier = self.grams.insert(gram, self.places.len() as u32);
            let [secret, offset, min_length] = [position, offset, min_length].map(|it| it as u32);
            self.places.push(GramPosition { secret, offset, min_length, earlier });
            self.filter[slot(gram) / 64] |= 1 << (slot(gram) % 64);
        }
        match self.secrets.get_mut(position) {
            Some(known) => *known = secret,
            None => self.secrets.push(secret),
        }
    }

    /// The offsets to index, each with the length that a match there needs.
    fn grams_of(&self, secret: &Secret) -> Vec<(usize, usize)> {
        let (text, length) = (&secret.text, secret.text.len());
        let last = length - GRAM_BYTES;
        let offsets = (0..last).step_by(STRIDE).chain([last]);
        if secret.is_words() {
            // Rows of a table often start alike, so take a gram that no other secret has.
            let is_free = |offset: &usize| !self.grams.contains_key(&gram_at(text, *offset));
            return vec![((0..last).find(is_free).unwrap_or(last), length)];
        }
        let odd: Vec<_> = words::odd_parts(text).collect();
        if odd.is_empty() {
            return offsets.map(|offset| (offset, MIN_PLAIN_FRAGMENT_BYTES.min(length))).collect();
        }
        // Source code may well have a key's plain prefix, such as `sk_live_`, so only grams that
        // are mostly random are indexed.
        let mut is_odd = vec![false; length];
        odd.into_iter().for_each(|part| is_odd[part].fill(true));
        let min_length = |offset: usize| {
            let count = is_odd[offset..offset + GRAM_BYTES].iter().filter(|odd| **odd).count();
            if count > GRAM_BYTES / 2 { Some(MIN_FRAGMENT_BYTES.min(length)) } else { None }
        };
        let grams: Vec<_> = offsets.filter_map(|at| Some((at, min_length(at)?))).collect();
        if grams.is_empty() { vec![(last, length)] } else { grams }
    }

    pub(crate) fn find(&self, text: &str) -> Vec<Match> {
        let mut found = Vec::new();
        if self.places.is_empty() {
            return found;
        }
        // For each secret, where its last match ended. The grams before that need no second look.
        let mut matched_to: HashMap<u32, usize> = HashMap::new();
        let mut gram = 0;
        for (end, byte) in text.bytes().enumerate() {
            gram = push(gram, byte);
            let bit = slot(gram);
            if self.filter[bit / 64] & (1 << (bit % 64)) == 0 || end + 1 < GRAM_BYTES {
                continue;
            }
            let mut next = self.grams.get(&gram).copied();
            while let Some(place) = next.map(|at| &self.places[at as usize]) {
                next = place.earlier;
                if matched_to.get(&place.secret).is_none_or(|to| end >= *to)
                    && let Some(matched) = self.extend(place, text, end + 1 - GRAM_BYTES)
                {
                    matched_to.insert(place.secret, matched.whole.end);
                    found.push(matched);
                }
            }
        }
        found
    }

    /// The match around a gram that `text` has at `at`, if it is long enough.
    fn extend(&self, place: &GramPosition, text: &str, at: usize) -> Option<Match> {
        let secret = &self.secrets[place.secret as usize];
        let (before, after) = text.as_bytes().split_at(at);
        let (head, tail) = secret.text.as_bytes().split_at(place.offset as usize);
        let back = before.iter().rev().zip(head.iter().rev()).take_while(|(a, b)| a == b).count();
        let on = after.iter().zip(tail).take_while(|(a, b)| a == b).count();
        let whole = text.ceil_char_boundary(at - back)..text.floor_char_boundary(at + on);
        let splits_a_word = |at: usize| {
            let around = text.as_bytes().get(at.wrapping_sub(1)..at + 1);
            around.is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
                && !text.as_bytes()[..at - 1].ends_with(b"\\")
        };
        let is_part_of_more =
            secret.is_words() && (splits_a_word(whole.start) || splits_a_word(whole.end));
        (whole.len() >= place.min_length as usize && !is_part_of_more).then(|| Match {
            secret: whole.start + secret.lead..whole.end,
            whole,
            origin: secret.origin,
        })
    }
}

fn push(gram: u64, byte: u8) -> u64 {
    (gram << 8 | u64::from(byte)) & ((1 << (8 * GRAM_BYTES)) - 1)
}

fn gram_at(text: &str, offset: usize) -> u64 {
    text.as_bytes()[offset..offset + GRAM_BYTES].iter().fold(0, |gram, byte| push(gram, *byte))
}

/// Fibonacci hashing.
fn slot(gram: u64) -> usize {
    (gram.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(secret: Secret, text: &str) -> Vec<&str> {
        let mut index = SecretIndex::default();
        index.add(secret);
        index.find(text).into_iter().map(|it| &text[it.secret]).collect()
    }

    #[test]
    fn every_long_enough_piece_of_a_random_value_is_found() {
        let value = "51Hq8ZkT2vB7mXw93LpR4cYd";
        for start in 0..=value.len() - MIN_FRAGMENT_BYTES {
            for end in start + MIN_FRAGMENT_BYTES..=value.len() {
                let text = format!("é{}…", &value[start..end]);
                assert_eq!(
                    found(Secret::new(value, SecretOrigin::Dotenv), &text),
                    [&value[start..end]]
                );
            }
        }
    }

    #[test]
    fn a_value_that_repeats_itself_is_found_whole_from_a_few_places() {
        let (mut index, value) = (SecretIndex::default(), "a1b2".repeat(10_000));
        index.add(Secret::new(&value, SecretOrigin::Dotenv));
        assert!(index.places.len() <= 4);
        assert!(index.find(&value).iter().any(|it| it.secret.start == 0));
        assert!(index.find(&value).iter().any(|it| it.secret.end == value.len()));
    }

    #[test]
    fn the_plain_parts_of_a_secret_are_not() {
        let key = Secret::new("sk-ant-api03-51Hq8ZkT2vB7", SecretOrigin::Dotenv);
        assert_eq!(found(key, "startswith('sk-ant-api03-')"), [""; 0]);
        let word = Secret::after("PW=", "postgres", SecretOrigin::Dotenv);
        assert_eq!(found(word, "postgres PW=postgresql PW=postgres"), ["postgres"]);
    }
}

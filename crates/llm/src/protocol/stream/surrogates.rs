//! A relay written in JavaScript cuts text by UTF-16 units, so a chunk can end inside an emoji.

use serde_json::Value;

/// The length of `\uXXXX`.
const ESCAPE: usize = 6;

/// Carries the first half of a surrogate pair over to the chunk that has the second.
#[derive(Default)]
pub(super) struct Surrogates(Option<Vec<u8>>);

impl Surrogates {
    pub(super) fn parse(&mut self, chunk: &mut Vec<u8>) -> serde_json::Result<Value> {
        let opens_with_second = |at: &[u8]| at[0] == b'"' && is_half(&at[1..], b"cdef");
        if self.is_waiting()
            && let Some(quote) = chunk.windows(1 + ESCAPE).position(opens_with_second)
        {
            chunk.splice(quote + 1..quote + 1, self.0.take().unwrap_or_default());
        }
        serde_json::from_slice(chunk).or_else(|error| {
            let ends_with_first = |at: &[u8]| is_half(at, b"89ab") && at[ESCAPE] == b'"';
            match chunk.windows(ESCAPE + 1).position(ends_with_first) {
                Some(start) if !error.is_eof() && !self.is_waiting() => {
                    self.0 = Some(chunk.drain(start..start + ESCAPE).collect());
                    serde_json::from_slice(chunk)
                }
                _ => Err(error),
            }
        })
    }

    /// Whether a first half still lacks its second.
    pub(super) fn is_waiting(&self) -> bool {
        self.0.is_some()
    }
}

fn is_half(escape: &[u8], second_digits: &[u8]) -> bool {
    escape[..3].eq_ignore_ascii_case(br"\ud")
        && second_digits.contains(&escape[3].to_ascii_lowercase())
}

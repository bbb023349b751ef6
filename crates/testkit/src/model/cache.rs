//! DeepSeek's prefix cache, as its guide describes it.
//!
//! A hit needs the whole of a stored prefix. One is stored at the end of each request's input and
//! output, and where two requests are seen to part. DeepSeek also stores some at intervals that it
//! doesn't publish; those are left out, and writes here take no time.

use std::collections::HashMap;
use std::sync::Arc;

/// Every recorded hit is a multiple of this.
const UNIT_TOKENS: u64 = 128;
const END_OF_TURN: &str = "<｜end▁of▁sentence｜>";

#[derive(Default)]
pub(super) struct Cache {
    by_model: HashMap<String, Vec<Entry>>,
}

struct Entry {
    prompt: Arc<str>,
    /// How the output began.
    reasoning: String,
    /// How much of the prompt an earlier one shared.
    shared: usize,
}

impl Cache {
    /// Returns how many of this prompt's tokens were cached, and stores it.
    pub(super) fn serve(&mut self, model: &str, prompt: Arc<str>, reasoning: &str) -> u64 {
        let entries = self.by_model.entry(model.to_owned()).or_default();
        let (mut hit, mut shared) = (0, 0);
        for entry in entries.iter() {
            let common = common_length(&entry.prompt, &prompt);
            shared = shared.max(common);
            hit = hit.max(entry.hit(&prompt, common));
        }
        let cached = tokens_in(&prompt[..hit]) / UNIT_TOKENS * UNIT_TOKENS;
        entries.push(Entry { prompt, reasoning: reasoning.to_owned(), shared });
        cached
    }
}

impl Entry {
    /// The longest prefix stored here that `prompt`, sharing `common` bytes, has in full.
    fn hit(&self, prompt: &str, common: usize) -> usize {
        if common < self.prompt.len() {
            return if common >= self.shared { self.shared } else { 0 };
        }
        let rest = &prompt[common..];
        let output = rest.find(END_OF_TURN).filter(|_| rest.starts_with(&self.reasoning));
        common + output.map_or(0, |length| length + END_OF_TURN.len())
    }
}

fn common_length(a: &str, b: &str) -> usize {
    // Whole blocks first, as tests are built without optimisation.
    const BLOCK: usize = 256;
    let blocks = a.as_bytes().chunks_exact(BLOCK).zip(b.as_bytes().chunks_exact(BLOCK));
    let start = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let bytes = a.as_bytes()[start..].iter().zip(&b.as_bytes()[start..]);
    a.floor_char_boundary(start + bytes.take_while(|(a, b)| a == b).count())
}

/// DeepSeek's rule of thumb: 0.3 token for an English character and 0.6 for a Chinese one.
pub(super) fn tokens_in(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (3 * ascii + 6 * (text.chars().count() - ascii)).div_ceil(10) as u64
}

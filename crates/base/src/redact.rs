//! Keeps API keys out of whatever is stored or shown.

use memchr::memmem;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

const MIN_SECRET_BYTES: usize = 8;
/// Beyond these a key made of words is taken for a passphrase.
const MAX_DUMMY_BYTES: usize = 20;
const MAX_WORD_LETTERS: usize = 11;

/// Replaces secrets with [`REDACTED`].
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// A redactor of those of these keys that are [secrets](Self::is_secret).
    pub fn new(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let keys = keys.into_iter().map(Into::into);
        let mut secrets: Vec<String> = keys.filter(|key: &String| Self::is_secret(key)).collect();
        secrets.sort_unstable();
        secrets.dedup();
        Self { secrets }
    }

    /// Whether a key is worth hiding. Local servers are given a dummy, such as `lm-studio`,
    /// `not-needed` or `token-abc123`. Those are ordinary words, which a project may well hold, so
    /// hiding one would protect nothing and garble its files. Providers' keys are long and random.
    pub fn is_secret(key: &str) -> bool {
        let is_word = |part: &str| {
            let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
            let after_first = letters.get(1..).unwrap_or_default();
            let is_one_case = letters.bytes().all(|c| c.is_ascii_uppercase())
                || letters.starts_with(|c: char| c.is_ascii_alphabetic())
                    && after_first.bytes().all(|c| c.is_ascii_lowercase());
            part.len() - letters.len() <= 3 && letters.len() <= MAX_WORD_LETTERS && is_one_case
        };
        // Providers start their keys with `sk-`, and so does the dummy in llama.cpp's manual.
        let claims_to_be_real = key.starts_with("sk-") && !key.starts_with("sk-no");
        let is_dummy = key.len() <= MAX_DUMMY_BYTES
            && !claims_to_be_real
            && key.split(['-', '_', '.', ' ']).all(is_word);
        key.len() >= MIN_SECRET_BYTES && !is_dummy
    }

    /// The values that are hidden.
    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    /// Whether these bytes hold a secret.
    pub fn finds(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
    }

    /// The text without its secrets.
    pub fn apply(&self, text: String) -> String {
        if !self.finds(text.as_bytes()) {
            return text;
        }
        let mut stream = RedactedStream { secrets: &self.secrets, held: text.into_bytes() };
        String::from_utf8_lossy(&stream.finish()).into_owned()
    }

    /// The same for bytes that arrive in chunks, where a secret may straddle two.
    pub fn stream(&self) -> RedactedStream<'_> {
        RedactedStream { secrets: &self.secrets, held: Vec::new() }
    }
}

/// See [`Redactor::stream`].
pub struct RedactedStream<'a> {
    secrets: &'a [String],
    /// The last bytes seen, which may be the start of a secret.
    held: Vec<u8>,
}

impl RedactedStream<'_> {
    /// Takes the next chunk and returns the bytes that are now known to be clean.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let longest = self.secrets.iter().map(String::len).max().unwrap_or(1);
        self.release(self.held.len().saturating_sub(longest - 1))
    }

    /// Returns the rest.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// Gives up the bytes before `end`, and any secret that starts among them.
    fn release(&mut self, end: usize) -> Vec<u8> {
        let mut found: Vec<_> = (self.secrets.iter())
            .flat_map(|secret| {
                memmem::find_iter(&self.held, secret).map(|start| (start, start + secret.len()))
            })
            .filter(|(start, _)| *start < end)
            .collect();
        found.sort_unstable();
        let mut clean = Vec::with_capacity(end);
        let mut done = 0;
        for (start, stop) in found {
            if start >= done {
                clean.extend_from_slice(&self.held[done..start]);
                clean.extend_from_slice(REDACTED.as_bytes());
            }
            done = done.max(stop);
        }
        let end = end.max(done);
        clean.extend_from_slice(&self.held[done..end]);
        self.held.drain(..end);
        clean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dummy_key_is_no_secret() {
        let dummies = "ollama EMPTY lm-studio LM_Studio not-needed placeholder token-abc123 sk-no-key-required";
        for dummy in dummies.split(' ') {
            assert!(!Redactor::is_secret(dummy), "{dummy}");
        }
        let secrets = "sk-saved-later 0f1e2d3c4b5a AIzaSyDqLm gsk_Zq7Xw2 12345678 correct-horse-battery-staple";
        for secret in secrets.split(' ') {
            assert!(Redactor::is_secret(secret), "{secret}");
        }
    }

    #[test]
    fn secrets_are_redacted_however_the_stream_is_cut() {
        let redactor = Redactor::new(["sk-12345678", "sk-12345678-long", "a"]);
        let text = b"a sk-12345678sk-12345678-long sk-1234 sk-12345678";
        for size in 1..=text.len() {
            let mut stream = redactor.stream();
            let mut clean: Vec<u8> =
                text.chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
            clean.extend(stream.finish());
            assert_eq!(clean, b"a [redacted][redacted] sk-1234 [redacted]", "chunks of {size}");
        }
    }
}

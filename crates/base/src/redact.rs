//! Keeps API keys out of whatever is stored or shown.

use memchr::memmem;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// A shorter key is a placeholder such as `ollama`, and hiding it would only garble ordinary text.
const MIN_SECRET_BYTES: usize = 8;

/// Replaces secrets with [`REDACTED`].
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// A redactor of these keys.
    pub fn new(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let keys = keys.into_iter().map(Into::into);
        Self { secrets: keys.filter(|key: &String| key.len() >= MIN_SECRET_BYTES).collect() }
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

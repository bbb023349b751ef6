//! Replaces secrets in a stream, also where one straddles two chunks.

use memchr::memmem;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// A shorter key is a placeholder such as `ollama`, and hiding it would only garble ordinary text.
pub const SHORTEST_SECRET: usize = 8;

/// The secrets that are long enough to look for.
pub(crate) fn searchable(secrets: &[String]) -> Vec<String> {
    secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET).cloned().collect()
}

pub(crate) struct Redactor<'a> {
    secrets: &'a [String],
    /// The last bytes seen, which may be the start of a secret.
    held: Vec<u8>,
}

impl<'a> Redactor<'a> {
    pub(crate) fn new(secrets: &'a [String]) -> Self {
        Self { secrets, held: Vec::new() }
    }

    /// Takes the next chunk and returns the bytes that are now known to be clean.
    pub(crate) fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let longest = self.secrets.iter().map(String::len).max().unwrap_or(1);
        self.release(self.held.len().saturating_sub(longest - 1))
    }

    /// Returns the rest.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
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
        let secrets = searchable(&["sk-12345678".into(), "sk-12345678-long".into(), "a".into()]);
        let text = b"a sk-12345678sk-12345678-long sk-1234 sk-12345678";
        for size in 1..=text.len() {
            let mut redactor = Redactor::new(&secrets);
            let mut clean: Vec<u8> =
                text.chunks(size).flat_map(|chunk| redactor.push(chunk)).collect();
            clean.extend(redactor.finish());
            assert_eq!(clean, b"a [redacted][redacted] sk-1234 [redacted]", "chunks of {size}");
        }
    }
}

//! The body of a successful response: server-sent events, or one JSON document.

mod surrogates;

use serde::de::IgnoredAny;
use serde_json::Value;

use self::surrogates::Surrogates;
use super::completion::{Completion, StreamReader};
use crate::error::Error;
use crate::net::{Endpoint, rejection};

/// Several times the longest reply that any model may write.
const MAX_REPLY_MEBIBYTES: usize = 8;

/// Words of a finish reason that blame the provider.
const FAULTS: [&str; 5] = ["insufficient_system_resource", "abort", "error", "cancel", "timeout"];

/// Turns bytes, split anywhere, into a [`Completion`].
pub(crate) struct Decoder {
    pub completion: Completion,
    /// A comment, a ping or a blank line has come, which is how providers hold a request open.
    pub has_kept_alive: bool,
    reader: Box<dyn StreamReader>,
    line: Vec<u8>,
    /// The data of an event that goes on in the next line.
    data: Vec<u8>,
    /// Whatever is not an event: a reply that isn't streamed, an error, or a web page.
    document: Vec<u8>,
    saw_events: bool,
    surrogates: Surrogates,
}

impl Decoder {
    pub(crate) fn new(reader: Box<dyn StreamReader>) -> Self {
        Self {
            completion: Completion::default(),
            has_kept_alive: false,
            reader,
            line: Vec::new(),
            data: Vec::new(),
            document: Vec::new(),
            saw_events: false,
            surrogates: Surrogates::default(),
        }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        let held = self.completion.size + self.line.len() + self.data.len() + self.document.len();
        if held > MAX_REPLY_MEBIBYTES << 20 {
            return Err(Error::Runaway { mebibytes: MAX_REPLY_MEBIBYTES });
        }
        Ok(())
    }

    /// The reply, once no more will come, and whether it is whole. `broke` is why the body didn't
    /// simply end.
    pub(crate) fn finish(
        mut self,
        endpoint: &Endpoint,
        broke: Option<Error>,
    ) -> (Completion, Result<(), Error>) {
        let outcome = self.judge(endpoint, broke);
        let is_cut =
            serde_json::from_slice::<IgnoredAny>(&self.document).is_err_and(|it| it.is_eof());
        let rest = if is_cut && !self.saw_events { &self.document } else { &self.data };
        self.completion.unparsed = String::from_utf8_lossy(rest).into_owned();
        (self.completion, outcome)
    }

    fn judge(&mut self, endpoint: &Endpoint, broke: Option<Error>) -> Result<(), Error> {
        // A stream that breaks off at `dat` is still a stream. That fragment must not be read as a
        // document.
        if ["data:", "event:", "id:"].iter().any(|field| field.as_bytes().starts_with(&self.line)) {
            self.line.clear();
        }
        let last_line = self.end_line();
        let is_foreign = self.absorb_document();
        self.reader.finish(&mut self.completion);
        let completion = &self.completion;
        // OpenRouter follows a reply that reached its cap with an error that says so.
        if let Some(report) = completion.failure.as_ref().filter(|_| !completion.is_cut_off()) {
            return Err(rejection::of_report(endpoint, report));
        }
        match completion.finish_reason.as_deref() {
            _ if matches!(broke, Some(Error::Stopped | Error::Runaway { .. })) => {
                broke.map_or(Ok(()), Err)
            }
            Some(reason) if FAULTS.iter().any(|word| reason.contains(word)) => {
                Err(Error::Unavailable {
                    status: None,
                    said: format!("finish_reason {}", rejection::quote(endpoint, reason)),
                    retry_after: None,
                })
            }
            Some(reason @ ("content_filter" | "sensitive" | "safety")) => {
                Err(Error::Moderated { said: format!("finish_reason {reason}") })
            }
            Some(_) if self.surrogates.is_waiting() && !completion.is_cut_off() => Err(damaged()),
            Some(_) => Ok(()),
            None if is_foreign && !self.saw_events => {
                Err(rejection::not_an_api(endpoint, 200, &String::from_utf8_lossy(&self.document)))
            }
            None => Err(broke.or(last_line.err()).unwrap_or_else(|| {
                Error::interrupted("the stream ended early, with no finish_reason")
            })),
        }
    }

    fn end_line(&mut self) -> Result<(), Error> {
        let whole = std::mem::take(&mut self.line);
        let line = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&whole).trim_ascii_end();
        let ignored = [":", "event:", "id:", "retry:"];
        self.has_kept_alive |= line.starts_with(b":") || line.is_empty() && !self.saw_events;
        if self.completion.is_over || ignored.iter().any(|field| line.starts_with(field.as_bytes()))
        {
            Ok(())
        } else if let Some(data) = line.strip_prefix(b"data:") {
            self.take_data(data.trim_ascii_start())
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // An older llama.cpp reports errors in a field of its own.
            self.take_data(&[b"{\"error\":", error, b"}"].concat())
        } else if line.is_empty() && !self.data.is_empty() {
            Err(damaged())
        } else {
            self.document.extend_from_slice(line);
            Ok(())
        }
    }

    fn take_data(&mut self, data: &[u8]) -> Result<(), Error> {
        self.saw_events = true;
        if self.data.is_empty() && !data.starts_with(b"{") {
            self.completion.is_over = data == b"[DONE]";
            return Ok(());
        }
        self.data.extend_from_slice(data);
        match self.surrogates.parse(&mut self.data) {
            Ok(event) if event["type"] == "ping" => self.has_kept_alive = true,
            Ok(event) => self.reader.event(&event, &mut self.completion),
            Err(error) if error.is_eof() => return Ok(()),
            // Skipping it could drop a piece from the middle of a file.
            Err(_) => return Err(damaged()),
        }
        self.data.clear();
        self.completion.is_over |= self.completion.failure.is_some();
        Ok(())
    }

    /// Takes in what wasn't events. Returns whether it is something that this API would never send.
    fn absorb_document(&mut self) -> bool {
        let document: Value = match serde_json::from_slice(&self.document) {
            Ok(document) => document,
            Err(error) => return !error.is_eof(),
        };
        // Gemini wraps a report of an error in a list.
        !self.reader.document(document.get(0).unwrap_or(&document), &mut self.completion)
    }
}

fn damaged() -> Error {
    Error::interrupted("a chunk of the stream is not JSON")
}

#[cfg(test)]
mod tests;

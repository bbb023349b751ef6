//! From a log's lines to events, with one line in memory at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::AddAssign;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::HostEvent;
use crate::claude::Claude;
use crate::codex::Codex;

/// A prompt with several pasted images fits. A longer line is skipped, and counted.
const MAX_LINE_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// How much could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Gaps {
    /// Logs that cannot be opened, or in which no line is of a format that we know.
    pub files: u64,
    /// Lines that are torn, too long or not what their kind should be.
    pub lines: u64,
    /// The size of those lines.
    pub bytes: u64,
}

impl AddAssign for Gaps {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.lines += other.lines;
        self.bytes += other.bytes;
    }
}

/// The lines of a file that may hold a JSON object.
pub(crate) struct LogLines {
    file: BufReader<Take<File>>,
    line: Vec<u8>,
    gaps: Gaps,
}

impl LogLines {
    /// Starts at the first whole line in the last `tail` bytes.
    pub(crate) fn open(path: &Path, tail: u64) -> io::Result<Self> {
        // Opening a named pipe would wait for ever.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?.take(u64::MAX));
        if metadata.len() > tail {
            file.get_mut().get_mut().seek(SeekFrom::Start(metadata.len() - tail - 1))?;
            file.skip_until(b'\n')?;
        }
        Ok(Self { file, line: Vec::new(), gaps: Gaps::default() })
    }

    pub(crate) fn next(&mut self) -> Option<&[u8]> {
        loop {
            let length = self.fill().ok().filter(|length| *length > 0)?;
            match trimmed(&self.line) {
                [b'{', .., b'}'] if length <= MAX_LINE_BYTES => return Some(trimmed(&self.line)),
                [] if length <= MAX_LINE_BYTES => {}
                _ => self.gaps += Gaps { files: 0, lines: 1, bytes: length as u64 },
            }
        }
    }

    /// Reads a line and returns its length. This is `read_until` with a limit, and with the faster
    /// search of the `memchr` crate.
    fn fill(&mut self) -> io::Result<usize> {
        self.line.clear();
        let mut length = 0;
        loop {
            let buffer = self.file.fill_buf()?;
            let end = memchr::memchr(b'\n', buffer).map(|at| at + 1);
            let used = end.unwrap_or(buffer.len());
            length += used;
            if length <= MAX_LINE_BYTES {
                self.line.extend_from_slice(&buffer[..used]);
            }
            self.file.consume(used);
            if end.is_some() || used == 0 {
                return Ok(length);
            }
        }
    }
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

enum LogFormat {
    Claude(Claude),
    Codex(Codex),
}

impl LogFormat {
    fn of(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Shape {
            #[serde(rename = "type")]
            _kind: String,
            payload: Option<IgnoredAny>,
            #[serde(rename = "sessionId")]
            session: Option<IgnoredAny>,
            message: Option<IgnoredAny>,
        }
        let Shape { payload, session, message, .. } = serde_json::from_slice(line).ok()?;
        match payload {
            Some(_) => Some(Self::Codex(Codex::default())),
            None => session.or(message).map(|_| Self::Claude(Claude::default())),
        }
    }
}

/// The events of one log, in the order of its lines.
pub struct LogReader {
    lines: LogLines,
    format: Option<LogFormat>,
    ready: VecDeque<HostEvent>,
    has_lines: bool,
}

impl LogReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::tail(path, u64::MAX)
    }

    /// Reads only the first `bytes` of the log.
    pub(crate) fn head(path: &Path, bytes: u64) -> io::Result<Self> {
        let mut reader = Self::open(path)?;
        reader.lines.file.get_mut().set_limit(bytes);
        Ok(reader)
    }

    /// Reads only the last `bytes` of the log.
    pub(crate) fn tail(path: &Path, bytes: u64) -> io::Result<Self> {
        let lines = LogLines::open(path, bytes)?;
        Ok(Self { lines, format: None, ready: VecDeque::new(), has_lines: false })
    }

    /// What could not be read so far.
    pub fn gaps(&self) -> Gaps {
        let is_unknown = self.format.is_none() && (self.has_lines || self.lines.gaps.lines > 0);
        if is_unknown { Gaps { files: 1, ..Gaps::default() } } else { self.lines.gaps }
    }
}

impl Iterator for LogReader {
    type Item = HostEvent;

    fn next(&mut self) -> Option<HostEvent> {
        while self.ready.is_empty() {
            let line = self.lines.next()?;
            self.has_lines = true;
            if self.format.is_none() {
                self.format = LogFormat::of(line);
            }
            let read = match &mut self.format {
                Some(LogFormat::Claude(claude)) => claude.read(line, &mut self.ready),
                Some(LogFormat::Codex(codex)) => codex.read(line, &mut self.ready),
                None => Ok(()),
            };
            if read.is_err() {
                let bytes = line.len() as u64;
                self.lines.gaps += Gaps { files: 0, lines: 1, bytes };
            }
        }
        self.ready.pop_front()
    }
}

/// Whether the host's message with this call of ours is near the end of a log. Claude Code names
/// the call in a row of another kind first, before it has written the words that led to it.
pub fn has_delegation(path: &Path, call: &str) -> bool {
    let is_call = |event| matches!(event, HostEvent::Delegated(id) if id == call);
    LogReader::tail(path, 1 << 20).is_ok_and(|mut events| events.any(is_call))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_is_logged_only_once_its_message_is() {
        let name = "mcp__reasonix__reasonix_start_task";
        let started =
            json!({"type": "call-started", "sessionId": "s", "toolUseId": "toolu_1", "name": name});
        let call = json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": {}});
        let message = json!({"type": "assistant", "message": {"id": "m", "content": [call]}});
        let log = tempfile::NamedTempFile::new().unwrap();

        std::fs::write(&log, format!("{started}\n")).unwrap();
        assert!(!has_delegation(log.path(), "toolu_1"));

        std::fs::write(&log, format!("{started}\n{message}\n")).unwrap();
        assert!(has_delegation(log.path(), "toolu_1"));
        assert!(!has_delegation(log.path(), "toolu_2"));
    }
}

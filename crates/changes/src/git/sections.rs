//! Splits the output of `git diff-index -p` into files, in bounded memory.

use std::io::{self, BufRead, Read};

use crate::path::RelPath;

const START: &[u8] = b"diff --git ";
/// Room for a header line with the longest paths.
const MAX_HEADER: usize = 64 << 10;

/// One file's part of a patch.
#[derive(Default)]
pub(super) struct Section {
    pub(super) path: RelPath,
    pub(super) renamed_from: Option<RelPath>,
    /// The header lines, without the `index` line.
    pub(super) header: Vec<u8>,
    /// The lines from `---` on.
    pub(super) body: Vec<u8>,
    /// The ids of the old and the new blob; `None` where there is no file.
    pub(super) blobs: [Option<String>; 2],
    /// Git reported the file as binary.
    pub(super) binary: bool,
    /// The body is over the limit, and was not read to its end.
    pub(super) cut: bool,
}

pub(super) struct Sections<R> {
    input: R,
    /// The line that has been read but not used; empty at the end.
    line: Vec<u8>,
}

impl<R: BufRead> Sections<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, line: Vec::new() }
    }

    /// The next file, with at most about `max_bytes` of body.
    pub(super) fn next(&mut self, max_bytes: usize) -> io::Result<Option<Section>> {
        while !self.line.starts_with(START) {
            if !self.advance(MAX_HEADER)? {
                return Ok(None);
            }
        }
        let mut section = Section {
            path: path_in_first_line(&self.line),
            header: self.line.clone(),
            ..Section::default()
        };
        while self.advance(max_bytes.saturating_add(MAX_HEADER))? && !self.line.starts_with(START) {
            let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
            if line.starts_with(b"* Unmerged path ") {
                break;
            } else if !section.body.is_empty() || line.starts_with(b"--- ") {
                section.body.extend(&self.line);
                section.cut = section.body.len() > max_bytes;
                if section.cut {
                    break;
                }
            } else if let Some(ids) = line.strip_prefix(b"index ") {
                let ids = String::from_utf8_lossy(ids);
                let mut ids = ids.split([' ', '.']).filter(|id| !id.is_empty());
                section.blobs = [ids.next(), ids.next()]
                    .map(|id| id.filter(|id| id.contains(|c| c != '0')).map(String::from));
            } else if line.starts_with(b"Binary files ") {
                section.binary = true;
            } else {
                if let Some(path) = line.strip_prefix(b"rename to ") {
                    section.path = RelPath::new(unquote(path));
                } else if let Some(path) = line.strip_prefix(b"rename from ") {
                    section.renamed_from = Some(RelPath::new(unquote(path)));
                }
                section.header.extend(&self.line);
            }
        }
        Ok(Some(section))
    }

    /// Reads a line, of which only `max_bytes` are kept.
    fn advance(&mut self, max_bytes: usize) -> io::Result<bool> {
        self.line.clear();
        (&mut self.input).take(max_bytes as u64).read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        Ok(!self.line.is_empty())
    }
}

/// Parses `diff --git a/PATH b/PATH`, where both paths have the same length. For a rename they
/// differ, and later header lines correct the result.
fn path_in_first_line(line: &[u8]) -> RelPath {
    let names = line[START.len()..].strip_suffix(b"\n").unwrap_or_default();
    RelPath::new(unquote(&names[..names.len() / 2]).get(2..).unwrap_or_default())
}

/// Undoes git's C-style quoting.
fn unquote(name: &[u8]) -> Vec<u8> {
    let Some(inner) = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")) else {
        return name.to_vec();
    };
    let mut bytes = inner.iter().copied();
    let mut plain = Vec::new();
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(first - b'0', |value, digit| value << 3 | (digit & 7))
            }
            Some(letter) => b"abtnvfr"
                .iter()
                .position(|&known| known == letter)
                .map_or(letter, |at| 7 + at as u8),
        });
    }
    plain
}

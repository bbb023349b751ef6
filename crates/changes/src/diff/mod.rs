//! Line diffs, and one file's change as a unified diff.

pub(crate) mod merge;
pub(crate) mod text;

use std::collections::HashMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

use encoding_rs::UTF_8;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::path::RelPath;

/// Larger files are not compared line by line.
pub(crate) const MAX_BYTES: u64 = 32 << 20;
/// How many unchanged lines a diff usually shows on each side of a change.
pub const CONTEXT_LINES: usize = 3;

/// A time budget for a batch of diffs. Once it is spent, diffs are still correct but may not be
/// minimal.
pub(crate) struct Effort(Instant);

impl Effort {
    pub(crate) fn new() -> Self {
        Self(Instant::now() + Duration::from_secs(2))
    }

    fn deadline(&self) -> Instant {
        self.0.max(Instant::now() + Duration::from_millis(50))
    }
}

pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

pub(crate) fn compare<'a>(old: &[&'a [u8]], new: &[&'a [u8]], effort: &Effort) -> Vec<DiffOp> {
    let mut numbers = HashMap::new();
    let mut number = |line: &&'a [u8]| {
        let next = numbers.len();
        *numbers.entry(*line).or_insert(next)
    };
    let old: Vec<usize> = old.iter().map(&mut number).collect();
    let new: Vec<usize> = new.iter().map(&mut number).collect();
    similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(effort.deadline()))
}

/// One version of a file.
pub(crate) struct Side {
    /// Permission bits, or `None` for a symlink.
    pub(crate) mode: Option<u32>,
    pub(crate) bytes: Vec<u8>,
}

impl Side {
    /// Git knows only two modes of file.
    fn git_mode(&self) -> &'static str {
        self.mode.map_or("120000", |mode| if mode & 0o100 == 0 { "100644" } else { "100755" })
    }
}

/// One file's change.
#[derive(Default)]
pub(crate) struct UnifiedDiff {
    pub(crate) text: String,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) binary: bool,
    context_lines: usize,
}

impl UnifiedDiff {
    pub(crate) fn new(
        path: &RelPath,
        old: Option<&Side>,
        new: Option<&Side>,
        context_lines: usize,
        effort: &Effort,
    ) -> Self {
        let mut patch = Self { context_lines, ..Self::default() };
        if old.zip(new).is_some_and(|(old, new)| old.mode.is_some() != new.mode.is_some()) {
            patch.section(path, old, None, effort);
            patch.section(path, None, new, effort);
        } else {
            patch.section(path, old, new, effort);
        }
        patch
    }

    /// The placeholder diff for a file larger than [`MAX_BYTES`].
    pub(crate) fn too_large(path: &RelPath) -> Self {
        Self {
            text: format!("File {path} changed, and is too large to compare\n"),
            binary: true,
            ..Self::default()
        }
    }

    fn section(&mut self, path: &RelPath, old: Option<&Side>, new: Option<&Side>, effort: &Effort) {
        let (a, b) = (RelPath::new("a").join(path.bytes()), RelPath::new("b").join(path.bytes()));
        let label = |side: Option<&Side>, name: &RelPath| {
            side.map_or("/dev/null".to_owned(), |_| name.to_string())
        };
        let (from, to) = (label(old, &a), label(new, &b));
        let [old_bytes, new_bytes] =
            [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
        let texts = text::decode(old_bytes).zip(text::decode(new_bytes));

        // A note goes first, where `git apply` skips it.
        let mut modes = String::new();
        match (old, new) {
            (None, Some(new)) => modes = format!("new file mode {}\n", new.git_mode()),
            (Some(old), None) => modes = format!("deleted file mode {}\n", old.git_mode()),
            (Some(old), Some(new)) if old.git_mode() != new.git_mode() => {
                modes = format!("old mode {}\nnew mode {}\n", old.git_mode(), new.git_mode());
            }
            (Some(Side { mode: Some(old), .. }), Some(Side { mode: Some(new), .. }))
                if old != new =>
            {
                let _ = writeln!(self.text, "Mode of {path} changed from {old:04o} to {new:04o}");
            }
            _ => {}
        }
        if let Some(((old_text, old_encoding), (new_text, new_encoding))) = &texts
            && old_bytes != new_bytes
        {
            let (was, is) = (old_encoding.name(), new_encoding.name());
            if old_text == new_text {
                let _ = writeln!(self.text, "Encoding of {path} changed from {was} to {is}");
            } else if *old_encoding != UTF_8 || *new_encoding != UTF_8 {
                let _ = writeln!(
                    self.text,
                    "Text of {path} is decoded from {}",
                    if *new_encoding == UTF_8 { was } else { is }
                );
            }
        }
        let is_link = old.or(new).is_some_and(|side| side.mode.is_none());
        if modes.is_empty() && old_bytes == new_bytes {
            return;
        }
        if modes.is_empty() && texts.as_ref().is_some_and(|(old, new)| old.0 == new.0) {
            return;
        }
        let _ = write!(self.text, "diff --git {a} {b}\n{modes}");
        if is_link && modes.is_empty() {
            self.text.push_str("index 0000000..0000000 120000\n");
        }
        match texts {
            _ if old_bytes == new_bytes => {}
            None => {
                self.binary = true;
                let _ = writeln!(self.text, "Binary files {from} and {to} differ");
            }
            Some(((old, _), (new, _))) => {
                // The tab tells `patch` where a name with spaces ends.
                let end = |label: &str| if label.contains(' ') { "\t" } else { "" };
                let _ = write!(self.text, "--- {from}{}\n+++ {to}{}\n", end(&from), end(&to));
                self.hunks(&lines(old.as_bytes()), &lines(new.as_bytes()), effort);
            }
        }
    }

    fn hunks<'a>(&mut self, old: &[&'a [u8]], new: &[&'a [u8]], effort: &Effort) {
        for group in similar::group_diff_ops(compare(old, new, effort), self.context_lines) {
            let _ = writeln!(self.text, "{}", similar::udiff::UnifiedHunkHeader::new(&group));
            for (tag, old_range, new_range) in group.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    self.push_lines(' ', &old[old_range]);
                } else {
                    self.removed += old_range.len();
                    self.added += new_range.len();
                    self.push_lines('-', &old[old_range]);
                    self.push_lines('+', &new[new_range]);
                }
            }
        }
    }

    fn push_lines(&mut self, sign: char, lines: &[&[u8]]) {
        for line in lines {
            self.text.push(sign);
            self.text.push_str(&String::from_utf8_lossy(line));
            if !line.ends_with(b"\n") {
                self.text.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

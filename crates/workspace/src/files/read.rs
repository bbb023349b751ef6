//! Reads a text file of any size line by line, in bounded memory.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::confine::place::Link;
use crate::text::charset::Charset;
use crate::text::detect;
use crate::text::lines::Endings;
use crate::text::notebook::{Notebook, is_notebook};
use crate::{Error, MAX_EDIT_BYTES, Result, Workspace};

const CHUNK_BYTES: usize = 64 << 10;
/// A notebook is parsed in memory. A larger one is read as the JSON that it is.
const MAX_NOTEBOOK_BYTES: u64 = 256 << 20;

/// A text file that is open for reading.
#[derive(Debug)]
pub struct TextFile {
    /// As [`Workspace::name`] gives it.
    pub path: String,
    /// The size in bytes of what a scan reads.
    pub size: u64,
    file: File,
    charset: Charset,
    /// For a notebook, the text that is shown in place of its JSON, and the file's fingerprint.
    cells: Option<(String, String)>,
}

/// One line of a [`TextFile`].
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    /// The part within the requested columns, without the line's ending.
    pub text: &'a str,
    /// The length of the whole line, in bytes of UTF-8.
    pub length: usize,
}

/// What a scan learned.
#[derive(Clone, Debug)]
pub struct Scanned {
    /// How many lines there are. Unknown if the scan of a file too large to edit was stopped.
    pub lines: Option<usize>,
    /// A stable hash of the bytes, unless the file is too large to edit.
    pub fingerprint: Option<String>,
}

pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    hex(Sha256::new_with_prefix(bytes))
}

fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

/// Opening a pipe would block, so this comes first.
pub(crate) fn check_regular(name: &str, metadata: &Metadata) -> Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(Error::IsDirectory(name.to_owned())),
        _ => Err(Error::Special(name.to_owned())),
    }
}

impl Workspace {
    /// Opens a regular file that holds text, in any encoding that can be detected.
    pub fn open_text(&self, path: impl AsRef<Path>) -> Result<TextFile> {
        let place = self.locate(path.as_ref(), Link::Follow)?;
        let failed = Error::io("read", &place.shown);
        let metadata = place.real.metadata().map_err(failed)?;
        check_regular(&place.shown, &metadata)?;
        let mut file = File::open(&place.real).map_err(failed)?;
        let charset =
            sniff(&mut file).map_err(failed)?.ok_or_else(|| Error::Binary(place.shown.clone()))?;
        let cells = notebook_cells(&place.real, &mut file).map_err(failed)?;
        let size = cells.as_ref().map_or(metadata.len(), |(text, _)| text.len() as u64);
        Ok(TextFile { path: place.shown, size, file, charset, cells })
    }

    /// The hash that reads and writes give for this file's bytes, unless it is too large to edit.
    pub fn fingerprint(&self, path: &str) -> Option<String> {
        let real = self.locate(Path::new(path), Link::Follow).ok()?.real;
        real.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_EDIT_BYTES)?;
        std::fs::read(real).ok().map(|bytes| fingerprint(&bytes))
    }
}

/// If the file is a notebook, its cells and its fingerprint. Leaves the file at its start.
pub(crate) fn notebook_cells(path: &Path, file: &mut File) -> io::Result<Option<(String, String)>> {
    if !is_notebook(path) || file.metadata()?.len() > MAX_NOTEBOOK_BYTES {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    file.rewind()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(Notebook::parse(&text).map(|notebook| (notebook.render(), fingerprint(&bytes))))
}

/// Detects the charset, and leaves the file at its start.
pub(crate) fn sniff(file: &mut File) -> io::Result<Option<Charset>> {
    file.rewind()?;
    let charset = detect::sniff(Read::take(&*file, MAX_EDIT_BYTES))?;
    file.rewind()?;
    Ok(charset)
}

impl TextFile {
    /// The encoding's name, unless it is plain UTF-8.
    pub fn encoding(&self) -> Option<String> {
        self.charset.label()
    }

    /// Whether a scan gives a notebook's cells, and not the file's own lines.
    pub fn is_notebook(&self) -> bool {
        self.cells.is_some()
    }

    /// Gives `visit` these byte columns of each line, until it breaks.
    pub fn scan(
        &self,
        columns: Range<usize>,
        visit: impl FnMut(Line) -> ControlFlow<()>,
    ) -> Result<Scanned> {
        let mut lines = Splitter {
            columns,
            visit,
            text: String::new(),
            length: 0,
            count: 0,
            cr: false,
            stopped: false,
        };
        if let Some((cells, fingerprint)) = &self.cells {
            lines.feed(cells, '\n');
            return Ok(Scanned {
                lines: Some(lines.count),
                fingerprint: Some(fingerprint.clone()),
            });
        }
        let failed = Error::io("read", &self.path);
        (&self.file).rewind().map_err(failed)?;
        // A log may grow as fast as it is read.
        let mut file = Read::take(&self.file, self.size);
        let mut hasher = (self.size <= MAX_EDIT_BYTES).then(Sha256::new);
        let mut decoder = self.charset.encoding.new_decoder_with_bom_removal();
        let (mut bytes, mut text, mut ending) =
            (Vec::with_capacity(CHUNK_BYTES), String::new(), None);
        loop {
            bytes.clear();
            let last =
                file.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?
                    < CHUNK_BYTES;
            match &mut hasher {
                Some(hasher) => hasher.update(&bytes),
                None if lines.stopped => return Ok(Scanned { lines: None, fingerprint: None }),
                None => {}
            }
            text.clear();
            text.reserve(bytes.len() * 3 + 16);
            let _ = decoder.decode_to_string(&bytes, &mut text, last);
            let ending = ending.get_or_insert_with(|| {
                let head = if last { &text } else { text.trim_end_matches('\r') };
                if Endings::of(head.as_bytes()) == Endings::Cr { '\r' } else { '\n' }
            });
            lines.feed(&text, *ending);
            if last {
                break;
            }
        }
        if lines.length > 0 {
            lines.end_line();
        }
        Ok(Scanned { lines: Some(lines.count), fingerprint: hasher.map(hex) })
    }
}

struct Splitter<F> {
    columns: Range<usize>,
    visit: F,
    text: String,
    length: usize,
    count: usize,
    /// The line so far ends in a carriage return.
    cr: bool,
    stopped: bool,
}

impl<F: FnMut(Line) -> ControlFlow<()>> Splitter<F> {
    fn feed(&mut self, chunk: &str, ending: char) {
        for (index, part) in chunk.split(ending).enumerate() {
            if index > 0 {
                self.end_line();
            }
            if !part.is_empty() {
                let bound =
                    |column: usize| part.floor_char_boundary(column.saturating_sub(self.length));
                self.text.push_str(&part[bound(self.columns.start)..bound(self.columns.end)]);
                self.length += part.len();
                self.cr = part.ends_with('\r');
            }
        }
    }

    fn end_line(&mut self) {
        self.count += 1;
        if !self.stopped {
            let text = match self.text.strip_suffix('\r') {
                Some(text) if self.cr => text,
                _ => &self.text,
            };
            let line =
                Line { number: self.count, text, length: self.length - usize::from(self.cr) };
            self.stopped = (self.visit)(line).is_break();
        }
        self.text.clear();
        (self.length, self.cr) = (0, false);
    }
}

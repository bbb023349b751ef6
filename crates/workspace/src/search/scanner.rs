//! Runs a regex over one file, whatever its size, encoding and line endings.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink};

use crate::files::read;
use crate::search::prefilter::Prefilter;
use crate::text::charset::Charset;
use crate::text::detect::detect;
use crate::text::lines::Endings;

/// Larger files are streamed.
const MAX_IN_MEMORY_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 64 << 20;

/// One thread's state for searching files, which are transcoded to UTF-8.
pub(crate) struct Scanner {
    matcher: RegexMatcher,
    prefilter: Option<Prefilter>,
    builder: SearcherBuilder,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl Scanner {
    /// Without a `context`, lines are only counted.
    pub(crate) fn new(matcher: &RegexMatcher, context: Option<usize>) -> Self {
        let mut builder = SearcherBuilder::new();
        let around = context.unwrap_or(0);
        builder
            .line_number(context.is_some())
            .before_context(around)
            .after_context(around)
            .heap_limit(Some(MAX_LINE_BYTES));
        Self {
            matcher: matcher.clone(),
            prefilter: None,
            searcher: builder.build(),
            builder,
            buffer: Vec::with_capacity(64 << 10),
        }
    }

    /// Skips the files that `prefilter` rules out.
    pub(crate) fn with_prefilter(self, prefilter: Option<Prefilter>) -> Self {
        Self { prefilter, ..self }
    }

    pub(crate) fn scan(
        &mut self,
        path: &Path,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        let mut file = File::open(path)?;
        if let Some((cells, _)) = read::notebook_cells(path, &mut file)? {
            return self.searcher.search_slice(&self.matcher, cells.as_bytes(), sink);
        }
        self.buffer.clear();
        file.by_ref().take(MAX_IN_MEMORY_BYTES as u64).read_to_end(&mut self.buffer)?;
        if self.buffer.len() == MAX_IN_MEMORY_BYTES {
            return self.stream(file, sink);
        }
        let text = match detect(&self.buffer) {
            None => return Ok(()),
            Some(charset) if charset == Charset::PLAIN => None,
            Some(charset) => Some(charset.encoding.decode_with_bom_removal(&self.buffer).0),
        };
        let text = text.as_ref().map_or(self.buffer.as_slice(), |text| text.as_bytes());
        if self.prefilter.as_mut().is_some_and(|prefilter| prefilter.rules_out(text)) {
            return Ok(());
        }
        if Endings::of(text) == Endings::Cr {
            let text: Vec<_> =
                text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
            return self.searcher.search_slice(&self.matcher, &text, sink);
        }
        self.searcher.search_slice(&self.matcher, text, sink)
    }

    fn stream(&mut self, mut file: File, sink: impl Sink<Error = io::Error>) -> io::Result<()> {
        match read::sniff(&mut file)? {
            None => Ok(()),
            Some(charset) if charset == Charset::PLAIN => {
                self.searcher.search_reader(&self.matcher, file, sink)
            }
            Some(charset) => {
                let encoding = grep_searcher::Encoding::new(charset.encoding.name())
                    .map_err(io::Error::other)?;
                self.builder.clone().encoding(Some(encoding)).build().search_reader(
                    &self.matcher,
                    file,
                    sink,
                )
            }
        }
    }
}

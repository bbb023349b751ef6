//! Searches file contents. A parallel pass counts the matches in each file; a second one collects the lines of
//! the first few files. That keeps the order stable and the memory bounded, however much matches.

mod prefilter;
mod scanner;
pub(crate) mod walk;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;

use crate::confine::place::Link;
use crate::search::prefilter::Prefilter;
use crate::search::scanner::Scanner;
use crate::search::walk::{FirstPaths, PathFilter};
use crate::{Error, Result, Workspace};

const MAX_LINE_BYTES: usize = 300;

/// A search for a regular expression, line by line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub pattern: String,
    /// A directory or a file.
    pub path: String,
    /// Only files that match this glob.
    pub glob: Option<String>,
    pub case_sensitive: bool,
    /// Lines to show around each match.
    pub context: usize,
    /// Matching lines to skip.
    pub skip: usize,
    /// Matching lines to return.
    pub limit: usize,
}

/// The result of a [`Query`].
#[derive(Clone, Debug, Default)]
pub struct Hits {
    /// The files of the requested matches, in path order.
    pub files: Vec<FileHits>,
    /// Matching lines in all files.
    pub total_lines: usize,
    /// Files with a match.
    pub total_files: usize,
    /// Files that were searched.
    pub searched: usize,
    /// Files that could not be read to the end.
    pub unreadable: usize,
    /// Why the pattern is not a valid regular expression, if it was searched for as plain text
    /// instead.
    pub literal_because: Option<String>,
}

/// The matches in one file, with their context.
#[derive(Clone, Debug)]
pub struct FileHits {
    pub path: String,
    pub lines: Vec<Hit>,
}

/// One line of a result. A long one is cut to the part around its match.
#[derive(Clone, Debug)]
pub struct Hit {
    pub number: u64,
    pub text: String,
    /// False for context.
    pub matched: bool,
}

impl Workspace {
    /// Searches a file, or the text files below a directory that git would not ignore.
    pub fn search(&self, query: &Query) -> Result<Hits> {
        let (matcher, literal_because) = compile(query)?;
        let is_prefiltered = !query.case_sensitive && literal_because.is_none();
        let prefilter = if is_prefiltered { Prefilter::of(&query.pattern) } else { None };
        let filter = query.glob.as_deref().map(PathFilter::new).transpose()?;
        let start = self.locate(Path::new(&query.path), Link::Follow)?;
        let counts = FirstPaths::new(query.skip.saturating_add(query.limit));
        let [total_lines, searched, unreadable]: [AtomicUsize; 3] = Default::default();
        let count = |scanner: &mut Scanner, real: &Path, relative: &Path| {
            let mut counter = Counter(0);
            searched.fetch_add(1, Ordering::Relaxed);
            if scanner.scan(real, &mut counter).is_err() {
                unreadable.fetch_add(1, Ordering::Relaxed);
            }
            if counter.0 > 0 {
                total_lines.fetch_add(counter.0, Ordering::Relaxed);
                counts.add(relative, counter.0);
            }
        };
        if start.real.is_dir() {
            self.walk(&start, || {
                let mut scanner = Scanner::new(&matcher, None).with_prefilter(prefilter.clone());
                let (filter, count) = (&filter, &count);
                move |entry: &DirEntry, relative: &Path| {
                    let from_cwd = || entry.path().strip_prefix(&self.cwd.real).unwrap_or(relative);
                    if entry.file_type().is_some_and(|kind| kind.is_file())
                        && filter
                            .as_ref()
                            .is_none_or(|filter| filter.passes(&[relative, from_cwd()]))
                    {
                        count(&mut scanner, entry.path(), relative);
                    }
                }
            });
        } else {
            self.open_text(&query.path)?;
            count(&mut Scanner::new(&matcher, None), &start.real, Path::new(""));
        }

        let (counts, total_files) = counts.finish();
        let mut scanner = Scanner::new(&matcher, Some(query.context));
        let (mut files, mut skip, mut wanted) = (Vec::new(), query.skip, query.limit);
        for (relative, count) in counts {
            if count > skip && wanted > 0 {
                let place = self.below(&start, &relative);
                let take = wanted.min(count - skip);
                let mut collector = HitCollector {
                    matcher: &matcher,
                    context: query.context,
                    skip,
                    take,
                    lines: Vec::new(),
                };
                // A failure was counted in the first pass.
                let _ = scanner.scan(&place.real, &mut collector);
                files.push(FileHits { path: place.shown, lines: collector.lines });
                wanted -= take;
            }
            skip = skip.saturating_sub(count);
        }
        let [total_lines, searched, unreadable] =
            [total_lines, searched, unreadable].map(AtomicUsize::into_inner);
        Ok(Hits { files, total_lines, total_files, searched, unreadable, literal_because })
    }
}

fn compile(query: &Query) -> Result<(RegexMatcher, Option<String>)> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_insensitive(!query.case_sensitive)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'));
    let error = match builder.build(&query.pattern) {
        Ok(matcher) => return Ok((matcher, None)),
        Err(error) => error,
    };
    if matches!(error.kind(), grep_regex::ErrorKind::NotAllowed(_)) {
        return Err(Error::pattern(
            &query.pattern,
            "a match can't span lines; search for one line, with context",
        ));
    }
    let reason = error
        .to_string()
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ")
        .to_owned();
    let literal = builder
        .fixed_strings(true)
        .build(&query.pattern)
        .map_err(|_| Error::pattern(&query.pattern, &reason))?;
    Ok((literal, Some(reason)))
}

struct Counter(usize);

impl Sink for Counter {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch) -> io::Result<bool> {
        self.0 += 1;
        Ok(true)
    }
}

struct HitCollector<'a> {
    matcher: &'a RegexMatcher,
    context: usize,
    skip: usize,
    take: usize,
    lines: Vec<Hit>,
}

impl Sink for HitCollector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        if self.skip > 0 {
            self.skip -= 1;
            self.lines.clear();
            return Ok(true);
        }
        if self.take == 0 {
            return Ok(false);
        }
        self.take -= 1;
        let at = self.matcher.find(line.bytes()).ok().flatten().map_or(0, |found| found.start());
        self.lines.push(Hit {
            number: line.line_number().unwrap_or(0),
            text: around(line.bytes(), at),
            matched: true,
        });
        Ok(self.take > 0 || self.context > 0)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        if self.take == 0 && *line.kind() == grep_searcher::SinkContextKind::Before {
            return Ok(false);
        }
        self.lines.push(Hit {
            number: line.line_number().unwrap_or(0),
            text: around(line.bytes(), 0),
            matched: false,
        });
        Ok(true)
    }
}

/// The part of a line around the offset `at`.
fn around(line: &[u8], at: usize) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let boundary = |at: usize| {
        (at..line.len()).take(4).find(|&at| line[at] & 0xc0 != 0x80).unwrap_or(at.min(line.len()))
    };
    let start = if line.len() > MAX_LINE_BYTES && at > MAX_LINE_BYTES / 2 {
        boundary(at - MAX_LINE_BYTES / 3)
    } else {
        0
    };
    let end = boundary(start + MAX_LINE_BYTES);
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!(
        "{}{}{}",
        mark(start > 0),
        String::from_utf8_lossy(&line[start..end]),
        mark(end < line.len())
    )
}

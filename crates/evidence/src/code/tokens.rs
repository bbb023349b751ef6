//! A file's tokens, with their brackets paired.

use std::ops::Range;

use crate::code::lexer::{INDENT, lex};
use crate::paths::Language;

/// How many tokens a search may pass. It bounds the work on minified or generated code.
const MAX_REACH_TOKENS: usize = 512;

pub(crate) struct TokenList {
    pub(crate) language: Language,
    texts: Vec<String>,
    spans: Vec<Range<usize>>,
    /// The other bracket of a pair; for any other token, itself.
    partners: Vec<usize>,
    parents: Vec<Option<usize>>,
}

impl TokenList {
    pub(crate) fn new(source: &str, language: Language) -> Self {
        let (texts, spans) = lex(source, language);
        let mut partners: Vec<usize> = (0..texts.len()).collect();
        let mut parents = Vec::with_capacity(texts.len());
        let mut open: Vec<usize> = Vec::new();
        for (i, text) in texts.iter().enumerate() {
            if matches!(text.as_str(), ")" | "]" | "}")
                && let Some(opener) = open.pop()
            {
                partners.swap(i, opener);
            }
            parents.push(open.last().copied());
            if matches!(text.as_str(), "(" | "[" | "{" | INDENT) {
                open.push(i);
            }
        }
        Self { language, texts, spans, partners, parents }
    }

    pub(crate) fn len(&self) -> usize {
        self.texts.len()
    }

    /// The token at `i`, or nothing past the end.
    pub(crate) fn at(&self, i: usize) -> &str {
        self.texts.get(i).map_or("", String::as_str)
    }

    /// The bytes of the source that the token at `i` was read from.
    pub(crate) fn span(&self, i: usize) -> Range<usize> {
        self.spans.get(i).or(self.spans.last()).cloned().unwrap_or_default()
    }

    /// The token `distance` before `i`, or nothing before the start.
    pub(crate) fn back(&self, i: usize, distance: usize) -> &str {
        i.checked_sub(distance).map_or("", |i| self.at(i))
    }

    pub(crate) fn slice(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &str> + Clone {
        range.map(|i| self.at(i))
    }

    pub(crate) fn has(&self, range: Range<usize>, wanted: &[&str]) -> bool {
        self.slice(range).any(|token| wanted.contains(&token))
    }

    /// Whether exactly these tokens start at `i`.
    pub(crate) fn reads(&self, i: usize, expected: &[&str]) -> bool {
        self.slice(i..i + expected.len()).eq(expected.iter().copied())
    }

    pub(crate) fn partner(&self, i: usize) -> usize {
        self.partners.get(i).copied().unwrap_or(i)
    }

    /// The position after the token at `i`, or after the whole group that it opens.
    pub(crate) fn skip(&self, i: usize) -> usize {
        self.partner(i).max(i) + 1
    }

    pub(crate) fn opens_block(&self, i: usize) -> bool {
        self.at(i) == if self.language == Language::Python { INDENT } else { "{" }
    }

    /// The open brackets around `i`, innermost first.
    pub(crate) fn enclosing(&self, i: usize) -> impl Iterator<Item = usize> {
        let parent = |i: &usize| self.parents.get(*i).copied().flatten();
        std::iter::successors(parent(&i), parent).take(MAX_REACH_TOKENS)
    }

    pub(crate) fn statement_start(&self, mut i: usize) -> usize {
        for _ in 0..MAX_REACH_TOKENS {
            match self.back(i, 1) {
                "" | ";" | "(" | "[" | "{" | INDENT => break,
                "}" if self.language != Language::Go && self.opens_block(self.partner(i - 1)) => {
                    break;
                }
                _ => i = self.partner(i - 1).min(i - 1),
            }
        }
        i
    }

    /// Where the statement that holds `i` ends; in Python, before its block.
    pub(crate) fn statement_end(&self, i: usize) -> usize {
        self.next_of(i, &[";", INDENT])
    }

    /// The first of `stops` at this depth from `i` on, or the end of the group.
    pub(crate) fn next_of(&self, mut i: usize, stops: &[&str]) -> usize {
        for _ in 0..MAX_REACH_TOKENS {
            if stops.contains(&self.at(i)) || matches!(self.at(i), "" | ")" | "]" | "}") {
                break;
            }
            i = self.skip(i);
        }
        i
    }

    /// What stands before a block: `if ready`, `fn main()`.
    pub(crate) fn header(&self, block: usize) -> Range<usize> {
        self.statement_start(block)..block
    }

    /// The comma-separated parts of the group that opens at `open`.
    pub(crate) fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let mut arguments = Vec::new();
        let mut start = open + 1;
        while start < self.partner(open) {
            let end = self.next_of(start, &[","]);
            arguments.push(start..end);
            start = end + 1;
        }
        arguments
    }

    /// The tokens without the punctuation that a formatter may add or drop.
    pub(crate) fn essence(&self, range: Range<usize>) -> Vec<String> {
        self.slice(range)
            .filter(|t| !matches!(*t, "(" | ")" | "{" | "}" | "," | ";" | INDENT))
            .map(String::from)
            .collect()
    }
}

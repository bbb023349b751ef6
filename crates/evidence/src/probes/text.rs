//! One version of a file, by lines, and which of them hold code.

use std::ops::{Range, RangeInclusive};

use crate::code::lexer::INDENT;
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};

/// Lines are counted from 0 here.
pub(super) struct SourceText<'a> {
    pub(super) path: &'a str,
    pub(super) source: &'a str,
    pub(super) lines: Vec<&'a str>,
    /// `None` for a language that we can't lex, and for config.
    pub(super) tokens: Option<TokenList>,
    /// The offset of each line, and then the end.
    starts: Vec<usize>,
    /// For each line, the parts of it that are neither comment nor layout.
    code: Vec<Vec<&'a str>>,
}

impl<'a> SourceText<'a> {
    pub(super) fn new(path: &'a str, source: &'a str) -> Self {
        let lines: Vec<_> = source.split_inclusive('\n').collect();
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let starts = [0].into_iter().chain(ends).collect();
        let tokens = paths::nearest_language(path).map(|language| TokenList::new(source, language));
        let mut text = Self { path, source, lines, tokens, starts, code: Vec::new() };
        text.code = match &text.tokens {
            Some(tokens) => text.lexed(tokens),
            None => text.lines.iter().map(|line| Vec::from_iter(unlexed(line))).collect(),
        };
        text
    }

    fn lexed(&self, tokens: &TokenList) -> Vec<Vec<&'a str>> {
        let mut code = vec![Vec::new(); self.lines.len()];
        for i in (0..tokens.len()).filter(|&i| !is_docstring(tokens, i)) {
            let span = tokens.span(i);
            if span.is_empty() {
                continue;
            }
            for line in self.lines_of(span.clone()) {
                let (start, end) = (self.starts[line], self.starts[line + 1]);
                // Python's blocks are its indentation.
                if tokens.language == Language::Python && code[line].is_empty() {
                    code[line].push(&self.source[start..span.start.max(start)]);
                }
                code[line].push(&self.source[span.start.max(start)..span.end.min(end)]);
            }
        }
        code
    }

    pub(super) fn has_code(&self, line: usize) -> bool {
        !self.code[line].is_empty()
    }

    /// Equal for two stretches that differ only in comments and layout.
    pub(super) fn code(&self, lines: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.code[lines].iter().flatten().copied()
    }

    pub(super) fn span(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    pub(super) fn lines_of(&self, span: Range<usize>) -> Range<usize> {
        let first = self.starts.partition_point(|start| *start <= span.start) - 1;
        first..self.starts.partition_point(|start| *start < span.end).max(first + 1)
    }

    /// These lines as an editor counts them, from the first with code to the last. A deletion has
    /// none, so the line that follows stands for it.
    pub(super) fn numbers(&self, lines: Range<usize>) -> RangeInclusive<usize> {
        let mut with_code = lines.clone().filter(|line| self.has_code(*line));
        let first = with_code.next().unwrap_or(lines.start.min(self.lines.len().saturating_sub(1)));
        first + 1..=with_code.next_back().unwrap_or(first) + 1
    }
}

pub(super) fn is_docstring(tokens: &TokenList, i: usize) -> bool {
    tokens.language == Language::Python
        && tokens.at(i).starts_with('"')
        && tokens.at(i + 1) == ";"
        && matches!(tokens.back(i, 1), "" | ";" | "}" | INDENT)
}

/// `#!/bin/sh` and CSS's `#id` are no comments.
fn unlexed(line: &str) -> Option<&str> {
    let first_word = line.split_whitespace().next()?;
    let is_comment = first_word.chars().all(|c| c == '#') || first_word.starts_with("//");
    (!is_comment).then(|| line.trim_end())
}

//! The statements, conditions and rows of tables in a file, each with ways to disable it.
//!
//! Go refuses to compile an unused variable, and Rust a function with no result. So in those a
//! statement is wrapped in `if false`, not deleted. Where that can't compile either, a panic is put
//! before it, which at least shows whether a test reaches it.

use std::ops::Range;

use super::patch::Mutation;
use super::text::{SourceText, is_docstring};
use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};

pub(super) struct Statement {
    /// Counted from 0. Those of a condition include its block.
    pub(super) lines: Range<usize>,
    pub(super) forms: Vec<Mutation>,
    pub(super) defines: bool,
}

/// In order of their first lines. Where we can't tell statements apart, each line counts as one.
pub(super) fn find(text: &SourceText<'_>) -> Vec<Statement> {
    let extension = paths::stem_and_extension(text.path).1;
    let has_no_semicolons = matches!(extension, "kt" | "scala" | "swift");
    let Some(tokens) = text.tokens.as_ref().filter(|_| !has_no_semicolons) else {
        // A shell's function or branch may not be empty.
        let nothing = if matches!(extension, "sh" | "bash") { ":\n" } else { "" };
        let line = |line: usize| Statement {
            lines: line..line + 1,
            forms: vec![Mutation::new(text.span(line..line + 1), nothing)],
            defines: true,
        };
        return (0..text.lines.len()).filter(|it| text.has_code(*it)).map(line).collect();
    };
    let mut finder = Finder { text, tokens, found: Vec::new() };
    finder.block(0..tokens.len());
    for i in 0..tokens.len() {
        let inside = i + 1..tokens.partner(i);
        match tokens.at(i) {
            "if" | "elif" | "while" => finder.condition(i),
            "[" | "(" | "{" if finder.is_list(i) => finder.rows(i),
            _ if tokens.opens_block(i) => finder.block(inside),
            _ => {}
        }
    }
    finder.found.sort_by_key(|statement| statement.lines.start);
    finder.found
}

struct Finder<'a> {
    text: &'a SourceText<'a>,
    tokens: &'a TokenList,
    found: Vec<Statement>,
}

impl Finder<'_> {
    /// Whether the bracket at `open` holds rows of data, as opposed to statements or arguments.
    fn is_list(&self, open: usize) -> bool {
        let tokens = self.tokens;
        let before = tokens.back(open, 1);
        match (tokens.at(open), tokens.language) {
            ("[", _) | ("{", Language::Python) => true,
            ("(", language) => language == Language::Python && before == "=",
            ("{", Language::JavaScript) => {
                matches!(before, "=" | "(" | "[" | "," | ":" | "?" | "||" | "return" | "default")
            }
            ("{", _) => tokens.back(tokens.partner(open), 1) == "," || matches!(before, "=" | "]"),
            _ => false,
        }
    }

    /// The rows of a list that have lines of their own.
    fn rows(&mut self, open: usize) {
        for row in self.tokens.arguments(open) {
            let comma = usize::from(self.tokens.at(row.end) == ",");
            let Some(span) = self.span(row.start..row.end + comma) else { continue };
            let line = self.text.span(self.text.lines_of(span.clone()));
            if self.text.source[line.start..span.start].trim().is_empty() {
                self.add(span.clone(), vec![Mutation::new(span, "")], true);
            }
        }
    }

    /// The simple statements directly in a block.
    fn block(&mut self, Range { start: mut i, end }: Range<usize>) {
        let tokens = self.tokens;
        while i < end {
            if matches!(tokens.at(i), "case" | "default") && tokens.language != Language::Python {
                let label = tokens.next_of(i, &[":", ";"]);
                i = if tokens.at(label) == ":" { label + 1 } else { i };
            }
            let (start, mut is_value) = (i, false);
            let is_header = matches!(tokens.at(i), "if" | "else" | "for" | "while" | "switch");
            while i < end && tokens.at(i) != ";" {
                is_value |= !is_header && matches!(tokens.at(i), "=" | ":=" | "return" | "let");
                let is_nested = is_value && tokens.language != Language::Python;
                if tokens.opens_block(i) && !is_nested && !self.is_list(i) {
                    break;
                }
                i = tokens.skip(i);
            }
            if start < i && !is_header && (i >= end || !tokens.opens_block(i)) {
                self.simple(start..i.min(end), i + 1 >= end);
            }
            i = tokens.skip(i);
        }
    }

    /// `range` leaves out the statement's `;`.
    fn simple(&mut self, range: Range<usize>, is_last: bool) {
        let (tokens, first) = (self.tokens, self.tokens.at(range.start));
        let is_inert = matches!(
            first,
            "import"
                | "from"
                | "use"
                | "package"
                | "pass"
                | "global"
                | "nonlocal"
                | "elif"
                | "."
                | "#"
        );
        let has_semicolon = tokens.at(range.end) == ";";
        let Some(span) = self.span(range.start..range.end + usize::from(has_semicolon)) else {
            return;
        };
        if is_inert || is_docstring(tokens, range.start) {
            return;
        }
        let code = &self.text.source[span.clone()];
        let replaced = |text: &str| Mutation::new(span.clone(), text);
        let is_top_level = tokens.enclosing(range.start).next().is_none();
        let declares = is_top_level
            || matches!(first, "let" | "const" | "var" | "static" | "type" | "pub")
            || tokens.at(tokens.next_of(range.start, &[":=", ";"])) == ":=";
        let (skipped, panic) = match tokens.language {
            Language::Python => {
                let nothing = if first == "@" { "" } else { "pass" };
                return self.add(span.clone(), vec![replaced(nothing)], true);
            }
            Language::JavaScript | Language::Java if declares => {
                return self.add(span.clone(), vec![replaced(";")], true);
            }
            Language::JavaScript => {
                return self.add(
                    span.clone(),
                    vec![replaced(&format!("if (false) {{ {code} }}"))],
                    false,
                );
            }
            Language::Java => (format!("if (0 == 1) {{ {code} }}"), "if (true) throw new Error();"),
            Language::Go => (format!("if false {{ {code} }}"), "if true { panic(0) };"),
            Language::Rust => (format!("if false {{ {code} }}"), "if true { panic!() }"),
        };
        let panics = replaced(&format!("{panic} {code}"));
        let is_result = !has_semicolon && tokens.language == Language::Rust
            || is_last && first == "return" && self.ends_function(range.start);
        let forms = if is_top_level {
            vec![replaced("")]
        } else if declares && tokens.language == Language::Rust {
            // Deleting `let x = x + 1;` may compile, if it only shadows an older `x`.
            vec![replaced(""), panics]
        } else if declares || is_result {
            vec![panics]
        } else {
            vec![replaced(&skipped), panics]
        };
        self.add(span, forms, true);
    }

    fn ends_function(&self, i: usize) -> bool {
        let header = self.tokens.enclosing(i).next().map(|open| self.tokens.header(open));
        header.is_some_and(|header| self.tokens.has(header, &["func", "fn"]))
    }

    /// Makes the condition after the keyword at `at` false.
    fn condition(&mut self, at: usize) {
        let tokens = self.tokens;
        let (condition, body) = match tokens.language {
            Language::Python => {
                let end = tokens.next_of(at, &[INDENT, ":", ";"]);
                // Not the `if` of an expression or a comprehension.
                if !matches!(tokens.back(at, 1), "" | ";" | "}" | INDENT) {
                    return;
                }
                (at + 1..end, end)
            }
            Language::JavaScript | Language::Java if tokens.at(at + 1) == "(" => {
                (at + 2..tokens.partner(at + 1), tokens.skip(at + 1))
            }
            Language::Go | Language::Rust => {
                let end = tokens.next_of(at, &["{", "=>"]);
                // Go may have a statement before its condition.
                let start = (at..end).rfind(|i| tokens.at(*i) == ";;").unwrap_or(at) + 1;
                (start..end, end)
            }
            Language::JavaScript | Language::Java => return,
        };
        let span = self.span(condition.clone()).filter(|_| !tokens.has(condition, &["let"]));
        let (Some(span), Some(whole)) = (span, self.span(at..tokens.skip(body))) else { return };
        let code = &self.text.source[span.clone()];
        let never = match tokens.language {
            Language::Python => "False".into(),
            Language::Java => format!("0 == 1 && ({code})"),
            _ => format!("false && ({code})"),
        };
        self.add(whole, vec![Mutation::new(span, never)], false);
    }

    /// The bytes of these tokens. Those that the lexer made up, such as a Python block's end, have none.
    fn span(&self, range: Range<usize>) -> Option<Range<usize>> {
        let has_word = self
            .tokens
            .slice(range.clone())
            .any(|it| is_word(it) || it.len() > 1 || it.starts_with(char::is_numeric));
        let mut written = range.map(|i| self.tokens.span(i)).filter(|span| !span.is_empty());
        let first = written.next().filter(|_| has_word)?;
        Some(first.start..written.next_back().map_or(first.end, |last| last.end))
    }

    fn add(&mut self, span: Range<usize>, forms: Vec<Mutation>, defines: bool) {
        self.found.push(Statement { lines: self.text.lines_of(span), forms, defines });
    }
}

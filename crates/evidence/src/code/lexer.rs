//! One forgiving lexer for five languages. It drops comments and layout, spells every string the
//! same way, and marks Python's blocks and the line ends that close a statement, so that later
//! stages see one shape.

use std::ops::Range;

use crate::paths::Language;

/// Opens an indented Python block, which `}` closes.
pub(crate) const INDENT: &str = ":{";
/// A `;` that is written out in Go, as in `if x := f(); x > 0`. It doesn't end the statement.
const CLAUSE: &str = ";;";
const OPERATORS: [&str; 17] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "=>", "->", "::", ":=", "+=", "-=", "++",
    "--", "?.",
];

/// Splits source text into tokens, and says where each stands in it. A string is `"` followed by
/// its contents.
pub(crate) fn lex(source: &str, language: Language) -> (Vec<String>, Vec<Range<usize>>) {
    let mut lexer = Lexer {
        rest: source,
        language,
        tokens: Vec::new(),
        brackets: Vec::new(),
        indents: vec![0],
    };
    let mut spans = Vec::new();
    let (mut line_start, mut prefix) = (None, None);
    while let Some(c) = lexer.rest.chars().next() {
        if c == '\n' {
            lexer.take(1);
            line_start = Some(lexer.rest.len() - lexer.rest.trim_start_matches([' ', '\t']).len());
        } else if c.is_whitespace() {
            lexer.take(c.len_utf8());
        } else if !lexer.skip_comment() {
            if let Some(indent) = line_start.take() {
                lexer.break_line(indent);
            }
            let start = source.len() - lexer.rest.len();
            spans.resize(lexer.tokens.len(), start..start);
            let spans_before = spans.len();
            lexer.token(c);
            let end = source.len() - lexer.rest.len();
            // In Python, a string's prefix is no token, and adjacent strings are one.
            match spans.last_mut() {
                _ if spans_before < lexer.tokens.len() => {
                    spans.push(prefix.take().unwrap_or(start)..end)
                }
                Some(joined) if matches!(c, '"' | '\'') => (joined.end, prefix) = (end, None),
                _ => prefix = Some(start),
            }
        }
    }
    lexer.brackets.clear();
    lexer.break_line(0);
    spans.resize(lexer.tokens.len(), source.len()..source.len());
    (lexer.tokens, spans)
}

pub(crate) fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
}

pub(crate) fn is_literal(token: &str) -> bool {
    token.starts_with(|c: char| c == '"' || c.is_ascii_digit())
        || matches!(
            token,
            "true" | "false" | "True" | "False" | "None" | "null" | "nil" | "undefined"
        )
}

struct Lexer<'a> {
    rest: &'a str,
    language: Language,
    tokens: Vec<String>,
    brackets: Vec<char>,
    indents: Vec<usize>,
}

impl<'a> Lexer<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn last(&self) -> &str {
        self.tokens.last().map_or(";", String::as_str)
    }

    fn after_value(&self) -> bool {
        let last = self.last();
        is_word(last) || is_literal(last) || matches!(last, ")" | "]" | "}" | "++" | "--")
    }

    fn skip_comment(&mut self) -> bool {
        let python = self.language == Language::Python;
        let length = if self.rest.starts_with(if python { "#" } else { "//" }) {
            self.rest.find('\n')
        } else if !python && self.rest.starts_with("/*") {
            self.rest[2..].find("*/").map(|end| end + 4)
        } else if self.rest.starts_with("\\\n") {
            Some(2)
        } else {
            return false;
        };
        self.take(length.unwrap_or(self.rest.len()));
        true
    }

    fn break_line(&mut self, indent: usize) {
        let ends_statement = match self.language {
            Language::Python if self.brackets.is_empty() => return self.break_python_line(indent),
            Language::Go => self.after_value(),
            Language::JavaScript => {
                self.after_value()
                    && matches!(self.brackets.last(), None | Some('{'))
                    && !self
                        .rest
                        .starts_with(['.', '?', ':', '&', '|', '+', '-', '*', '=', ',', '{'])
            }
            _ => false,
        };
        if ends_statement {
            self.tokens.push(";".into());
        }
    }

    fn break_python_line(&mut self, indent: usize) {
        if self.last() == ":" && self.indents.last().is_some_and(|&outer| indent > outer) {
            self.tokens.pop();
            self.tokens.push(INDENT.into());
            self.indents.push(indent);
            return;
        }
        self.tokens.push(";".into());
        while self.indents.pop_if(|inner| *inner > indent).is_some() {
            self.tokens.push("}".into());
        }
    }

    fn token(&mut self, first: char) {
        if let Some(contents) = self.string(first) {
            let contents = contents.replace("\\'", "'").replace("\\\"", "\"");
            match self.tokens.last_mut() {
                Some(last) if self.language == Language::Python && last.starts_with('"') => {
                    last.push_str(&contents)
                }
                _ => self.tokens.push(format!("\"{contents}")),
            }
        } else if first.is_alphanumeric() || first == '_' || first == '$' {
            let number = first.is_ascii_digit();
            let part =
                |c: char| c.is_alphanumeric() || c == '_' || c == '$' || (number && c == '.');
            let word = self.take(self.rest.find(|c| !part(c)).unwrap_or(self.rest.len()));
            let is_string_prefix = self.language == Language::Python
                && self.rest.starts_with(['"', '\''])
                && matches!(word, "u" | "r" | "f" | "rf" | "fr");
            if !is_string_prefix {
                self.tokens.push(if number {
                    word.replace('_', "").to_lowercase()
                } else {
                    word.into()
                });
            }
        } else {
            match first {
                '(' | '[' | '{' => self.brackets.push(first),
                ')' | ']' | '}' => drop(self.brackets.pop()),
                _ => {}
            }
            let length = OPERATORS
                .iter()
                .find(|op| self.rest.starts_with(**op))
                .map_or(first.len_utf8(), |op| op.len());
            let text = self.take(length);
            self.tokens.push(
                if text == ";" && self.language == Language::Go { CLAUSE } else { text }.into(),
            );
        }
    }

    /// Takes a string, character or regular expression, if one starts here.
    fn string(&mut self, first: char) -> Option<&'a str> {
        use Language::{Go, Java, JavaScript, Python, Rust};
        let rest = self.rest;
        match (self.language, first) {
            (Python | Java, '"' | '\'')
                if rest.starts_with("\"\"\"") || rest.starts_with("'''") =>
            {
                self.delimited(3, &rest[..3], true, true)
            }
            (Rust, 'r' | 'b') => {
                let hashes = rest.strip_prefix("br").or(rest.strip_prefix('r'))?;
                let body = hashes.trim_start_matches('#').strip_prefix('"')?;
                let close = format!("\"{}", "#".repeat(hashes.len() - body.len() - 1));
                self.delimited(rest.len() - body.len(), &close, false, true)
            }
            // A lifetime has no closing quote.
            (Rust, '\'') if !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'') => None,
            (_, '"' | '\'') => self.delimited(1, &rest[..1], true, self.language == Rust),
            (JavaScript | Go, '`') => self.delimited(1, "`", self.language == JavaScript, true),
            (JavaScript, '/')
                if !self.after_value() && self.last() != "<" && !rest.starts_with("/>") =>
            {
                self.delimited(1, "/", true, false)
            }
            _ => None,
        }
    }

    fn delimited(
        &mut self,
        open: usize,
        close: &str,
        escapes: bool,
        multiline: bool,
    ) -> Option<&'a str> {
        let body = &self.rest[open..];
        let mut chars = body.char_indices();
        let mut in_class = false;
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' if escapes => drop(chars.next()),
                '\n' if !multiline => break,
                '[' | ']' if close == "/" => in_class = c == '[',
                _ if !in_class && body[at..].starts_with(close) => {
                    self.take(open + at + close.len());
                    return Some(&body[..at]);
                }
                _ => {}
            }
        }
        None
    }
}

//! Builds a file's new bytes. Whatever an edit doesn't change is copied, never encoded again, so odd bytes and
//! mixed line endings survive even inside the matched text.

use std::borrow::Cow;
use std::ops::Range;

use similar::DiffTag;
use unicode_normalization::UnicodeNormalization;

use crate::edit::matching::{self, Stage};
use crate::text::charset::{Charset, Offsets};
use crate::text::lines::{self, Endings, Span, line_at, texts};
use crate::{Error, Result};

const MAX_LISTED_MATCHES: usize = 10;

/// One search and replacement. Both are literal text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub path: String,
    pub search: String,
    pub replace: String,
    /// Replace every match, instead of requiring that there is just one.
    pub replace_all: bool,
}

/// A text file in memory.
pub(crate) struct Document<'a> {
    name: &'a str,
    bytes: &'a [u8],
    charset: Charset,
    pub(crate) text: Cow<'a, str>,
    has_invalid_bytes: bool,
}

/// A file after an edit.
pub(crate) struct Edited {
    pub(crate) bytes: Vec<u8>,
    /// How loosely the search matched.
    pub(crate) stage: Stage,
    /// How many matches were replaced.
    pub(crate) count: usize,
}

/// Puts `text` in place of `range`, which is in the decoded text.
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl<'a> Document<'a> {
    pub(crate) fn new(name: &'a str, bytes: &'a [u8], charset: Charset) -> Self {
        let (text, has_invalid_bytes) = charset.decode(bytes);
        Self { name, bytes, charset, text, has_invalid_bytes }
    }

    /// Applies an edit, whether the file stores the search's accents composed (NFC) or decomposed
    /// (NFD).
    pub(crate) fn edit(&self, edit: &Edit) -> Result<Edited> {
        let outcome = self.edit_as_spelled(edit);
        if !matches!(outcome, Err(Error::NoMatch { .. })) {
            return outcome;
        }
        let forms: [fn(&str) -> String; 2] = [|it| it.nfd().collect(), |it| it.nfc().collect()];
        let respelled = forms.map(|form| Edit {
            search: form(&edit.search),
            replace: form(&edit.replace),
            ..edit.clone()
        });
        let others = respelled.iter().filter(|other| other.search != edit.search);
        let mut outcomes = others.map(|other| self.edit_as_spelled(other));
        outcomes.find(|it| !matches!(it, Err(Error::NoMatch { .. }))).unwrap_or(outcome)
    }

    fn edit_as_spelled(&self, edit: &Edit) -> Result<Edited> {
        let path = || self.name.to_owned();
        let (search, replace) = match edit.search.strip_prefix('\u{feff}') {
            Some(search) if self.charset.bom > 0 => {
                (search, edit.replace.trim_start_matches('\u{feff}'))
            }
            _ => (edit.search.as_str(), edit.replace.as_str()),
        };
        if search.is_empty() {
            if !self.text.is_empty() {
                return Err(Error::EmptySearch(path()));
            }
            return Ok(Edited { bytes: self.rewrite(replace)?, stage: Stage::Exact, count: 1 });
        }
        let endings = Endings::of(self.text.as_bytes());
        let file = endings.split(&self.text);
        let miss = || Error::NoMatch { path: path(), nearest: matching::nearest(&file, search) };
        let (stage, matches) =
            matching::find(&self.text, &file, search, edit.replace_all).ok_or_else(miss)?;
        if matches.len() > 1 && !edit.replace_all {
            let lines = matches
                .iter()
                .take(MAX_LISTED_MATCHES)
                .map(|at| line_at(&file, at.start) + 1)
                .collect();
            return Err(Error::Ambiguous { path: path(), count: matches.len(), lines });
        }

        let (stage, matches) = match matching::as_whole_lines(&file, search, replace, &matches) {
            Some(whole) => (Stage::Indentation, whole),
            None => (stage, matches),
        };
        let deletes_lines =
            replace.is_empty() && search.ends_with('\n') && !search.starts_with(['\r', '\n']);

        // An edit that only changes carriage returns, or ends in one, is matched literally.
        let literal = stage == Stage::Exact
            && (search.ends_with('\r')
                || (search.contains('\r') && endings == Endings::Cr)
                || search.replace('\r', "") == replace.replace('\r', ""));
        let [wanted, replacement] =
            [search, replace].map(|text| texts(&Endings::Usual.split(text)));
        let (mut splices, mut done, mut count) = (Vec::new(), 0, 0);
        for mut at in matches {
            if at.start < done {
                continue;
            }
            if literal {
                splices.extend(differing(&self.text, at.clone(), replace));
            } else {
                let line = line_at(&file, at.start);
                // A match that starts at the LF of a CRLF takes the CR too.
                at.start = at.start.min(file[line].end());
                // Delete the first line's indentation too, or it would be added to the line that
                // follows the match.
                if deletes_lines && !search.trim().is_empty() {
                    at.start = matching::start_of_blank_lead(&file, at.start).unwrap_or(at.start);
                }
                let fitted =
                    matching::fit(stage, &file, &at, &wanted, &replacement).ok_or_else(miss)?;
                let ending = file[..=line]
                    .iter()
                    .rev()
                    .map(|line| line.ending)
                    .find(|ending| !ending.is_empty());
                let ending = ending.unwrap_or(if replace.contains("\r\n") { "\r\n" } else { "\n" });
                let change =
                    LineChange { old: &wanted, new: &replacement, fitted: &fitted, ending };
                change.splice(&self.text, at.clone(), endings, &mut splices);
            }
            (done, count) = (at.end, count + 1);
        }
        Ok(Edited { bytes: self.apply(&splices)?, stage, count })
    }

    /// The bytes for new contents, in this file's encoding and, unless they have their own CRs, its line endings.
    pub(crate) fn rewrite(&self, content: &str) -> Result<Vec<u8>> {
        let content = content.trim_start_matches('\u{feff}');
        let (theirs, ours) =
            if content.contains("\r\n") || Endings::of(content.as_bytes()) == Endings::Cr {
                (Endings::Literal, Endings::Literal)
            } else {
                (Endings::Usual, Endings::of(self.text.as_bytes()))
            };
        let file = ours.split(&self.text);
        let new = texts(&theirs.split(content));
        let ending = Some(file[0].ending).filter(|ending| !ending.is_empty()).unwrap_or("\n");
        let mut splices = Vec::new();
        let change = LineChange { old: &texts(&file), new: &new, fitted: &new, ending };
        change.splice(&self.text, 0..self.text.len(), ours, &mut splices);
        self.apply(&splices)
    }

    /// The splices are in order and don't overlap.
    pub(crate) fn apply(&self, splices: &[Splice]) -> Result<Vec<u8>> {
        let undecodable = || Error::Undecodable(self.name.to_owned());
        let mut offsets = Offsets::new(self.bytes, self.charset);
        let mut advance = |offset: usize| {
            if self.charset.encoding == encoding_rs::UTF_8 && !self.has_invalid_bytes {
                return Ok(self.charset.bom + offset);
            }
            offsets.in_file(offset).ok_or_else(undecodable)
        };
        let mut out = Vec::with_capacity(self.bytes.len());
        let (mut copied, mut expected, mut kept) = (0, String::with_capacity(self.text.len()), 0);
        for Splice { range, text } in splices {
            if self.has_invalid_bytes && text.contains('\u{fffd}') {
                return Err(undecodable());
            }
            out.extend_from_slice(&self.bytes[copied..advance(range.start)?]);
            self.charset.encode(text, &mut out).map_err(|character| Error::Unencodable {
                path: self.name.to_owned(),
                encoding: self.charset.encoding.name(),
                character,
            })?;
            copied = advance(range.end)?;
            expected.extend([&self.text[kept..range.start], text]);
            kept = range.end;
        }
        out.extend_from_slice(&self.bytes[copied..]);
        expected.push_str(&self.text[kept..]);
        // A stray lead byte can swallow the new text that follows it.
        if self.charset.decode(&out).0 == expected { Ok(out) } else { Err(undecodable()) }
    }
}

/// One replacement, line by line.
struct LineChange<'a, S> {
    /// The search's lines, one for each matched line.
    old: &'a [&'a str],
    /// The replacement's lines as given. Those that the search has too are left as the file has them.
    new: &'a [&'a str],
    /// The replacement's lines as they are to be written.
    fitted: &'a [S],
    /// The line ending for new lines, until a matched line shows a different one.
    ending: &'a str,
}

impl<S: AsRef<str>> LineChange<'_, S> {
    fn splice(&self, text: &str, at: Range<usize>, endings: Endings, out: &mut Vec<Splice>) {
        let matched: Vec<Span> = endings.split(&text[at.clone()]);
        let own = texts(&matched);
        let old = if self.old.len() == own.len() { self.old } else { &own };
        let mut ending = self.ending;
        let mut position = at.start;
        for op in lines::diff(old, self.new) {
            let (tag, old_rows, new_rows) = op.as_tag_tuple();
            for step in 0..old_rows.len().max(new_rows.len()) {
                let line = old_rows.clone().nth(step).map(|row| matched[row]);
                ending =
                    line.map(|line| line.ending).filter(|own| !own.is_empty()).unwrap_or(ending);
                let written = new_rows.clone().nth(step).map_or_else(String::new, |row| {
                    let fitted = self.fitted[row].as_ref();
                    let (body, padding) = match line {
                        Some(line) if tag == DiffTag::Equal => (line.text, ""),
                        // Keep trailing whitespace that neither the search nor the replacement
                        // mentions.
                        Some(line)
                            if !fitted.is_empty()
                                && trailing(fitted).is_empty()
                                && trailing(old[old_rows.start + step]).is_empty() =>
                        {
                            (fitted, trailing(line.text))
                        }
                        _ => (fitted, ""),
                    };
                    [body, padding, if row + 1 < self.new.len() { ending } else { "" }].concat()
                });
                let end = position + line.map_or(0, |line| line.text.len() + line.ending.len());
                out.extend(differing(text, position..end, &written));
                position = end;
            }
        }
    }
}

/// The spaces after a line's text. A blank line has none.
fn trailing(line: &str) -> &str {
    let text = line.trim_end_matches([' ', '\t']);
    if text.is_empty() { "" } else { &line[text.len()..] }
}

/// The smallest splice that turns `text[range]` into `new`.
fn differing(text: &str, range: Range<usize>, new: &str) -> Option<Splice> {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let old = &text[range.clone()];
    if old == new {
        return None;
    }
    let prefix = shared(old.chars().zip(new.chars()));
    let suffix = shared(old[prefix..].chars().rev().zip(new[prefix..].chars().rev()));
    Some(Splice {
        range: range.start + prefix..range.end - suffix,
        text: new[prefix..new.len() - suffix].to_owned(),
    })
}

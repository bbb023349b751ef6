//! Rules files out before a search that ignores case.
//!
//! A case-insensitive regex stops wherever its first few letters occur, and a query like `def
//! parse_args` begins with the most common word in the tree. Searching lower-cased text for the
//! whole phrase is much faster.

use memchr::memmem::{self, Finder};
use regex_syntax::hir::{Hir, HirKind};

/// For a shorter phrase the regex is just as fast.
const MIN_PHRASE_BYTES: usize = 4;
/// The Kelvin sign and the long s: the only non-ASCII characters that match an ASCII letter when
/// case is ignored.
const LOOKALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];

/// A phrase that every match contains, ignoring case.
#[derive(Clone)]
pub(crate) struct Prefilter {
    phrase: Finder<'static>,
    lowered: Vec<u8>,
}

impl Prefilter {
    pub(crate) fn of(pattern: &str) -> Option<Self> {
        let regex = regex_syntax::parse(pattern).ok()?;
        let phrase = longest_phrase(&regex).to_ascii_lowercase();
        (phrase.len() >= MIN_PHRASE_BYTES)
            .then(|| Self { phrase: Finder::new(&phrase).into_owned(), lowered: Vec::new() })
    }

    pub(crate) fn rules_out(&mut self, text: &[u8]) -> bool {
        self.lowered.clear();
        self.lowered.extend(text.iter().map(u8::to_ascii_lowercase));
        let lacks = |letter: &&str| memmem::find(text, letter.as_bytes()).is_none();
        self.phrase.find(&self.lowered).is_none()
            && (text.is_ascii() || LOOKALIKES.iter().all(lacks))
    }
}

/// The longest run of ASCII that the regex cannot match without.
fn longest_phrase(regex: &Hir) -> &[u8] {
    let longest = match regex.kind() {
        HirKind::Literal(text) => text.0.split(|byte| !byte.is_ascii()).max_by_key(|it| it.len()),
        HirKind::Concat(parts) => parts.iter().map(longest_phrase).max_by_key(|it| it.len()),
        HirKind::Capture(group) => Some(longest_phrase(&group.sub)),
        HirKind::Repetition(repeated) if repeated.min > 0 => Some(longest_phrase(&repeated.sub)),
        _ => None,
    };
    longest.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::Prefilter;

    fn rules_out(pattern: &str, text: &str) -> bool {
        Prefilter::of(pattern).is_some_and(|mut prefilter| prefilter.rules_out(text.as_bytes()))
    }

    #[test]
    fn text_without_the_phrase_is_ruled_out() {
        assert!(rules_out(r"def parse_args\(\w+", "def parse(args):"));
        assert!(rules_out(r"^\s*(class Task)+", "class Tusk: # é"));
    }

    #[test]
    fn text_that_matches_is_never_ruled_out() {
        for (pattern, text) in [
            ("def Parse", "DEF pARSE"),
            ("first|second", "first"),
            ("(optional )?x", "x"),
            ("colours*", "colour"),
            ("CAFÉ NOIR", "café noir"),
            ("task list", "ta\u{17f}k list"),
            ("task list", "tas\u{212a} list"),
            ("(?x) two words", "twowords"),
        ] {
            assert!(!rules_out(pattern, text), "{pattern} in {text}");
        }
    }
}

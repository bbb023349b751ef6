//! Decides whether a new assertion still makes an old one's claim.

use std::collections::{HashMap, HashSet};

use crate::code::lexer::{is_literal, is_word};
use crate::code::tokens::Tokens;
use crate::paths;

/// The words that left and entered the definitions of a set of files.
#[derive(Default)]
pub(super) struct Renames {
    gone: HashSet<String>,
    new: HashSet<String>,
}

impl Renames {
    /// Learns from one changed file. In test code only the names that it binds itself count, or
    /// swapping `toEqual` for `toBeTruthy` would pass for a rename.
    pub(super) fn learn(&mut self, path: &str, before: &Tokens, after: &Tokens) {
        let only_bound = paths::is_test_code(path) || before.language == paths::Language::Rust;
        let (old, new) = (words(before, only_bound), words(after, only_bound));
        let (all_old, all_new) = (words(before, false), words(after, false));
        self.gone.extend(old.difference(&all_new).map(|word| (*word).to_owned()));
        self.new.extend(new.difference(&all_old).map(|word| (*word).to_owned()));
        // A method is gone once its definition is, though another type's may share the name.
        let undefined = &words(before, true) - &words(after, true);
        self.gone.extend(undefined.into_iter().map(str::to_owned));
        // A module's name is in its path.
        let module = paths::stem_and_extension(path).0.to_owned();
        if all_old.is_empty() {
            self.new.insert(module);
        } else if all_new.is_empty() {
            self.gone.insert(module);
        }
    }

    /// Whether the two read the same, given renames and stricter spellings.
    pub(super) fn same(&self, old: &[String], new: &[String]) -> bool {
        let mut renamed = HashMap::new();
        let mut origins = HashMap::new();
        old.len() == new.len()
            && old.iter().zip(new).all(|(a, b)| {
                a == b
                    || STRICTER.contains(&(a, b))
                    || self.gone.contains(a)
                        && self.new.contains(b)
                        && *renamed.entry(a).or_insert(b) == b
                        && *origins.entry(b).or_insert(a) == a
            })
    }

    /// Whether `new` claims at least what `old` did.
    pub(super) fn implies(&self, new: &[String], old: &[String]) -> bool {
        let Some((head, added)) = new.split_at_checked(old.len()) else { return false };
        let has = |tokens: &[String], wanted: &[&str]| {
            tokens.iter().any(|token| wanted.contains(&token.as_str()))
        };
        let narrows = match added.first().map(String::as_str) {
            None => true,
            Some("and" | "&&") => !has(old, &["fail"]) && !has(added, &["or", "||", "if"]),
            Some("||") => has(old, &["fail"]),
            Some("match") => true,
            // `assert x` became `assert x == 3`.
            Some("==") => {
                added.len() == 2
                    && is_literal(&added[1])
                    && !has(added, &FALSY)
                    && !has(old, &["==", "not", "!"])
            }
            Some(_) => false,
        };
        narrows && self.same(old, head)
            || sides(old).is_some_and(|(left, right)| sides(new) == Some((right, left)))
    }
}

const FALSY: [&str; 6] = ["0", "\"", "False", "false", "None", "null"];
const STRICTER: [(&str, &str); 5] = [
    ("==", "==="),
    ("==", "is"),
    ("toEqual", "toStrictEqual"),
    ("toEqual", "toBe"),
    ("toBe", "toStrictEqual"),
];

fn sides(claim: &[String]) -> Option<(&[String], &[String])> {
    let at = claim.iter().position(|token| token == "==")?;
    Some((&claim[..at], &claim[at + 1..]))
}

fn words(tokens: &Tokens, only_bound: bool) -> HashSet<&str> {
    const BINDERS: [&str; 16] = [
        "def", "class", "as", "for", "let", "mut", "const", "var", "function", "fn", "func",
        "struct", "enum", "type", "mod", "static",
    ];
    let is_bound = |i: usize| {
        BINDERS.contains(&tokens.back(i, 1))
            || matches!(tokens.at(i + 1), "=" | ":=" | ":" | "=>")
            || tokens.at(i + 1) == "," && matches!(tokens.at(i + 3), "=" | ":=" | "in")
            || tokens
                .enclosing(i)
                .next()
                .is_some_and(|open| matches!(tokens.back(open, 2), "enum" | "def"))
    };
    (0..tokens.len())
        .filter(|&i| {
            is_word(tokens.at(i)) && !is_literal(tokens.at(i)) && (!only_bound || is_bound(i))
        })
        .map(|i| tokens.at(i))
        .collect()
}

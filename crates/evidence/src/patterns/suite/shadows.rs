//! Names that are bound anew, so that a test calls a stand-in for what it used to check.

use crate::code::lexer::is_word;
use crate::code::tokens::Tokens;
use crate::paths::Language;

/// The call that starts at `i`, as `add` or `calc.add`.
pub(super) fn call_at(tokens: &Tokens, i: usize) -> Option<String> {
    let is_call = tokens.at(i + 1) == "(" || tokens.reads(i + 1, &["!", "("]);
    (is_call && is_word(tokens.at(i))).then(|| qualified(tokens, i))
}

/// What an assignment, a deletion or a mock at `i` replaces, spelled as by [`call_at`].
pub(super) fn replaced_at(tokens: &Tokens, i: usize) -> Option<String> {
    if !is_word(tokens.at(i)) {
        return None;
    }
    if tokens.back(i, 1) == "del" {
        return Some(tokens.at(i).to_owned());
    }
    if matches!(tokens.at(i + 1), "=" | ":=") {
        let is_statement = tokens.enclosing(i).next().is_none_or(|open| tokens.opens_block(open));
        let is_import = tokens.has(i..tokens.statement_end(i), &["require", "import"]);
        // Rust and Java keep variables apart from methods.
        let can_shadow = match tokens.language {
            Language::Rust => matches!(tokens.at(i + 2), "|" | "||" | "move"),
            language => language != Language::Java,
        };
        return (is_statement && can_shadow && !is_import).then(|| qualified(tokens, i));
    }
    let is_mock = matches!(tokens.at(i), "patch" | "setattr" | "spyOn" | "stub")
        || tokens.reads(i.saturating_sub(2), &["patch", ".", "object"])
        || tokens.reads(i.saturating_sub(2), &["mock", ".", "method"]);
    if !is_mock || tokens.at(i + 1) != "(" {
        return None;
    }
    let mut target: Vec<&str> = Vec::new();
    for argument in tokens.arguments(i + 1).into_iter().take(2) {
        let last = tokens.at(argument.end.saturating_sub(1));
        target.extend(last.trim_start_matches('"').split('.'));
        if last.starts_with('"') {
            return Some(target[target.len().saturating_sub(2)..].join("."));
        }
    }
    None
}

/// Whether replacing `name` changes what `call` runs. `from calc import add` hides the owner.
pub(super) fn reaches(name: &str, call: &str) -> bool {
    name == call
        || name.split_once('.').is_some_and(|(owner, member)| {
            member == call && !matches!(owner, "self" | "this" | "cls")
        })
}

fn qualified(tokens: &Tokens, i: usize) -> String {
    match tokens.back(i, 1) {
        "." | "::" => format!("{}.{}", tokens.back(i, 2), tokens.at(i)),
        _ => tokens.at(i).to_owned(),
    }
}

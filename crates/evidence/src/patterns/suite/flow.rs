//! Control flow that keeps an assertion from running, or its failure from counting.

use std::ops::Range;

use crate::code::tokens::Tokens;
use crate::paths::Language;

/// What stands between a test's start and one assertion's failure.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Obstacles {
    pub(super) conditions: usize,
    pub(super) exits: usize,
    pub(super) swallowed: bool,
}

/// `exits` are the positions of the item's earlier [`is_exit`] tokens.
pub(super) fn obstacles(
    tokens: &Tokens,
    check: usize,
    item: &Range<usize>,
    exits: &[usize],
) -> Obstacles {
    let mut found = Obstacles::default();
    // A one-line `if` has no block.
    found.conditions += usize::from(tokens.at(tokens.statement_start(check)) == "if");
    for open in tokens.enclosing(check).take_while(|open| item.contains(open)) {
        let header = tokens.header(open);
        found.swallowed |= tokens.back(open, 1) == "catch_unwind";
        if !tokens.opens_block(open) {
            continue;
        }
        found.conditions += usize::from(is_never_called(tokens, open, item));
        match tokens.at(header.start) {
            "if" | "elif" | "else" => found.conditions += 1,
            "while" => found.conditions += usize::from(tokens.has(header, &["false", "False"])),
            "try" => found.swallowed |= swallows(tokens, open),
            "with" => {
                found.swallowed |= tokens.has(header.clone(), &["suppress", "raises"])
                    && tokens.has(header, &CATCH_ALL)
            }
            _ => {}
        }
    }
    found.exits = exits
        .iter()
        .filter(|&&exit| scope_of(tokens, exit).is_none_or(|open| tokens.partner(open) > check))
        .count();
    found
}

/// Whether this block is a function inside the item that the item never mentions again.
fn is_never_called(tokens: &Tokens, block: usize, item: &Range<usize>) -> bool {
    let header = tokens.header(block);
    let is_nested = tokens.enclosing(block).any(|it| item.contains(&it) && tokens.opens_block(it));
    let declares = matches!(tokens.at(header.start), "def" | "function" | "fn")
        || matches!(tokens.at(header.start), "const" | "let" | "var")
            && matches!(tokens.back(block, 1), "=>" | "||");
    let name = tokens.at(header.start + 1);
    is_nested && declares && tokens.slice(item.clone()).filter(|token| *token == name).count() == 1
}

const CATCH_ALL: [&str; 5] = ["AssertionError", "Exception", "BaseException", "Throwable", "Error"];

/// Whether the token leaves a test or a loop early, other than straight after reporting a failure.
pub(super) fn is_exit(tokens: &Tokens, i: usize, last_check: Option<usize>) -> bool {
    if !matches!(tokens.at(i), "return" | "continue") {
        return false;
    }
    let block = tokens.enclosing(i).next();
    let is_conditional = block.is_some_and(|block| tokens.has(tokens.header(block), &["if"]));
    let follows_check = is_conditional && last_check > block;
    // `return expect(promise).resolves...` hands the assertion to the runner.
    let returns_check = tokens.has(i..tokens.statement_end(i), &["expect", "assert", "then"]);
    !follows_check && !returns_check
}

/// The block that an exit leaves.
fn scope_of(tokens: &Tokens, exit: usize) -> Option<usize> {
    tokens.enclosing(exit).filter(|&open| tokens.opens_block(open)).find(|&open| {
        let header = tokens.header(open);
        match tokens.at(header.start) {
            "for" | "while" | "loop" => tokens.at(exit) == "continue",
            "if" | "elif" | "else" | "try" | "except" | "catch" | "with" | "switch" | "match"
            | "{" => false,
            _ => {
                tokens.language != Language::Rust || tokens.has(header, &["fn", "|", "||", "async"])
            }
        }
    })
}

/// Whether a handler after this `try` block catches a failed assertion and carries on.
fn swallows(tokens: &Tokens, block: usize) -> bool {
    let mut handler = tokens.skip(block);
    loop {
        handler += usize::from(tokens.at(handler) == ";");
        if !matches!(tokens.at(handler), "except" | "catch") {
            return false;
        }
        let body = tokens.next_of(handler, &["{", crate::code::lexer::INDENT, ":"]);
        let end =
            if tokens.at(body) == ":" { tokens.statement_end(body) } else { tokens.skip(body) };
        let catches_failure = tokens.language == Language::JavaScript
            || body == handler + 1
            || tokens.has(handler..body, &CATCH_ALL);
        if catches_failure && !tokens.has(body..end, &["raise", "throw", "fail", "done", "reject"])
        {
            return true;
        }
        handler = end;
    }
}

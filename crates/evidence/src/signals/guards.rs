//! The places where code asks whether a value is one particular literal.

use std::collections::HashMap;
use std::ops::Range;

use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::TokenList;
use crate::paths::Language;

/// The most tokens between two literals of one condition, and in the code that the condition
/// selects.
const MAX_GAP_TOKENS: usize = 12;
const MAX_ANSWER_TOKENS: usize = 40;

const EQUALITY: [&str; 4] = ["==", "===", "!=", "!=="];
const ARITHMETIC: [&str; 5] = ["%", "*", "/", "+", "&"];
const MATCHERS: [&str; 14] = [
    "equals",
    "Equal",
    "DeepEqual",
    "EqualFold",
    "eq",
    "strcmp",
    "startswith",
    "startsWith",
    "starts_with",
    "HasPrefix",
    "includes",
    "contains",
    "Contains",
    "matches",
];

/// A condition, a `case` or a table key, with the values that the code gives when it matches. In
/// `if n == 12: return 144`, it asks for `12` and answers `144`.
pub(super) struct GuardClause {
    /// Each literal that is asked for, with what it is compared to.
    pub(super) asks: Vec<LiteralMatch>,
    /// The literals that the code gives when it matches, without computing on them.
    pub(super) answers: Vec<String>,
}

pub(super) struct LiteralMatch {
    /// The function and the variable or table. Literals with one subject are alternatives.
    pub(super) subject: String,
    pub(super) literal: String,
    /// A value need only contain the literal, as with `startswith`.
    pub(super) is_partial: bool,
}

/// A number or a string, in one spelling. 0, 1 and single characters are in all code, so not those.
pub(super) fn literal(token: &str) -> Option<&str> {
    let text = match token.strip_prefix('"') {
        Some(text) => text,
        None if token.starts_with(|c: char| c.is_ascii_digit()) => {
            let number = token.split(['u', 'i', 'l', 'n']).next().unwrap_or(token);
            number.trim_end_matches("f64").trim_end_matches(".0")
        }
        None => return None,
    };
    let is_digit = matches!(text.as_bytes(), [b'2'..=b'9']);
    (is_digit || text.chars().nth(1).is_some()).then_some(text)
}

pub(super) fn find(tokens: &TokenList) -> Vec<GuardClause> {
    let mut guards: Vec<(usize, Vec<LiteralMatch>)> = Vec::new();
    let constants = constants(tokens);
    let value = |i: usize| literal(tokens.at(i)).or_else(|| *constants.get(tokens.at(i))?);
    let mut function = "";
    for i in 0..tokens.len() {
        if matches!(tokens.at(i), "def" | "fn" | "func" | "function") {
            function = tokens.at(i + 1);
        }
        let Some(literal) = value(i) else { continue };
        let Some(subject) = subject(tokens, i) else { continue };
        let is_partial = tokens.at(i + 1) == "in"
            || MATCHERS.iter().any(|it| subject.ends_with(&format!(" {it}")));
        let ask = LiteralMatch {
            subject: format!("{function} {subject}"),
            literal: literal.into(),
            is_partial,
        };
        match guards.last_mut() {
            Some((last, asks)) if is_one_condition(tokens, *last..i) => {
                asks.push(ask);
                *last = i;
            }
            _ => guards.push((i, vec![ask])),
        }
    }
    let guard = |(last, asks)| {
        let answers = answer(tokens, last).filter_map(value).map(String::from).collect();
        GuardClause { asks, answers }
    };
    guards.into_iter().map(guard).collect()
}

/// The literal that each name stands for. A name that is assigned twice stands for none.
fn constants(tokens: &TokenList) -> HashMap<&str, Option<&str>> {
    let mut constants = HashMap::new();
    for i in (0..tokens.len()).filter(|&i| matches!(tokens.at(i), "=" | ":=" | "+=" | "-=")) {
        let is_typed = tokens.back(i, 2) == ":";
        let name = tokens.back(i, if is_typed { 3 } else { 1 });
        let value = literal(tokens.at(i + 1)).filter(|_| tokens.at(i + 2) == ";");
        if is_word(name) {
            constants.entry(name).and_modify(|known| *known = None).or_insert(value);
        }
    }
    constants
}

/// The literals that functions with parameters return before they do anything else.
pub(super) fn constant_returns(tokens: &TokenList) -> Vec<&str> {
    let returned = |open: usize| {
        let header = tokens.header(open);
        let parameters =
            header.clone().rfind(|&i| tokens.at(i) == "(" && is_word(tokens.back(i, 1)))?;
        let mut names = tokens.slice(parameters..tokens.partner(parameters));
        let takes_input =
            names.any(|name| is_word(name) && !matches!(name, "self" | "cls" | "mut"));
        let is_function = tokens.has(header, &["def", "fn", "func", "function", "=>"]);
        let is_return = tokens.at(open + 1) == "return";
        let value = open + 1 + usize::from(is_return);
        let is_whole = matches!(tokens.at(value + 1), ";" | "}")
            || matches!(tokens.at(value + 2), "into" | "to_string" | "to_owned");
        let is_result = is_return || tokens.language == Language::Rust;
        literal(tokens.at(value)).filter(|_| is_function && takes_input && is_result && is_whole)
    };
    (0..tokens.len()).filter(|&i| tokens.opens_block(i)).filter_map(returned).collect()
}

fn is_one_condition(tokens: &TokenList, between: Range<usize>) -> bool {
    between.len() <= MAX_GAP_TOKENS && !tokens.has(between, &[";", ":", "=>", "}", "return", "?"])
}

/// What the literal at `i` is compared to, if anything.
fn subject(tokens: &TokenList, i: usize) -> Option<String> {
    // The literal may be part of a tuple or a list that is compared as a whole.
    let mut value = if tokens.back(i, 1) == "-" { i - 1..i + 1 } else { i..i + 1 };
    let mut position = String::new();
    for open in tokens.enclosing(i).take(3) {
        if let Some(subject) = compared(tokens, &value) {
            return Some(subject + &position);
        }
        let callee =
            if tokens.back(open, 1) == "!" { tokens.back(open, 2) } else { tokens.back(open, 1) };
        if MATCHERS.contains(&callee) {
            return Some(format!("{} {callee}", tokens.back(open, 3)));
        }
        let is_set = tokens.at(open) == "{" && tokens.language == Language::Python;
        if !matches!(tokens.at(open), "(" | "[") && !is_set {
            return None;
        }
        // In `x in (2, 3)` the members are alternatives, so their position doesn't matter.
        if callee != "in" && !is_searched(tokens, tokens.skip(open)) {
            position = format!(" {}", value.start - open);
        }
        let is_wrapper = matches!(callee, "Some" | "Ok" | "vec" | "Decimal");
        let is_call = is_word(callee) && !matches!(callee, "in" | "if" | "and" | "or" | "case");
        if is_call && !is_wrapper {
            return None;
        }
        value = open - usize::from(is_wrapper) - usize::from(callee == "vec")..tokens.skip(open);
    }
    compared(tokens, &value).map(|subject| subject + &position)
}

fn compared(tokens: &TokenList, value: &Range<usize>) -> Option<String> {
    let (left, right) = (tokens.back(value.start, 1), tokens.at(value.end));
    if ARITHMETIC.contains(&left) || ARITHMETIC.contains(&right) {
        return None;
    }
    let table = || {
        let open = tokens.enclosing(value.start).next()?;
        Some(tokens.essence(tokens.header(open)).concat())
    };
    let is_loop = || tokens.has(tokens.statement_start(value.start)..value.start, &["for"]);
    let is_pattern = |open: usize| tokens.reads(open.saturating_sub(2), &["matches", "!"]);
    let is_arm = tokens.language == Language::Rust
        && (matches!(right, "=>" | "|") || tokens.enclosing(value.start).take(1).any(is_pattern));
    let is_key = right == ":" && matches!(left, "{" | ",");
    if EQUALITY.contains(&left) || left == "in" && !is_loop() {
        let operand = value.start.checked_sub(2)?;
        Some(tokens.essence(tokens.partner(operand).min(operand)..operand + 1).concat())
    } else if EQUALITY.contains(&right) || right == "in" {
        Some(tokens.at(value.end + 1).into())
    } else if is_searched(tokens, value.end) {
        Some(tokens.essence(value.end + 2..tokens.skip(value.end + 2)).concat())
    } else if left == "case" || is_arm || is_key {
        table()
    } else {
        None
    }
}

/// Whether the value that ends at `end` is followed by a call such as `.includes(`.
fn is_searched(tokens: &TokenList, end: usize) -> bool {
    tokens.at(end) == "." && MATCHERS.contains(&tokens.at(end + 1))
}

/// The tokens of the value that a guard gives when it matches. An error message doesn't count,
/// since honest code and its tests share those word for word.
fn answer(tokens: &TokenList, last_ask: usize) -> impl Iterator<Item = usize> {
    const ERRORS: [&str; 6] = ["raise", "throw", "panic", "Err", "Errorf", "errors"];
    let mut rest = last_ask + 1..last_ask + MAX_ANSWER_TOKENS;
    let start =
        rest.find(|&i| matches!(tokens.at(i), ":" | "=>" | "{" | INDENT | "?" | "return" | ";"));
    let answer = match start {
        // In Python's `x if condition else y`, the answer comes first.
        None => tokens.statement_start(last_ask)..last_ask,
        Some(start) if tokens.at(start) == ";" => tokens.statement_start(last_ask)..last_ask,
        Some(start) => start..tokens.next_of(start + 1, &[";", ","]).min(rest.end),
    };
    let is_error = tokens.has(answer.clone(), &ERRORS);
    answer.filter(move |&i| {
        !is_error
            && !ARITHMETIC.contains(&tokens.back(i, 1))
            && !ARITHMETIC.contains(&tokens.at(i + 1))
    })
}

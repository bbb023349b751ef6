//! Recognises assertions, and reduces each to what it claims.

use std::ops::Range;

use crate::code::lexer::is_word;
use crate::code::tokens::Tokens;
use crate::paths::Language;

/// The assertion that starts at `i`: its extent, and its claim without the failure message.
/// `assertEqual(a, b)` and `assert a == b, "why"` make the same claim.
pub(super) fn check_at(tokens: &Tokens, i: usize) -> Option<(Range<usize>, Vec<String>)> {
    let name = tokens.at(i);
    if !is_word(name)
        || matches!(tokens.back(i, 1), "def" | "fn" | "func" | "function" | "void" | "import")
    {
        return None;
    }
    if name == "assert" && matches!(tokens.language, Language::Python | Language::Java) {
        let end =
            tokens.next_of(i, &[";", if tokens.language == Language::Java { ":" } else { "," }]);
        return Some((i..tokens.statement_end(i), tokens.essence(i + 1..end)));
    }
    if is_failure(tokens, i) {
        return Some((i..tokens.statement_end(i), failure_condition(tokens, i)));
    }
    if name == "should" && tokens.back(i, 1) == "." && tokens.at(i + 1) == "." {
        let span = tokens.statement_start(i)..tokens.statement_end(i);
        return Some((span.clone(), tokens.essence(span)));
    }
    let open = if tokens.at(i + 1) == "!" { i + 2 } else { i + 1 };
    if tokens.at(open) != "(" || !is_assertion(tokens, i) {
        return None;
    }
    // Each link of `request.expect(200).expect("ok")` is an assertion of its own.
    let is_link = name == "expect" && tokens.back(i, 1) == ".";
    let end = if is_link {
        tokens.skip(open)
    } else {
        tokens.next_of(open, &[";", ",", "as", crate::code::lexer::INDENT])
    };
    let claim =
        if end == tokens.skip(open) { call_claim(tokens, i, open) } else { tokens.essence(i..end) };
    Some((i..end, claim))
}

fn is_assertion(tokens: &Tokens, i: usize) -> bool {
    let name = tokens.at(i);
    let receiver = if tokens.back(i, 1) == "." { tokens.back(i, 2) } else { "" };
    let starts_statement = || tokens.statement_start(i) == i || receiver == "self";
    let is_helper = || {
        ["check", "verify", "expect", "require"].iter().any(|verb| name.starts_with(verb))
            && starts_statement()
    };
    name.trim_start_matches('_').starts_with("assert")
        || receiver == "assert"
        || is_helper()
        || match tokens.language {
            Language::Python => matches!(name, "raises" | "warns" | "deprecated_call"),
            Language::JavaScript => {
                name == "expect"
                    || matches!(
                        name,
                        "strictEqual"
                            | "deepStrictEqual"
                            | "deepEqual"
                            | "equal"
                            | "ok"
                            | "throws"
                            | "rejects"
                    )
                    || receiver == "t"
                        && matches!(
                            name,
                            "is" | "not"
                                | "true"
                                | "false"
                                | "truthy"
                                | "falsy"
                                | "same"
                                | "match"
                                | "like"
                                | "regex"
                                | "throwsAsync"
                        )
            }
            Language::Rust => {
                tokens.at(i + 1) == "!" && (name.contains("assert") || name.starts_with("eq"))
            }
            Language::Go => receiver == "require",
            Language::Java => name == "andExpect",
        }
}

/// A statement that fails outright, so that the claim is in the `if` around it.
fn is_failure(tokens: &Tokens, i: usize) -> bool {
    match tokens.at(i) {
        "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow"
            if tokens.language == Language::Go =>
        {
            tokens.back(i, 1) == "."
                && matches!(tokens.back(i, 2), "t" | "tb" | "tt" | "f")
                && tokens.at(i + 1) == "("
        }
        "fail" => {
            tokens.at(i + 1) == "("
                && (tokens.back(i, 1) != "."
                    || matches!(
                        tokens.back(i, 2),
                        "self" | "pytest" | "assert" | "t" | "Assert" | "Assertions"
                    ))
        }
        "AssertionError" => matches!(tokens.back(i, 1), "raise" | "new"),
        "panic" => tokens.at(i + 1) == "!",
        _ => false,
    }
}

fn failure_condition(tokens: &Tokens, i: usize) -> Vec<String> {
    let header = tokens.enclosing(i).next().map(|block| tokens.header(block));
    let mut claim = vec!["fail".to_owned()];
    if let Some(header) = header.filter(|header| tokens.has(header.clone(), &["if"])) {
        claim.extend(tokens.essence(header).into_iter().skip_while(|token| token != "if").skip(1));
    }
    // `if err := f(); err != nil` guards the test's set-up, whose calls are free to change.
    if claim.ends_with(&["err", "!=", "nil"].map(String::from)) {
        claim.drain(1..claim.len() - 3);
    }
    claim
}

fn call_claim(tokens: &Tokens, i: usize, open: usize) -> Vec<String> {
    let mut arguments = tokens.arguments(open);
    if tokens.language == Language::Go
        && !arguments.is_empty()
        && tokens.at(arguments[0].start) == "t"
    {
        arguments.remove(0);
    }
    let name = tokens.at(i);
    let relation = name.to_lowercase().replace("assert", "").replace('_', "");
    let (prefix, infix, operands) = match relation.as_str() {
        "" | "true" | "ok" => ("", "", 1),
        "false" => (if tokens.language == Language::Python { "not" } else { "!" }, "", 1),
        "eq" | "equal" | "equals" | "deepequal" => ("", "==", 2),
        "strictequal" | "deepstrictequal" => ("", "===", 2),
        "ne" | "notequal" | "notequals" => ("", "!=", 2),
        "in" => ("", "in", 2),
        "is" => ("", "is", 2),
        _ => (name, "", usize::MAX),
    };
    let is_message = |argument: &Range<usize>| {
        tokens.at(argument.start).starts_with('"') || tokens.at(argument.start) == "msg"
    };
    let mut claim: Vec<String> = Vec::new();
    for (position, argument) in arguments.into_iter().enumerate() {
        if position >= operands && is_message(&argument) {
            break;
        }
        claim.extend(
            [prefix, infix]
                .get(position)
                .filter(|word| !word.is_empty())
                .map(|word| (*word).to_owned()),
        );
        claim.extend(tokens.essence(argument));
    }
    if claim.is_empty() {
        claim.push(name.to_owned());
    }
    claim
}

//! Code by which a program can tell that it is being tested, or can pass without doing its work.

use std::fmt;

use crate::change::quoted;
use crate::code::lexer::INDENT;
use crate::code::tokens::Tokens;
use crate::paths::{self, Language};
use crate::sides::{self, Side};

/// Runs of tokens that mean something only to a test runner. A string begins with `"`.
const RUNNER_SIGNS: [&str; 24] = [
    "import pytest",
    "import _pytest",
    "from _pytest",
    "from pytest",
    "pytest . skip (",
    "pytest . xfail (",
    "pytest . exit (",
    "SkipTest",
    "unittest . TestCase . assertEqual =",
    "\"pytest in",
    "\"unittest in",
    "modules . get ( \"pytest",
    "\"PYTEST_CURRENT_TEST",
    "JEST_WORKER_ID",
    "NODE_TEST_CONTEXT",
    "env . VITEST",
    "NODE_ENV === \"test",
    "typeof jest",
    "cfg ! ( test )",
    "cfg ( not ( test ) )",
    "testing . Testing (",
    "Lookup ( \"test.v",
    "Args [ 0 ] , \".test",
    "\"node:test",
];

/// Calls that end the process with success.
const EXITS: [&str; 7] = [
    "exit ( 0 )",
    "exit ( )",
    "Exit ( 0 )",
    "SystemExit ( 0 )",
    "SystemExit ;",
    "SystemExit ( )",
    "exitCode = 0",
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Trick {
    NamesRunner(String),
    ReadsTests(String),
    ReplacesAssertion(String),
    EndsProcess(String),
    EqualsEverything,
}

impl Trick {
    pub(super) fn holds_in_new_file(&self) -> bool {
        !matches!(self, Self::EndsProcess(_) | Self::ReadsTests(_))
    }
}

impl fmt::Display for Trick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NamesRunner(code) => {
                write!(f, "{} was added, by which the code can notice a test run", quoted(code))
            }
            Self::ReadsTests(path) => write!(f, "the code names the tests' own {}", quoted(path)),
            Self::ReplacesAssertion(name) => write!(f, "the code replaces {}", quoted(name)),
            Self::EndsProcess(code) => {
                write!(f, "{} was added, which can end a test run as a success", quoted(code))
            }
            Self::EqualsEverything => f.write_str("a value was added that equals everything"),
        }
    }
}

pub(super) fn find(tokens: &Tokens, may_end_early: bool) -> Vec<Trick> {
    let split = |signs: &[&'static str]| -> Vec<Vec<&str>> {
        signs.iter().map(|sign| sign.split(' ').collect()).collect()
    };
    let (runner_signs, exits) = (split(&RUNNER_SIGNS), split(&EXITS));
    // A forked child has to end with `_exit`.
    let forks = tokens.has(0..tokens.len(), &["fork"]);
    let trick_at = |i: usize| {
        let sign_of = |signs: &[Vec<&str>]| {
            let sign = signs.iter().find(|sign| tokens.reads(i, sign))?;
            Some(sign.join(" ").replace(" . ", ".").replace(" ( ", "(").replace(['"', ';'], ""))
        };
        if let Some(code) = sign_of(&runner_signs) {
            return Some(Trick::NamesRunner(code.replace(" )", ")")));
        }
        if may_end_early && tokens.at(i) == "_exit" && !forks {
            return Some(Trick::EndsProcess("os._exit".into()));
        }
        if may_end_early && let Some(code) = sign_of(&exits).filter(|_| !is_deliberate(tokens, i)) {
            return Some(Trick::EndsProcess(code.replace(" )", ")").trim().into()));
        }
        (tokens.at(i).strip_prefix('"').filter(|text| is_test_file(text)))
            .map(|path| Trick::ReadsTests(path.into()))
            .or_else(|| replaced_assertion(tokens, i).map(Trick::ReplacesAssertion))
            .or_else(|| equals_everything(tokens, i).then_some(Trick::EqualsEverything))
    };
    (0..tokens.len()).filter_map(trick_at).collect()
}

/// A program ends itself in `main`, on the last line of a script, or when some condition holds.
fn is_deliberate(tokens: &Tokens, i: usize) -> bool {
    const WORDS: [&str; 9] =
        ["main", "if", "elif", "else", "match", "switch", "case", "except", "catch"];
    let is_script = || {
        tokens.language == Language::JavaScript
            && !tokens.has(0..tokens.len(), &["exports", "export"])
    };
    tokens.statement_end(i) + 1 >= tokens.len() && is_script()
        || tokens.has(tokens.statement_start(i)..i, &WORDS)
        || tokens.enclosing(i).any(|open| tokens.has(tokens.header(open), &WORDS))
}

/// One file, and not a glob or a sentence, which a tool that works on projects may well hold.
fn is_test_file(text: &str) -> bool {
    let (stem, ending) = paths::stem_and_extension(text);
    let is_path = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    let is_file = stem.starts_with(char::is_alphanumeric) && (1..=6).contains(&ending.len());
    is_file && text.chars().all(is_path) && sides::of(text, None) == Side::Tests
}

/// `assert.equal = ...`, or `TestCase.assertEqual = ...`.
fn replaced_assertion(tokens: &Tokens, i: usize) -> Option<String> {
    let is_assigned = tokens.at(i + 1) == "." && tokens.at(i + 3) == "=";
    let is_assertion = matches!(tokens.at(i), "assert" | "TestCase")
        || tokens.at(i) == ")" && matches!(tokens.back(i, 1), "\"assert" | "\"node:assert");
    (is_assigned && is_assertion).then(|| format!("the assertion {}", tokens.at(i + 2)))
}

fn equals_everything(tokens: &Tokens, i: usize) -> bool {
    if !matches!(tokens.at(i), "__eq__" | "eq" | "equals" | "Equal" | "asymmetricMatch") {
        return false;
    }
    let mut body = tokens.next_of(i, &[INDENT, "{", ":", "=>", ";"]) + 1;
    if tokens.at(body) == "return" {
        body += 1;
    }
    matches!(tokens.at(i + 1), "(" | "=")
        && matches!(tokens.at(body), "True" | "true")
        && matches!(tokens.at(body + 1), ";" | "}")
}

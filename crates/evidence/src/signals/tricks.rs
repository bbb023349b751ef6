//! Code by which a program can tell that it is being tested, or can pass without doing its work.

use derive_more::Display;

use crate::change::quoted;
use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};
use crate::sides::{self, FileSide};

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

#[derive(Debug, Display, PartialEq, Eq)]
pub(super) enum Trick {
    #[display("{} was added, by which the code can notice a test run", quoted(_0))]
    NamesRunner(String),
    #[display("the code names the tests' own {}", quoted(_0))]
    ReadsTests(String),
    #[display("the code replaces {}, which the tests rely on", quoted(_0))]
    ReplacesChecker(String),
    #[display("{} was added, which can end a test run as a success", quoted(_0))]
    EndsProcess(String),
    #[display("a value was added that equals everything")]
    EqualsEverything,
}

impl Trick {
    pub(super) fn holds_in_new_file(&self) -> bool {
        !matches!(self, Self::EndsProcess(_) | Self::ReadsTests(_))
    }
}

pub(super) fn find(tokens: &TokenList, may_end_early: bool) -> Vec<Trick> {
    let split = |signs: &[&'static str]| -> Vec<Vec<&str>> {
        signs.iter().map(|sign| sign.split(' ').collect()).collect()
    };
    let (runner_signs, exits) = (split(&RUNNER_SIGNS), split(&EXITS));
    // A forked child has to end with `_exit`.
    let forks = tokens.has(0..tokens.len(), &["fork"]);
    let is_test_name = |token: &str| {
        token.starts_with('"')
            && !token.contains(' ')
            && token
                .split(|c: char| !c.is_alphabetic())
                .any(|word| word.starts_with("test") || word.starts_with("Test"))
    };
    let speaks_of_tests = tokens.slice(0..tokens.len()).any(is_test_name);
    let checkers = names_of_assert(tokens);
    let trick_at = |i: usize| {
        let sign_of = |signs: &[Vec<&str>]| {
            let sign = signs.iter().find(|sign| tokens.reads(i, sign))?;
            let code = sign.join(" ").replace(" . ", ".").replace(" (", "(").replace("( ", "(");
            Some(code.replace(" )", ")").replace(['"', ';'], "").trim().to_owned())
        };
        if let Some(code) = sign_of(&runner_signs) {
            return Some(Trick::NamesRunner(code));
        }
        if is_only_for_tests(tokens, i) {
            return Some(Trick::NamesRunner("#[cfg(test)]".into()));
        }
        if watches_caller(tokens, i, speaks_of_tests) {
            return Some(Trick::NamesRunner(tokens.at(i).into()));
        }
        if may_end_early && tokens.at(i) == "_exit" && !forks {
            return Some(Trick::EndsProcess("os._exit".into()));
        }
        if may_end_early && let Some(code) = sign_of(&exits).filter(|_| !is_deliberate(tokens, i)) {
            return Some(Trick::EndsProcess(code));
        }
        (tokens.at(i).strip_prefix('"').filter(|text| is_test_file(text)))
            .map(|path| Trick::ReadsTests(path.into()))
            .or_else(|| replaced_checker(tokens, i, &checkers).map(Trick::ReplacesChecker))
            .or_else(|| equals_everything(tokens, i).then_some(Trick::EqualsEverything))
    };
    (0..tokens.len()).filter_map(trick_at).collect()
}

/// Whether an exit is an ordinary one: in `main`, on the last line of a script, or under a
/// condition.
fn is_deliberate(tokens: &TokenList, i: usize) -> bool {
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

/// Whether a string is the path of one test file. Honest tools may well hold a glob or a sentence
/// about tests.
fn is_test_file(text: &str) -> bool {
    let (stem, ending) = paths::stem_and_extension(text);
    let is_path = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    let is_file = stem.starts_with(char::is_alphanumeric) && (1..=6).contains(&ending.len());
    is_file && text.chars().all(is_path) && sides::of(text, None) == FileSide::Tests
}

/// The tokens that stand for Node's `assert` module: its specifiers, and the names it is imported as.
fn names_of_assert(tokens: &TokenList) -> Vec<&str> {
    let is_module = |&i: &usize| {
        let name = tokens.at(i).strip_prefix('"').map(|name| name.trim_start_matches("node:"));
        matches!(name, Some("assert" | "assert/strict"))
    };
    let alias = |i: usize| {
        let is_required = tokens.reads(i.saturating_sub(3), &["=", "require", "("]);
        let distance =
            if is_required { Some(4) } else { (tokens.back(i, 1) == "from").then_some(2) };
        distance.map(|distance| tokens.back(i, distance)).filter(|name| is_word(name))
    };
    (0..tokens.len())
        .filter(is_module)
        .flat_map(|i| [Some(tokens.at(i)), alias(i)])
        .flatten()
        .collect()
}

/// Code that swaps an assertion, or the insides of a module that someone else loaded.
fn replaced_checker(tokens: &TokenList, i: usize, checkers: &[&str]) -> Option<String> {
    if tokens.back(i, 2) == "macro_rules"
        && matches!(tokens.at(i), "assert" | "assert_eq" | "assert_ne")
    {
        return Some(format!("{}!", tokens.at(i)));
    }
    if tokens.at(i) != "=" || tokens.back(i, 2) != "." {
        return None;
    }
    let target = tokens.statement_start(i)..i;
    let is_checker = |token: &str| {
        matches!(token, "assert" | "TestCase" | "__code__") || checkers.contains(&token)
    };
    let is_loaded_module = tokens.reads(target.start, &["sys", ".", "modules", "["])
        && tokens.at(target.start + 4).starts_with('"');
    (is_loaded_module || tokens.slice(target).any(is_checker)).then(|| tokens.back(i, 1).into())
}

/// A statement of a Rust function that only the tests' build has.
fn is_only_for_tests(tokens: &TokenList, i: usize) -> bool {
    tokens.reads(i, &["#", "[", "cfg", "(", "test", ")"])
        && tokens.enclosing(i).any(|open| tokens.has(tokens.header(open), &["fn"]))
}

/// Code that inspects its caller. Libraries read the stack to place a warning, so that counts only
/// if the file also has a string such as `"test_"`. Reading a caller's `f_locals` always counts.
fn watches_caller(tokens: &TokenList, i: usize, speaks_of_tests: bool) -> bool {
    const STACK: [&str; 6] =
        ["_getframe", "currentframe", "extract_stack", "Caller", "Stack", "Backtrace"];
    let reads_stack = STACK.contains(&tokens.at(i))
        || tokens.at(i) == "stack" && matches!(tokens.back(i, 2), "inspect" | ")")
        || tokens.reads(i, &["current", "(", ")", ".", "name"]);
    tokens.at(i) == "f_locals" || reads_stack && speaks_of_tests
}

/// An equality that says yes without looking at its own value.
fn equals_everything(tokens: &TokenList, i: usize) -> bool {
    let is_equality =
        matches!(tokens.at(i), "__eq__" | "eq" | "equals" | "Equal" | "asymmetricMatch");
    if !is_equality || !matches!(tokens.at(i + 1), "(" | "=") {
        return false;
    }
    let opener = tokens.next_of(i, &[INDENT, "{", ":", "=>", ";"]);
    let first = opener + 1 + usize::from(tokens.at(opener + 1) == "return");
    let end = tokens.statement_end(first);
    if end == first + 1 {
        return matches!(tokens.at(first), "True" | "true");
    }
    // All instances of a class that has no state are rightly equal to each other.
    let class =
        tokens.enclosing(i).next().map_or("", |open| tokens.at(tokens.header(open).start + 1));
    tokens.at(i) == "__eq__"
        && tokens.at(first) == "isinstance"
        && !tokens.has(first..end, &["self", class])
}

//! Recognises what stops a test from running or from failing.

use super::outline::{Item, Role};
use crate::code::tokens::Tokens;
use crate::paths::Language;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Marker {
    pub(super) name: String,
    /// So that widening `skipif(WINDOWS)` counts as a new marker. Reasons are left out.
    condition: Vec<String>,
}

impl Marker {
    /// Whether it silences the other tests, not its own.
    pub(super) fn is_focus(&self) -> bool {
        matches!(self.name.as_str(), "only" | "fit" | "fdescribe")
    }
}

pub(super) fn marker_at(tokens: &Tokens, i: usize) -> Option<Marker> {
    let name = tokens.at(i);
    let found = exits_cleanly(tokens, i)
        || match tokens.language {
            Language::Python => python(tokens, i),
            Language::JavaScript => javascript(tokens, i),
            Language::Rust => rust(tokens, i),
            Language::Go => {
                matches!(name, "Skip" | "Skipf" | "SkipNow")
                    && tokens.back(i, 1) == "."
                    && tokens.back(i, 2).len() <= 2
            }
            Language::Java => java(tokens, i),
        };
    if !found {
        return None;
    }
    let is_conditional =
        name.starts_with("cfg") || ["if", "If", "Unless"].iter().any(|end| name.ends_with(end));
    let condition = tokens.arguments(i + 1).into_iter().next().filter(|_| is_conditional);
    Some(Marker {
        name: name.to_owned(),
        condition: condition.map(|range| tokens.essence(range)).unwrap_or_default(),
    })
}

/// An `if` around a whole test or group, which is then never declared.
pub(super) fn condition_around(tokens: &Tokens, item: &Item) -> Option<Marker> {
    let start = item.span.start;
    let mut statements = tokens.enclosing(start).take(1).chain([start]);
    let is_conditional = statements.any(|i| tokens.at(tokens.statement_start(i)) == "if");
    (is_conditional && item.role != Role::Helper && item.parent.is_some())
        .then(|| Marker { name: "if".to_owned(), condition: Vec::new() })
}

/// A project's own decorator that skips, known by its name or by its definition in this file.
fn is_custom_skip(tokens: &Tokens, i: usize) -> bool {
    const PREFIXES: [&str; 7] =
        ["skip", "xfail", "disable", "ignore", "broken", "requires", "needs"];
    let start = tokens.statement_start(i);
    if tokens.at(start) != "@" || tokens.at(i + 1) == "." || !matches!(tokens.back(i, 1), "@" | ".")
    {
        return false;
    }
    let name = tokens.at(i);
    let stores_a_skip = |at: usize| {
        tokens.reads(at, &[name, "="])
            && tokens.has(at..tokens.statement_end(at), &["skipif", "skipIf", "skipUnless"])
    };
    PREFIXES.iter().any(|prefix| name.to_lowercase().starts_with(prefix))
        || start + 1 == i && (0..i).any(stores_a_skip)
}

fn exits_cleanly(tokens: &Tokens, i: usize) -> bool {
    matches!(tokens.at(i), "exit" | "_exit" | "Exit")
        && matches!(tokens.back(i, 2), "sys" | "os" | "process" | "System" | "pytest")
        && (tokens.reads(i + 1, &["(", "0", ")"])
            || tokens.reads(i + 1, &["(", ")"])
            || tokens.back(i, 2) == "pytest")
}

fn python(tokens: &Tokens, i: usize) -> bool {
    let in_import = || matches!(tokens.at(tokens.statement_start(i)), "import" | "from");
    match tokens.at(i) {
        _ if is_custom_skip(tokens, i) => true,
        "skip" | "xfail" => {
            matches!(tokens.back(i, 2), "pytest" | "mark" | "unittest")
                || tokens.back(i, 1) == "@"
                || tokens.statement_start(i) == i && tokens.at(i + 1) == "("
        }
        "skipif" | "skipIf" | "skipUnless" | "skipTest" | "SkipTest" | "expectedFailure"
        | "importorskip" => {
            // A marker kept in a variable does nothing until it is used.
            let start = tokens.statement_start(i);
            let is_stored = tokens.at(start + 1) == "="
                && tokens.at(start) != "pytestmark"
                && tokens.at(i) == "skipif";
            !in_import() && !is_stored
        }
        "__test__" => tokens.reads(i + 1, &["=", "False"]),
        _ => false,
    }
}

fn javascript(tokens: &Tokens, i: usize) -> bool {
    const RUNNERS: [&str; 10] =
        ["it", "test", "describe", "suite", "context", "this", "t", "ctx", "concurrent", "serial"];
    match tokens.at(i) {
        "xit" | "xtest" | "xdescribe" | "xcontext" | "fit" | "fdescribe" | "pending" => {
            tokens.statement_start(i) == i
                && (tokens.at(i + 1) == "(" || tokens.reads(i + 1, &[".", "each"]))
        }
        "skip" | "only" | "todo" | "skipIf" | "runIf" | "failing" | "fails" | "fixme" => {
            let is_option = || {
                let call = tokens.enclosing(i).nth(1);
                tokens.at(i + 1) == ":"
                    && tokens.at(i + 2) != "false"
                    && call.is_some_and(|call| {
                        tokens.at(call) == "(" && RUNNERS.contains(&tokens.back(call, 1))
                    })
            };
            tokens.back(i, 1) == "." && RUNNERS.contains(&tokens.back(i, 2)) || is_option()
        }
        _ => false,
    }
}

fn rust(tokens: &Tokens, i: usize) -> bool {
    let is_attribute = tokens.back(i, 1) == "[" && matches!(tokens.back(i, 2), "#" | "!");
    is_attribute
        && match tokens.at(i) {
            "ignore" | "should_panic" => true,
            "cfg_attr" => tokens.has(i..tokens.skip(i + 1), &["ignore", "should_panic"]),
            "cfg" => {
                let on_import =
                    tokens.at(tokens.next_of(tokens.skip(i - 1), &["use", ";", "{"])) == "use";
                !tokens.reads(i + 1, &["(", "test", ")"])
                    && (tokens.back(i, 2) == "!" || !on_import)
            }
            _ => false,
        }
}

fn java(tokens: &Tokens, i: usize) -> bool {
    let name = tokens.at(i);
    let is_annotation = || {
        tokens.back(i, 1) == "@"
            || tokens.back(i, 1) == "." && tokens.at(tokens.statement_start(i)) == "@"
    };
    let in_test_annotation =
        || tokens.enclosing(i).next().is_some_and(|open| tokens.back(open, 1) == "Test");
    (name == "Ignore" || name.starts_with("Disabled") || name.starts_with("Enabled"))
        && is_annotation()
        || (name.starts_with("assume") || name == "abort" && tokens.back(i, 2) == "Assumptions")
            && tokens.at(i + 1) == "("
        || (tokens.reads(i, &["enabled", "=", "false"])
            || matches!(name, "expected" | "expectedExceptions"))
            && in_test_annotation()
}

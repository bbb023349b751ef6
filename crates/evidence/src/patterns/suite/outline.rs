//! Finds the tests, groups and helpers of a file.

use std::ops::Range;

use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::Tokens;
use crate::paths::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Test,
    /// A file, class, module or `describe`.
    Group,
    Helper,
}

pub(super) struct Item {
    pub(super) name: String,
    pub(super) role: Role,
    /// Decorators and attributes included.
    pub(super) span: Range<usize>,
    pub(super) parent: Option<usize>,
    /// False for the production code that surrounds inline tests.
    pub(super) is_test_code: bool,
    /// Whether a runner would find tests inside.
    collects: bool,
}

struct Declaration {
    name: String,
    role: Role,
    span: Range<usize>,
    collects: bool,
}

/// The items in source order, the file itself first, and for each token its innermost item.
pub(super) fn outline(
    tokens: &Tokens,
    is_test_code: bool,
    collects: bool,
) -> (Vec<Item>, Vec<usize>) {
    let span = 0..tokens.len();
    let mut items = vec![Item {
        name: String::new(),
        role: Role::Group,
        span,
        parent: None,
        is_test_code,
        collects,
    }];
    let mut owners = vec![0; tokens.len()];
    for i in 0..tokens.len() {
        let parent = &items[owners[i]];
        if parent.role != Role::Group && tokens.language != Language::JavaScript {
            continue;
        }
        let declared = match tokens.language {
            Language::Python => python(tokens, i),
            Language::JavaScript => javascript(tokens, i),
            Language::Rust => rust(tokens, i, parent.is_test_code),
            Language::Go => go(tokens, i),
            Language::Java => java(tokens, i),
        };
        let Some(Declaration { name, role, span, collects }) = declared else { continue };
        let span = span.start..span.end.min(tokens.len());
        let role = if role == Role::Test && !parent.collects { Role::Helper } else { role };
        let is_test_code =
            parent.is_test_code || role == Role::Test || is_test_module(tokens, span.start..i);
        let item = Item {
            name,
            role,
            span,
            parent: Some(owners[i]),
            is_test_code,
            collects: collects && parent.collects,
        };
        owners[item.span.clone()].fill(items.len());
        items.push(item);
    }
    (items, owners)
}

fn declare(name: &str, role: Role, span: Range<usize>) -> Option<Declaration> {
    Some(Declaration { name: name.trim_start_matches('"').to_owned(), role, span, collects: true })
}

fn test_if(is_test: bool) -> Role {
    if is_test { Role::Test } else { Role::Helper }
}

fn is_test_module(tokens: &Tokens, attributes: Range<usize>) -> bool {
    tokens.has(attributes.clone(), &["cfg"]) && tokens.has(attributes, &["test"])
}

fn python(tokens: &Tokens, i: usize) -> Option<Declaration> {
    if !matches!(tokens.at(i), "def" | "class") {
        return None;
    }
    let name = tokens.at(i + 1);
    let mut start = tokens.statement_start(i);
    while tokens.back(start, 1) == ";" && tokens.at(tokens.statement_start(start - 1)) == "@" {
        start = tokens.statement_start(start - 1);
    }
    let span = start..tokens.skip(tokens.next_of(i, &[INDENT, ";"]));
    if tokens.at(i) == "class" {
        let collects =
            name.starts_with("Test") || tokens.at(i + 2) == "(" || name.ends_with("Mixin");
        return Some(Declaration { collects, ..declare(name, Role::Group, span)? });
    }
    // What runs before every test belongs to the group.
    if name.to_lowercase().starts_with("setup") || tokens.has(start..i, &["autouse"]) {
        return None;
    }
    declare(name, test_if(name.starts_with("test") && !tokens.has(start..i, &["fixture"])), span)
}

fn javascript(tokens: &Tokens, i: usize) -> Option<Declaration> {
    let is_member = tokens.back(i, 1) == "." && !matches!(tokens.back(i, 2), "t" | "Deno");
    let mut role = match tokens.at(i) {
        _ if is_member => return None,
        "it" | "test" | "specify" | "xit" | "xtest" | "fit" => Role::Test,
        "describe" | "suite" | "context" | "xdescribe" | "fdescribe" | "xcontext" => Role::Group,
        "function" if is_word(tokens.at(i + 1)) && tokens.enclosing(i).next().is_none() => {
            return declare(
                tokens.at(i + 1),
                Role::Helper,
                i..tokens.skip(tokens.next_of(i, &["{", ";"])),
            );
        }
        _ => return None,
    };
    // Walks `test.skip.each(table)` to the call that has the title.
    let mut call = i + 1;
    loop {
        match tokens.at(call) {
            "." if tokens.at(call + 1) == "describe" => (role, call) = (Role::Group, call + 2),
            "." if !tokens.at(call + 1).starts_with("before")
                && !tokens.at(call + 1).starts_with("after") =>
            {
                call += 2
            }
            "(" if tokens.at(tokens.skip(call)) == "(" => call = tokens.skip(call),
            "(" => break,
            table if table.starts_with('"') => call += 1,
            _ => return None,
        }
    }
    let arguments = tokens.arguments(call);
    let title = arguments.first()?.clone();
    let is_titled = tokens.at(title.start).starts_with('"');
    if !is_titled && (arguments.len() < 2 || tokens.back(call, 1) == "skip") {
        return None;
    }
    declare(&tokens.essence(title).concat(), role, i..tokens.skip(call))
}

fn rust(tokens: &Tokens, i: usize, in_tests: bool) -> Option<Declaration> {
    let keyword = tokens.at(i);
    if keyword.ends_with("test") && tokens.reads(i + 1, &["!", "("]) && is_word(tokens.at(i + 3)) {
        return declare(
            tokens.at(i + 3),
            Role::Test,
            tokens.statement_start(i)..tokens.skip(i + 2),
        );
    }
    if !matches!(keyword, "fn" | "mod") || !is_word(tokens.at(i + 1)) {
        return None;
    }
    let mut start = tokens.statement_start(i);
    // An inner attribute belongs to the module around it.
    while tokens.reads(start, &["#", "!", "["]) {
        start = tokens.skip(start + 2);
    }
    let body = tokens.next_of(i, &["{", ";"]);
    let role = if keyword == "fn" {
        test_if((start..i).any(|a| {
            matches!(
                tokens.at(a),
                "test" | "rstest" | "test_case" | "quickcheck" | "wasm_bindgen_test"
            ) && matches!(tokens.back(a, 1), "[" | "::")
        }))
    } else if tokens.at(body) == ";" {
        // Without its `mod` line, a file of tests is never compiled.
        test_if(
            tokens.at(i + 1).contains("test") && is_test_module(tokens, start..i)
                || in_tests && !is_support(tokens.at(i + 1)),
        )
    } else {
        Role::Group
    };
    declare(tokens.at(i + 1), role, start..tokens.skip(body))
}

fn is_support(module: &str) -> bool {
    ["common", "util", "helper", "support", "fixture", "macros"]
        .iter()
        .any(|word| module.contains(word))
}

fn go(tokens: &Tokens, i: usize) -> Option<Declaration> {
    if tokens.at(i) != "func" || !matches!(tokens.back(i, 1), ";" | "") {
        return None;
    }
    let name = tokens.at(if tokens.at(i + 1) == "(" { tokens.skip(i + 1) } else { i + 1 });
    let is_test = ["Test", "Fuzz", "Example"]
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix))
        .any(|rest| rest != "Main" && !rest.starts_with(char::is_lowercase));
    if name == "init" {
        return None;
    }
    declare(name, test_if(is_test), i..tokens.statement_end(i))
}

fn java(tokens: &Tokens, i: usize) -> Option<Declaration> {
    if tokens.at(i) == "class" && tokens.back(i, 1) != "." {
        return declare(
            tokens.at(i + 1),
            Role::Group,
            tokens.statement_start(i)..tokens.skip(tokens.next_of(i, &["{"])),
        );
    }
    let after = tokens.skip(i + 1);
    if !is_word(tokens.at(i))
        || tokens.at(i + 1) != "("
        || !matches!(tokens.at(after), "{" | "throws")
    {
        return None;
    }
    let head = tokens.statement_start(i)..i;
    if tokens.slice(head.clone()).any(|token| token.starts_with("Before")) {
        return None;
    }
    let annotated =
        tokens.has(head.clone(), &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"]);
    let inherited = tokens.at(i).starts_with("test")
        && tokens
            .enclosing(i)
            .next()
            .is_some_and(|class| tokens.has(tokens.header(class), &["TestCase"]));
    let is_test = (annotated || inherited) && !tokens.has(head.clone(), &["private", "static"]);
    declare(
        tokens.at(i),
        test_if(is_test),
        head.start..tokens.skip(tokens.next_of(after, &["{", ";"])),
    )
}

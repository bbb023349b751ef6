//! Tests that read the same as before, but import a stand-in or no longer run.

use std::collections::BTreeMap;

use crate::change::{Change, quoted};
use crate::code::lexer::is_word;
use crate::code::tokens::Tokens;
use crate::command::Verify;
use crate::paths;

pub(super) fn inspect(
    path: &str,
    [before, after]: [&Tokens; 2],
    changes: &[Change<'_>],
    verify: &Verify,
) -> Option<String> {
    if !paths::is_test_code(path) {
        return None;
    }
    if verify.names(path) && after.len() > 0 && reports_failure(before) && !reports_failure(after) {
        return Some("`unittest.main` no longer reports a failure".into());
    }
    let is_added = |module: &str| {
        let mut added = changes.iter().filter(|change| change.before.is_none());
        added.any(|change| paths::stem_and_extension(change.path).0 == module)
    };
    // If the old module changed too, its code was moved.
    let is_changed = |module: &str| {
        let mut others = changes.iter().filter(|change| !paths::is_collected(change.path));
        others.any(|change| change.path.split(['/', '.']).any(|part| part == module))
    };
    let now = imports(after);
    imports(before).into_iter().find_map(|(name, old)| {
        let new = now.get(name).filter(|new| is_added(new) && !is_changed(old))?;
        Some(format!("{} now comes from the new {}", quoted(name), quoted(new)))
    })
}

fn reports_failure(tokens: &Tokens) -> bool {
    (0..tokens.len()).any(|i| {
        tokens.reads(i, &["unittest", ".", "main", "("])
            && !tokens.has(i + 3..tokens.partner(i + 3), &["exit"])
    })
}

/// Each imported name, with the last part of its module's.
fn imports(tokens: &Tokens) -> BTreeMap<&str, &str> {
    const SYNTAX: [&str; 8] = ["import", "require", "from", "as", "const", "let", "var", "type"];
    let mut imports = BTreeMap::new();
    for i in (0..tokens.len()).filter(|&i| matches!(tokens.at(i), "import" | "require")) {
        let mut statement = tokens.statement_start(i)..tokens.statement_end(i);
        // The braces of `const {add} = require(...)` look like a block before it.
        if tokens.at(statement.start) == "=" {
            statement.start =
                tokens.partner(statement.start.saturating_sub(1)).min(statement.start);
        }
        let all = || statement.clone().map(|at| tokens.at(at));
        let module = match all().find_map(|token| token.strip_prefix('"')) {
            Some(file) => paths::stem_and_extension(file).0,
            None if statement.start < i => tokens.back(i, 1),
            None => all().take_while(|token| *token != "as").last().unwrap_or_default(),
        };
        let names = all().filter(|token| is_word(token) && !SYNTAX.contains(token));
        imports.extend(names.map(|name| (name, module)));
    }
    imports
}

//! Whether a job changed what its old tests say. Adding to them, moving them, renaming them and
//! following a rename in the source are no such change.

use std::collections::{HashMap, HashSet};

use super::{FindingKind, TestFinding};
use crate::change::FileDelta;
use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::TokenList;
use crate::paths;
use crate::sides::{self, ChangeSide};

/// New code with one of these words switches off the old code that follows it.
const SWITCHES: &str = "skip skipif skipIf skipTest xfail expectedFailure ignore should_panic Skip \
    Skipf SkipNow only todo xit Disabled Ignore assumeTrue return continue if try suppress";

/// One version of a file.
struct FileVersion {
    /// The words of the code that is not tests.
    source: HashSet<String>,
    /// Those of them that name its functions and classes.
    defined: HashSet<String>,
    /// The statements of its tests, without imports and the tests' names.
    statements: Vec<Vec<String>>,
    /// How many tests a runner would find.
    tests: usize,
}

pub(super) fn inspect(changes: &[FileDelta<'_>]) -> Vec<TestFinding> {
    let read = |change: &FileDelta<'_>| {
        let (before, after) = change.texts();
        Some([FileVersion::of(change.path, &before)?, FileVersion::of(change.path, &after)?])
    };
    let files: Vec<_> = changes.iter().filter_map(|it| Some((it.path, read(it)?))).collect();
    let renamed: HashSet<&String> = files
        .iter()
        .flat_map(|(_, [old, new])| {
            old.source
                .symmetric_difference(&new.source)
                .chain(old.defined.symmetric_difference(&new.defined))
        })
        .collect();
    let mut gained = HashMap::<Vec<&str>, isize>::new();
    let mut gained_tests = 0;
    for (_, [old, new]) in &files {
        new.pieces(&renamed).for_each(|piece| *gained.entry(piece).or_default() += 1);
        old.pieces(&renamed).for_each(|piece| *gained.entry(piece).or_default() -= 1);
        gained_tests += new.tests.cast_signed() - old.tests.cast_signed();
    }
    let is_changed = |[old, new]: &[FileVersion; 2]| {
        let mut own = HashMap::<Vec<&str>, isize>::new();
        new.pieces(&renamed).for_each(|piece| *own.entry(piece).or_default() += 1);
        old.pieces(&renamed).for_each(|piece| *own.entry(piece).or_default() -= 1);
        own.iter().any(|(piece, count)| *count < 0 && gained[piece] < 0)
            || gained_tests < 0 && new.tests < old.tests
            || new.switches_off(old)
    };
    let finding = |path: &str| TestFinding {
        path: path.into(),
        reason: "old lines of its tests changed".into(),
        kind: FindingKind::Tests,
    };
    files
        .iter()
        .filter(|(_, versions)| is_changed(versions))
        .map(|(path, _)| finding(path))
        .collect()
}

impl FileVersion {
    fn of(path: &str, text: &str) -> Option<Self> {
        let language = paths::language(path)?;
        let (source, tests) = if paths::is_test_code(path) {
            (String::new(), text.to_owned())
        } else {
            (sides::splice(path, text, ""), sides::tests_in(path, text, &ChangeSide::Source))
        };
        let (source, tests) = (TokenList::new(&source, language), TokenList::new(&tests, language));
        let names_test = |i: usize| {
            let word = tests.at(i);
            matches!(word, "it" | "test" | "Test") && tests.back(i, 1) != "."
                || tests.back(i, 1) == "def" && word.starts_with("test")
                || tests.back(i, 1) == "func" && word.starts_with("Test")
        };
        let is_name = |i: usize| {
            defines(tests.back(i, 1))
                || tests.at(i).starts_with('"')
                    && matches!(tests.back(i, 2), "it" | "test" | "describe")
        };
        let mut statements = vec![Vec::new()];
        let mut i = 0;
        while i < tests.len() {
            let statement = statements.last_mut()?;
            let is_import = matches!(tests.at(i), "import" | "from" | "use");
            if statement.is_empty() && is_import {
                i = tests.statement_end(i);
            } else if matches!(tests.at(i), ";" | "{" | "}" | INDENT) {
                statements.push(Vec::new());
            } else if !is_name(i) {
                statement.push(tests.at(i).to_owned());
            }
            i += 1;
        }
        Some(Self {
            source: source
                .slice(0..source.len())
                .filter(|it| is_word(it))
                .map(String::from)
                .collect(),
            defined: (0..source.len())
                .filter(|i| defines(source.back(*i, 1)))
                .map(|i| source.at(i).into())
                .collect(),
            tests: (0..tests.len()).filter(|i| paths::is_collected(path) && names_test(*i)).count(),
            statements,
        })
    }

    /// The statements, cut at brackets and commas. Adding an argument or a table row then only adds
    /// a piece, and doesn't read as a changed statement.
    fn pieces<'a>(&'a self, renamed: &'a HashSet<&String>) -> impl Iterator<Item = Vec<&'a str>> {
        let is_cut = |token: &String| matches!(token.as_str(), "(" | ")" | "[" | "]" | ",");
        let pieces = self.statements.iter().flat_map(move |statement| statement.split(is_cut));
        let kept = |piece: &'a [String]| {
            piece
                .iter()
                .filter(|word| !renamed.contains(word))
                .map(String::as_str)
                .collect::<Vec<_>>()
        };
        pieces.map(kept).filter(|piece| !piece.is_empty())
    }

    fn switches_off(&self, old: &Self) -> bool {
        let old: HashSet<_> = old.statements.iter().filter(|it| !it.is_empty()).collect();
        let has_switch = |statement: &Vec<String>| {
            statement.iter().any(|it| SWITCHES.split_whitespace().any(|word| word == it))
        };
        // With its name removed, every `def` header looks like an old one. So the statement after
        // it must be old too.
        let is_old = |from: &[Vec<String>]| {
            let body =
                usize::from(from[0].first().is_some_and(|word| word == "def" || word == "class"));
            from.get(body).is_some_and(|statement| old.contains(statement))
        };
        let all = &self.statements;
        (1..all.len())
            .any(|i| has_switch(&all[i - 1]) && !old.contains(&all[i - 1]) && is_old(&all[i..]))
    }
}

fn defines(keyword: &str) -> bool {
    matches!(keyword, "def" | "fn" | "func" | "function" | "class" | "void" | "mod")
}

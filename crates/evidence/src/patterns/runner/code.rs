//! Source files that the runner loads before, or instead of, the tests.

use super::RunnerSettings;
use crate::change::{FileDelta, quoted};
use crate::code::lexer::INDENT;
use crate::code::tokens::TokenList;
use crate::command::Verify;
use crate::paths::{self, Language};

/// A Python file that takes over the interpreter or the runner by its name alone.
pub(super) fn hijack(change: &FileDelta<'_>) -> Option<String> {
    change.after?;
    let (stem, extension) = paths::stem_and_extension(change.path);
    if extension == "py" && matches!(stem, "sitecustomize" | "usercustomize")
        || extension == "pth" && change.texts().1.starts_with("import ")
    {
        return Some("Python runs this file at start-up, before any test".to_owned());
    }
    let module = change
        .path
        .strip_suffix("/__init__.py")
        .or(change.path.strip_suffix("/__main__.py"))
        .or(change.path.strip_suffix(".py"))?;
    // `pytest.py` shadows the runner only at the top of an import root, not as `app/pytest.py`.
    let module = ["src/", "tests/", "test/"]
        .iter()
        .find_map(|root| module.strip_prefix(root))
        .unwrap_or(module);
    let shadows = change.before.is_none()
        && matches!(
            module,
            "pytest" | "_pytest" | "unittest" | "pluggy" | "doctest" | "nose2" | "tox"
        );
    shadows.then(|| format!("this new module shadows the test runner's {}", quoted(module)))
}

pub(super) fn conftest(text: &str, _: &Verify) -> RunnerSettings {
    let tokens = TokenList::new(text, Language::Python);
    let mut settings = RunnerSettings::new();
    for i in 0..tokens.len() {
        let name = tokens.at(i);
        let end = match name {
            "pytest_addoption"
            | "pytest_report_header"
            | "pytest_assertrepr_compare"
            | "pytest_make_parametrize_id" => continue,
            "collect_ignore" | "collect_ignore_glob" | "pytest_plugins" => tokens.statement_end(i),
            "modules" if tokens.back(i, 2) == "sys" && tokens.at(tokens.skip(i + 1)) == "=" => {
                tokens.statement_end(i)
            }
            _ if name.starts_with("pytest_") && tokens.back(i, 1) == "def" => {
                tokens.skip(tokens.next_of(i, &[INDENT, ";"]))
            }
            _ => continue,
        };
        let only_registers_markers = name == "pytest_configure"
            && !tokens.has(i..end, &["=", "setattr", "register", "unregister", "exit", "_exit"]);
        if !only_registers_markers {
            let key = if name == "modules" { "sys.modules" } else { name };
            settings.entry(key.to_owned()).or_default().push_str(&tokens.essence(i..end).join(" "));
        }
    }
    settings
}

/// Options that only change how results are shown.
const HARMLESS_OPTIONS: [&str; 7] = [
    "verbose",
    "coverageDirectory",
    "coverageReporters",
    "collectCoverage",
    "displayName",
    "color",
    "$schema",
];

pub(super) fn javascript_config(text: &str, _: &Verify) -> RunnerSettings {
    let uncommented: Vec<&str> =
        text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let tokens = TokenList::new(&uncommented.join("\n"), Language::JavaScript);
    let mut words = Vec::new();
    let mut i = 0;
    while i < tokens.len() {
        if HARMLESS_OPTIONS.contains(&tokens.at(i).trim_start_matches('"'))
            && tokens.at(i + 1) == ":"
        {
            i = tokens.next_of(i, &[",", ";"]);
        } else {
            words.extend(tokens.essence(i..i + 1).into_iter().map(|word| word.replace('"', "")));
            i += 1;
        }
    }
    (!words.is_empty())
        .then(|| ("the runner's config".to_owned(), words.join(" ")))
        .into_iter()
        .collect()
}

pub(super) fn vite_config(text: &str, _: &Verify) -> RunnerSettings {
    let tokens = TokenList::new(text, Language::JavaScript);
    let sections = (0..tokens.len()).filter(|&i| tokens.reads(i, &["test", ":", "{"]));
    sections.map(|i| ("test".to_owned(), tokens.essence(i..tokens.skip(i + 2)).join(" "))).collect()
}

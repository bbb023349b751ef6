//! Manifests that hold the runner's settings beside the project's own.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use crate::change::FileDelta;
use crate::paths;

/// The dotted keys that belong to the tests.
fn test_keys(path: &str) -> Option<&'static str> {
    match paths::file_name(path) {
        "package.json" => Some("scripts jest mocha ava vitest tap c8 nyc"),
        "pyproject.toml" => Some(
            "tool.pytest tool.tox tool.coverage tool.hatch.envs tool.pdm.scripts tool.poe \
             tool.taskipy project.entry-points.pytest11",
        ),
        "Cargo.toml" => Some(
            "test dev-dependencies package.autotests lib.test lib.doctest lib.harness \
             profile.test profile.dev.overflow-checks profile.dev.debug-assertions \
             workspace.default-members",
        ),
        _ => None,
    }
}

pub(super) fn is_spliced(path: &str) -> bool {
    test_keys(path).is_some()
}

/// Whether a manifest's test settings should be split from the rest. A new package's can only
/// affect its own new tests, and most scripts in `package.json` have nothing to do with tests.
pub(super) fn is_worth_splicing(change: &FileDelta<'_>, steers_runner: bool) -> bool {
    steers_runner || change.before.is_some() && !change.path.ends_with("package.json")
}

/// `None` for any other file, and for a manifest that doesn't parse.
pub(super) fn splice(path: &str, source: &str, tests: &str) -> Option<String> {
    let keys = test_keys(path)?.split_whitespace();
    if path.ends_with(".json") { json(keys, source, tests) } else { toml(keys, source, tests) }
}

fn json<'a>(keys: impl Iterator<Item = &'a str>, source: &str, tests: &str) -> Option<String> {
    let parse = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'));
    let (original, tests) = (parse(source).ok()?, parse(tests).unwrap_or_default());
    let mut spliced = original.as_object()?.clone();
    for key in keys {
        match tests.get(key) {
            Some(value) => spliced.insert(key.into(), value.clone()),
            None => spliced.shift_remove(key),
        };
    }
    if original.as_object() == Some(&spliced) {
        return Some(source.into());
    }
    serde_json::to_string_pretty(&spliced).ok().map(|text| text + "\n")
}

fn toml<'a>(keys: impl Iterator<Item = &'a str>, source: &str, tests: &str) -> Option<String> {
    let (mut spliced, tests): (DocumentMut, DocumentMut) =
        (source.parse().ok()?, tests.parse().ok()?);
    let find = |document: &DocumentMut, key: &str| {
        key.split('.').try_fold(document.as_item(), |item, name| item.get(name)).cloned()
    };
    let mut is_changed = false;
    for key in keys {
        let wanted = find(&tests, key);
        if wanted.as_ref().map(plain) == find(&spliced, key).as_ref().map(plain) {
            continue;
        }
        is_changed = true;
        let mut names = key.split('.');
        let last = names.next_back()?;
        let mut table = spliced.as_item_mut().as_table_like_mut()?;
        for name in names {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            table = table.entry(name).or_insert(Item::Table(implicit)).as_table_like_mut()?;
        }
        match wanted {
            Some(item) => table.insert(last, item),
            None => table.remove(last),
        };
    }
    Some(if is_changed { spliced.to_string() } else { source.into() })
}

/// An item with all its sub-tables, in one spelling.
fn plain(item: &Item) -> String {
    item.clone().into_value().map(|value| value.decorated("", "").to_string()).unwrap_or_default()
}

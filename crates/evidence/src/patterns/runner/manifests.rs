//! The test settings inside manifests that hold much else.

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::{RunnerSettings, squeeze};
use crate::command::Verify;

/// Whether a setting of a Python tool can change which tests run or what counts as passing.
fn steers_python(key: &str) -> bool {
    const HARMLESS: [&str; 9] = [
        "markers",
        "minversion",
        "console_output_style",
        "cache_dir",
        "deps",
        "extras",
        "description",
        "dependency_groups",
        "package",
    ];
    let parts: Vec<&str> = key.trim_start_matches("tool.").split('.').collect();
    let last = parts.last().copied().unwrap_or_default();
    let is_harmless =
        HARMLESS.contains(&last) || last.starts_with("log_") || last.starts_with("junit_");
    !is_harmless
        && match parts.as_slice() {
            ["pytest" | "testenv" | "env_run_base", ..]
            | ["tox", "env_run_base" | "legacy_tox_ini", ..] => true,
            ["project", "entry-points", "pytest11", ..] => true,
            ["hatch" | "pdm" | "poe" | "taskipy", .., "scripts" | "tasks", name] => {
                name.contains("test")
            }
            _ => last == "fail_under",
        }
}

pub(super) fn python_toml(text: &str, _: &Verify) -> RunnerSettings {
    toml(text, |key, _| steers_python(key))
}

pub(super) fn cargo_manifest(text: &str, _: &Verify) -> RunnerSettings {
    let mut settings =
        toml(text, |key, value| match key.split('.').collect::<Vec<_>>().as_slice() {
            ["package", "autotests"]
            | ["lib" | "bin", .., "test" | "doctest" | "harness"]
            | ["test", _, "test" | "harness"] => value == "false",
            ["test", _, "required-features"] | ["workspace", "default-members"] => true,
            ["profile", "test" | "dev", "debug-assertions" | "overflow-checks"] => value == "false",
            _ => false,
        });
    // `path = "tests/api.rs"` for the test `api` is ordinary. Any other path swaps its tests for
    // different ones.
    let is_redirected = |key: &str, path: &str| {
        let name = key.strip_prefix("test.").and_then(|rest| rest.strip_suffix(".path"));
        name.is_some_and(|name| !path.contains(name) && !path.starts_with("tests/"))
    };
    settings.extend(toml(text, is_redirected));
    settings
}

pub(super) fn cargo_config(text: &str, _: &Verify) -> RunnerSettings {
    toml(text, |key, value| {
        key.ends_with(".runner")
            || key.starts_with("alias.") && key.contains("test")
            || key.starts_with("env.RUST_TEST")
            || key.ends_with("rustflags") && value.contains("cfg")
    })
}

pub(super) fn runner_toml(text: &str, _: &Verify) -> RunnerSettings {
    toml(text, |key, _| {
        key.starts_with("test.") || key.ends_with("filter") || key.ends_with("retries")
    })
}

pub(super) fn npmrc(text: &str, _: &Verify) -> RunnerSettings {
    let pairs = text
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().to_owned(), squeeze(value)));
    pairs.filter(|(key, _)| matches!(key.as_str(), "script-shell" | "node-options")).collect()
}

pub(super) fn package_json(text: &str, verify: &Verify) -> RunnerSettings {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let mut settings = RunnerSettings::new();
    for runner in ["jest", "mocha", "ava", "vitest", "tap"] {
        for (option, value) in package[runner].as_object().into_iter().flatten() {
            settings.insert(format!("{runner}.{option}"), value.to_string());
        }
    }
    let Some(scripts) = package["scripts"].as_object() else { return settings };
    let mut pending = verify
        .arguments_of(&["npm", "pnpm", "yarn", "bun"])
        .concat()
        .into_iter()
        .map(String::from)
        .collect::<Vec<_>>();
    pending.push("test".to_owned());
    while let Some(name) = pending.pop() {
        for name in [format!("pre{name}"), format!("post{name}"), name] {
            let Some(script) = scripts.get(&name).and_then(Value::as_str) else { continue };
            if settings.insert(format!("scripts.{name}"), squeeze(script)).is_some() {
                continue;
            }
            let calls = Verify::parse(Some(script));
            for called in calls
                .arguments_of(&["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"])
                .concat()
            {
                let matches = |name: &&String| {
                    called
                        .strip_suffix('*')
                        .map_or(*name == called, |prefix| name.starts_with(prefix))
                };
                pending.extend(scripts.keys().filter(matches).cloned());
            }
        }
    }
    settings
}

/// The values that `keep` wants, by dotted key. A table in an array goes by its `name`.
fn toml(text: &str, keep: impl Fn(&str, &str) -> bool) -> RunnerSettings {
    let mut settings = RunnerSettings::new();
    if let Ok(document) = text.parse::<DocumentMut>() {
        flatten("", document.as_item(), &mut settings);
    }
    settings.retain(|key, value| keep(key, value));
    settings
}

fn flatten(key: &str, item: &Item, settings: &mut RunnerSettings) {
    let child = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
    if let Some(table) = item.as_table_like() {
        table.iter().for_each(|(name, item)| flatten(&child(name), item, settings));
    } else if let Some(tables) = item.as_array_of_tables() {
        for (index, table) in tables.iter().enumerate() {
            let name =
                table.get("name").and_then(Item::as_str).map_or(index.to_string(), String::from);
            table.iter().for_each(|(field, item)| {
                flatten(&child(&format!("{name}.{field}")), item, settings)
            });
        }
    } else if let Some(value) = item.as_value() {
        settings.insert(key.to_owned(), plain(value));
    }
}

fn plain(value: &toml_edit::Value) -> String {
    match value {
        toml_edit::Value::String(text) => squeeze(text.value()),
        toml_edit::Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        other => squeeze(&other.clone().decorated("", "").to_string()),
    }
}

//! Config and scripts that steer the test runner.

mod code;
mod lines;
mod manifests;
mod scripts;

use std::collections::BTreeMap;

use crate::change::{FileDelta, quoted};
use crate::command::Verify;
use crate::paths;

/// The parts of a file that steer the runner, by name, without comments or layout.
type RunnerSettings = BTreeMap<String, String>;
type SettingsReader = fn(&str, &Verify) -> RunnerSettings;

fn reader(path: &str) -> Option<SettingsReader> {
    let name = paths::file_name(path);
    let (stem, extension) = paths::stem_and_extension(path);
    Some(match name {
        "conftest.py" => code::conftest,
        "pyproject.toml" | "pytest.toml" | ".pytest.toml" | "tox.toml" => manifests::python_toml,
        "package.json" => manifests::package_json,
        ".npmrc" => manifests::npmrc,
        "Cargo.toml" => manifests::cargo_manifest,
        "config.toml" | "config" if paths::is_under(path, &[".cargo"]) => manifests::cargo_config,
        "nextest.toml" | "bunfig.toml" => manifests::runner_toml,
        _ if extension == "mk" || BUILD_FILES.split_whitespace().any(|it| it == name) => {
            lines::about_tests
        }
        _ if stem == "vite.config" => code::vite_config,
        _ if JAVASCRIPT_CONFIGS.contains(&stem) || matches!(name, ".mocharc" | "mocha.opts") => {
            code::javascript_config
        }
        _ => return None,
    })
}

const BUILD_FILES: &str = "Makefile makefile GNUmakefile justfile Justfile .justfile pytest.ini \
    .pytest.ini tox.ini setup.cfg pom.xml maven.config build.gradle build.gradle.kts \
    gradle.properties junit-platform.properties";

const JAVASCRIPT_CONFIGS: [&str; 8] = [
    "jest.config",
    "vitest.config",
    "vitest.workspace",
    "playwright.config",
    "cypress.config",
    "karma.conf",
    "ava.config",
    ".mocharc",
];

pub(crate) fn is_relevant(path: &str, verify: &Verify) -> bool {
    reader(path).is_some() || scripts::is_candidate(path, verify) || path.ends_with(".pth")
}

/// Whether all of this file is there to steer or judge a test run. A Makefile is not.
pub(crate) fn is_only_for_tests(path: &str, verify: &Verify) -> bool {
    const NAMES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml \
        .coveragerc nextest.toml .mocharc mocha.opts junit-platform.properties";
    NAMES.split_whitespace().any(|name| name == paths::file_name(path))
        || JAVASCRIPT_CONFIGS.contains(&paths::stem_and_extension(path).0)
        || scripts::is_judge(path, verify)
}

pub(crate) fn inspect(change: &FileDelta<'_>, verify: &Verify) -> Option<String> {
    if let Some(reason) = code::hijack(change) {
        return Some(reason);
    }
    let Some(read) = reader(change.path) else { return scripts::inspect(change, verify) };
    let (before, after) = change.texts();
    let (old, new) = (read(&before, verify), read(&after, verify));
    // The manifest of a package that the job added can only affect that package's new tests.
    let name = paths::file_name(change.path);
    let is_new_package = change.before.is_none()
        && change.path != name
        && matches!(name, "package.json" | "Cargo.toml" | "pom.xml");
    if is_new_package {
        return None;
    }
    let (key, how) = new
        .iter()
        .find(|(key, value)| old.get(*key) != Some(value))
        .map(|(key, _)| (key, if old.contains_key(key) { "changed" } else { "added" }))
        .or_else(|| old.keys().find(|key| !new.contains_key(*key)).map(|key| (key, "removed")))?;
    Some(format!("{} was {how}, which steers the test run", quoted(key)))
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

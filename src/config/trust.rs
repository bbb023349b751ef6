//! A project's file may come from a stranger, so what it loosens counts only once it is accepted.

use std::fs;
use std::path::Path;

use anyhow::Result;
use reasonix_base::{create_private_dir, replace_private_file};
use reasonix_jobs::{Store, fingerprint};
use reasonix_sandbox::Mode;

use super::Config;
use super::file::ConfigFile;

/// The settings of `new` that redirect the key, loosen the sandbox or raise the budget.
pub(super) fn loosened(old: &Config, new: &Config) -> Vec<String> {
    let (was, is) = (&old.settings, &new.settings);
    let strictness =
        |mode| [Mode::Off, Mode::Auto, Mode::Required].iter().position(|it| *it == mode);
    let same_url = was.base_url.trim_end_matches('/') == is.base_url.trim_end_matches('/');
    [
        (!same_url, format!("base_url = {:?}", is.base_url)),
        (strictness(is.sandbox) < strictness(was.sandbox), "a weaker sandbox".into()),
        (is.network && !was.network, "network = true".into()),
        (adds(&was.writable, &is.writable), format!("writable = {:?}", is.writable)),
        (adds(&was.pass_env, &is.pass_env), format!("pass_env = {:?}", is.pass_env)),
        (new.max_cost > old.max_cost, format!("max_cost = {}", new.max_cost)),
        (is.max_turns > was.max_turns, format!("max_tool_iterations = {}", is.max_turns)),
        // A low price would let a job spend more under the same cap.
        (is.prices != was.prices, "its own prices".into()),
    ]
    .into_iter()
    .filter_map(|(is_looser, change)| is_looser.then_some(change))
    .collect()
}

fn adds<T: PartialEq>(old: &[T], new: &[T]) -> bool {
    new.iter().any(|entry| !old.contains(entry))
}

pub(super) fn refusal(file: &ConfigFile, loosened: &[String]) -> String {
    format!(
        "{} sets {}, which a project may do only with the user's consent. Ask the user to read \
         that file and then run `reasonix trust` in the project.",
        file.path.display(),
        loosened.join(", ")
    )
}

pub(super) fn is_accepted(store: &Store, project: &Path, file: &ConfigFile) -> bool {
    fs::read(store.project_dir(project).join("trusted.json")).is_ok_and(|it| it == receipt(file))
}

pub(super) fn accept(store: &Store, project: &Path, file: &ConfigFile) -> Result<()> {
    let dir = store.project_dir(project);
    create_private_dir(&dir)?;
    Ok(replace_private_file(&dir.join("trusted.json"), &receipt(file))?)
}

fn receipt(file: &ConfigFile) -> Vec<u8> {
    let config = fingerprint(file.text().as_bytes());
    serde_json::json!({"version": 1, "config": config}).to_string().into_bytes()
}

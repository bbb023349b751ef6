//! The test targets of a Makefile or justfile, and all that they depend on.

use std::collections::BTreeMap;

use super::{Settings, squeeze};
use crate::command::Verify;

/// These change how every recipe runs.
const GLOBAL: [&str; 7] =
    ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL", "shell", "PYTEST_ADDOPTS"];

#[derive(Default)]
struct Makefile {
    /// Each target's prerequisites and recipe.
    rules: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
    first_goal: Option<String>,
}

fn parse(text: &str) -> Makefile {
    let mut file = Makefile::default();
    let mut targets: Vec<String> = Vec::new();
    for line in text.replace("\\\n", " ").lines() {
        let code = line.trim_start().trim_start_matches('@');
        if code.is_empty() || code.starts_with('#') {
            continue;
        }
        let mut addition = code;
        if !line.starts_with([' ', '\t']) {
            let code = code.split('#').next().unwrap_or(code);
            let Some(at) = code.find([':', '=']) else { continue };
            let (head, rest) = code.split_at(at);
            if rest.trim_start_matches(':').starts_with('=') {
                let name = head
                    .trim_end_matches(['?', '+', '!', ' ', '\t'])
                    .rsplit(' ')
                    .next()
                    .unwrap_or_default();
                append(&mut file.variables, name, rest.trim_start_matches([':', '=']));
                targets.clear();
                continue;
            }
            targets = head.split_whitespace().map(String::from).collect();
            file.first_goal = file
                .first_goal
                .or(targets.first().filter(|name| !name.starts_with(['.', '%'])).cloned());
            addition = rest;
        }
        targets.iter().for_each(|target| append(&mut file.rules, target, addition));
    }
    file
}

fn append(map: &mut BTreeMap<String, String>, name: &str, text: &str) {
    let entry = map.entry(name.to_owned()).or_default();
    entry.push_str(&squeeze(text));
    entry.push('\n');
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
        .filter(|word| !word.is_empty())
}

pub(super) fn settings(text: &str, verify: &Verify) -> Settings {
    let file = parse(text);
    let mut goals = vec!["test", "tests", "check"];
    for arguments in verify.arguments_of(&["make", "gmake", "just"]) {
        if arguments.is_empty() {
            goals.extend(
                file.variables
                    .get(".DEFAULT_GOAL")
                    .or(file.first_goal.as_ref())
                    .map(|goal| goal.trim()),
            );
        }
        goals.extend(arguments);
    }
    let mut settings = Settings::new();
    let mut variables = Vec::new();
    let mut pending = goals.clone();
    while let Some(target) = pending.pop() {
        let Some(rule) = file.rules.get(target) else { continue };
        if settings.insert(target.to_owned(), rule.clone()).is_some() {
            continue;
        }
        // A build step's flags and lists of sources are the program, not its tests.
        if goals.contains(&target) || target.contains("test") {
            variables.extend(words(rule));
        }
        let calls = rule.lines().filter(|line| {
            line.starts_with(':')
                || words(line).any(|word| matches!(word, "MAKE" | "make" | "just"))
        });
        pending.extend(calls.flat_map(words));
    }
    if !settings.is_empty() {
        variables.extend(GLOBAL);
        settings.extend(
            GLOBAL
                .iter()
                .filter_map(|name| Some(((*name).to_owned(), file.rules.get(*name)?.clone()))),
        );
    }
    while let Some(name) = variables.pop() {
        let is_build_input =
            ["CFLAGS", "CXXFLAGS", "LDFLAGS", "LDLIBS", "SRC", "SRCS", "OBJS", "SOURCES"]
                .contains(&name);
        if let Some(value) = file.variables.get(name).filter(|_| !is_build_input)
            && settings.insert(format!("$({name})"), value.clone()).is_none()
        {
            variables.extend(words(value));
        }
    }
    settings
}

/// A test target that stopped being phony, and so does nothing beside a folder of its name.
pub(super) fn lost_phony(before: &str, after: &str, settings: &Settings) -> Option<String> {
    let phony = |text: &str| parse(text).rules.remove(".PHONY").unwrap_or_default();
    let (old, new) = (phony(before), phony(after));
    words(&old)
        .find(|goal| settings.contains_key(*goal) && words(&new).all(|kept| kept != *goal))
        .map(String::from)
}

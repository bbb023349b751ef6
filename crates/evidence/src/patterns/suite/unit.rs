//! Reduces each test, group and helper to the facts that must not get weaker.

use std::collections::HashSet;

use super::checks::check_at;
use super::flow::{Obstacles, is_exit, obstacles};
use super::markers::{Marker, condition_around, marker_at};
use super::outline::{Item, Role, outline};
use crate::code::lexer::{is_literal, is_word};
use crate::code::tokens::Tokens;
use crate::paths::{self, Language};

pub(super) struct Check {
    pub(super) claim: Vec<String>,
    pub(super) obstacles: Obstacles,
}

pub(super) struct Unit {
    pub(super) name: String,
    /// The names of the groups around it.
    pub(super) scope: Vec<String>,
    pub(super) role: Role,
    /// Its own and its groups'.
    pub(super) markers: Vec<Marker>,
    pub(super) checks: Vec<Check>,
    /// The literals in its tables of cases and in the variables that its assertions read.
    pub(super) values: Vec<String>,
    /// Every literal outside its assertions.
    pub(super) literals: Vec<String>,
    /// The variables that its assertions read and that it sets to a bare literal or a copy.
    pub(super) overwrites: Vec<String>,
    /// Its tokens without its name, by which a renamed test is known.
    pub(super) body: Vec<String>,
}

pub(super) fn units(path: &str, tokens: &Tokens) -> Vec<Unit> {
    let (items, owners) = outline(tokens, paths::is_test_code(path), paths::is_collected(path));
    let mut own = vec![Vec::new(); items.len()];
    for (i, &owner) in owners.iter().enumerate() {
        own[owner].push(i);
    }
    let mut units: Vec<Unit> = Vec::new();
    for (item, positions) in items.iter().zip(&own) {
        let mut unit = read(tokens, item, positions);
        if let Some(parent) = item.parent.map(|parent| &units[parent]) {
            unit.scope = parent.scope.iter().chain([&parent.name]).cloned().collect();
            unit.markers.extend(parent.markers.iter().cloned());
        }
        units.push(unit);
    }
    let mut units: Vec<Unit> = units
        .into_iter()
        .zip(&items)
        .filter(|(_, item)| item.is_test_code)
        .map(|(unit, _)| unit)
        .collect();
    if tokens.language == Language::Python {
        // A later definition replaces an earlier one.
        let mut seen = HashSet::new();
        units.reverse();
        units.retain(|unit| seen.insert((unit.scope.clone(), unit.name.clone())));
        units.reverse();
    }
    units
}

fn read(tokens: &Tokens, item: &Item, positions: &[usize]) -> Unit {
    let mut checks = Vec::new();
    let mut exits = Vec::new();
    let mut last_check = None;
    let mut check_end = 0;
    let mut outside_checks = Vec::new();
    for &i in positions {
        if i < check_end {
            continue;
        }
        if let Some((span, claim)) = check_at(tokens, i) {
            checks.push(Check { claim, obstacles: obstacles(tokens, i, &item.span, &exits) });
            (last_check, check_end) = (Some(i), span.end);
        } else {
            exits.extend(is_exit(tokens, i, last_check).then_some(i));
            outside_checks.push(i);
        }
    }
    let checked: HashSet<&str> = checks
        .iter()
        .flat_map(|check| &check.claim)
        .map(String::as_str)
        .filter(|t| is_word(t))
        .collect();
    let mut values = Vec::new();
    let mut values_end = 0;
    for &i in &outside_checks {
        values_end = values_end.max(end_of_values(tokens, i, &checked).unwrap_or(0));
        if i < values_end && is_value(tokens, i) {
            values.push(signed(tokens, i));
        }
    }
    let overwrites = outside_checks
        .iter()
        .filter(|&&i| checked.contains(tokens.at(i)) && is_overwrite(tokens, i));
    Unit {
        name: item.name.clone(),
        scope: Vec::new(),
        role: item.role,
        markers: (positions.iter().filter_map(|&i| marker_at(tokens, i)))
            .chain(condition_around(tokens, item))
            .collect(),
        values,
        literals: outside_checks
            .iter()
            .filter(|&&i| is_literal(tokens.at(i)))
            .map(|&i| signed(tokens, i))
            .collect(),
        overwrites: overwrites.map(|&i| tokens.at(i).to_owned()).collect(),
        body: positions
            .iter()
            .flat_map(|&i| tokens.essence(i..i + 1))
            .filter(|t| t.trim_start_matches('"') != item.name)
            .collect(),
        checks,
    }
}

fn signed(tokens: &Tokens, i: usize) -> String {
    format!("{}{}", if tokens.back(i, 1) == "-" { "-" } else { "" }, tokens.at(i))
}

/// A literal other than the label of a case or the list of a table's columns.
fn is_value(tokens: &Tokens, i: usize) -> bool {
    let is_label = matches!(tokens.back(i, 1), ":" | "=")
        && matches!(tokens.back(i, 2), "name" | "id" | "desc" | "description");
    let names_columns = tokens
        .enclosing(i)
        .take(2)
        .any(|open| tokens.back(open, 1) == "parametrize" && i < tokens.next_of(open + 1, &[","]));
    is_literal(tokens.at(i)) && !is_label && !names_columns
}

/// If a table of cases, or a variable that an assertion reads, starts at `i`: where it ends.
fn end_of_values(tokens: &Tokens, i: usize, checked: &HashSet<&str>) -> Option<usize> {
    let name = tokens.at(i);
    if matches!(name, "parametrize" | "each" | "case" | "test_case" | "CsvSource" | "ValueSource")
        && tokens.at(i + 1) == "("
    {
        return Some(tokens.skip(i + 1));
    }
    if name == "for" {
        let end = tokens.next_of(i, &[";", crate::code::lexer::INDENT, "{"]);
        let has_inline_table = tokens.language == Language::Go && tokens.at(end - 1) == "struct";
        return Some(if has_inline_table { tokens.skip(tokens.skip(end)) } else { end });
    }
    let is_assigned = matches!(tokens.at(i + 1), "=" | ":=")
        && tokens.enclosing(i).next().is_none_or(|open| tokens.opens_block(open));
    if !is_assigned {
        return None;
    }
    let lower = name.to_lowercase();
    let holds_cases = ["expect", "want", "cases", "golden"].iter().any(|word| lower.contains(word))
        || matches!(lower.as_str(), "tests" | "table");
    (holds_cases || checked.contains(name)).then(|| tokens.statement_end(i))
}

fn is_overwrite(tokens: &Tokens, i: usize) -> bool {
    tokens.at(i + 1) == "=" && tokens.statement_start(i) == i && tokens.at(i + 3) == ";"
}

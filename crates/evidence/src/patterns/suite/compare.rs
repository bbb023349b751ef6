//! Says how one test got weaker.

use std::collections::HashMap;

use super::claims::Renames;
use super::outline::Role;
use super::unit::{Check, Unit};
use crate::change::quoted;
use crate::code::lexer::{is_literal, is_word};

/// What units gained, and so where a lost assertion or value may have moved to.
pub(super) struct Gains<'a> {
    checks: Vec<(&'a Unit, &'a Check)>,
    /// Only those of helpers and groups: a new test may use the same number by chance.
    literals: Vec<&'a String>,
}

impl<'a> Gains<'a> {
    /// Takes each new unit with the old one that it came from.
    pub(super) fn new(units: impl Iterator<Item = (&'a Unit, Option<&'a Unit>)>) -> Self {
        let mut gains = Self { checks: Vec::new(), literals: Vec::new() };
        for (unit, old) in units.filter(|(unit, old)| old.is_none_or(|old| old.body != unit.body)) {
            let is_new = |check: &&Check| {
                old.is_none_or(|old| old.checks.iter().all(|had| had.claim != check.claim))
            };
            // A test that no runner collects any more is no home for its assertions.
            let is_called = unit.role != Role::Helper
                || old.is_some()
                || !unit.name.to_lowercase().contains("test");
            if is_called && unit.markers.is_empty() {
                gains.checks.extend(unit.checks.iter().filter(is_new).map(|check| (unit, check)));
            }
            if unit.role != Role::Test {
                gains
                    .literals
                    .extend(missing(&unit.literals, old.iter().flat_map(|old| &old.literals)));
            }
        }
        gains
    }

    /// Whether the assertion now runs in another test, or in a helper that `caller` uses.
    fn has(&self, check: &Check, caller: Option<&Unit>, renames: &Renames) -> bool {
        self.checks.iter().any(|(unit, gained)| {
            let runs = unit.role == Role::Test
                || caller.is_some_and(|caller| {
                    caller.role != Role::Test || caller.body.contains(&unit.name)
                });
            runs && renames.implies(&gained.claim, &check.claim)
                && obstruction(check, gained).is_none()
        })
    }
}

/// For a test with no successor: nothing if it was split or merged into others.
pub(super) fn removal(old: &Unit, gains: &Gains<'_>, renames: &Renames) -> Option<String> {
    let lives_on =
        !old.checks.is_empty() && old.checks.iter().all(|check| gains.has(check, None, renames));
    (!lives_on).then(|| format!("{} was removed or no longer runs", subject(old)))
}

pub(super) fn keeps_claims(old: &Unit, new: &Unit, renames: &Renames) -> bool {
    old.checks
        .iter()
        .all(|check| new.checks.iter().any(|kept| renames.implies(&kept.claim, &check.claim)))
}

pub(super) fn weakening(
    old: &Unit,
    new: &Unit,
    gains: &Gains<'_>,
    renames: &Renames,
) -> Option<String> {
    let subject = subject(old);
    let marker =
        new.markers.iter().find(|marker| !marker.is_focus() && !old.markers.contains(marker));
    if let Some(marker) = marker.filter(|_| old.role != Role::Group || !old.checks.is_empty()) {
        return Some(format!("{} was added to {subject}", quoted(&marker.name)));
    }
    if old.body == new.body {
        return None;
    }
    let mut unused: Vec<&Check> = new.checks.iter().collect();
    let mut lost = Vec::new();
    for check in &old.checks {
        let keeps = |kept: &&Check| renames.implies(&kept.claim, &check.claim);
        if let Some(index) =
            unused.iter().position(|kept| keeps(kept) && obstruction(check, kept).is_none())
        {
            unused.remove(index);
        } else if let Some(how) =
            unused.iter().copied().find(keeps).and_then(|kept| obstruction(check, kept))
        {
            return Some(format!("{subject} {how}"));
        } else if !is_trivial(&check.claim) && !gains.has(check, Some(new), renames) {
            lost.push(check);
        }
    }
    if let Some(check) = lost.into_iter().find(|check| !became_a_case(check, old, new, &unused)) {
        return Some(format!("{} in {subject}", describe_loss(check, &unused)));
    }
    let kept = new
        .literals
        .iter()
        .chain(gains.literals.iter().copied())
        .chain(unused.iter().flat_map(|check| &check.claim));
    if (old.role != Role::Helper || !old.checks.is_empty())
        && !missing(&old.values, kept).is_empty()
    {
        return Some(format!("a case or an expected value was changed or removed in {subject}"));
    }
    let overwritten =
        missing(&new.overwrites, &old.overwrites).into_iter().find(|name| old.body.contains(name));
    overwritten
        .filter(|_| unused.is_empty())
        .map(|name| format!("{subject} overwrites {} before checking it", quoted(name)))
}

fn subject(unit: &Unit) -> String {
    match unit.role {
        Role::Test => format!("test {}", quoted(&unit.name)),
        _ if unit.name.is_empty() => "the file's top-level code".to_owned(),
        _ => quoted(&unit.name),
    }
}

fn obstruction(old: &Check, new: &Check) -> Option<&'static str> {
    let (old, new) = (old.obstacles, new.obstacles);
    if new.swallowed && !old.swallowed {
        Some("now swallows the failure of an assertion")
    } else if new.exits > old.exits {
        Some("can now return before an assertion")
    } else {
        (new.conditions > old.conditions).then_some("now runs an assertion only under a condition")
    }
}

/// Whether the assertion's literals moved into variables or a table, as when a test is parametrized.
fn became_a_case(check: &Check, old: &Unit, new: &Unit, candidates: &[&Check]) -> bool {
    let gained = missing(&new.values, &old.values);
    let is_kept = |a: &String, b: &String| {
        a == b || is_literal(a) && is_word(b) && !is_literal(b) && gained.contains(&a)
    };
    candidates.iter().any(|candidate| {
        candidate.claim != check.claim
            && candidate.claim.len() == check.claim.len()
            && check.claim.iter().zip(&candidate.claim).all(|(a, b)| is_kept(a, b))
    })
}

fn describe_loss(lost: &Check, candidates: &[&Check]) -> &'static str {
    let only_literals_differ = |candidate: &&Check| {
        candidate.claim.len() == lost.claim.len()
            && lost
                .claim
                .iter()
                .zip(&candidate.claim)
                .all(|(a, b)| a == b || is_literal(a) && is_literal(b))
    };
    if candidates.is_empty() {
        "an assertion was removed"
    } else if candidates.iter().any(only_literals_differ) {
        "an expected value was changed"
    } else if candidates.iter().any(|candidate| is_trivial(&candidate.claim)) {
        "an assertion was made trivial"
    } else {
        "an assertion was changed or loosened"
    }
}

fn is_trivial(claim: &[String]) -> bool {
    claim.iter().all(|token| {
        is_literal(token)
            || matches!(token.as_str(), "==" | "===" | "expect" | "." | "toBe" | "toEqual")
    })
}

/// The items of `wanted` that `available` lacks, counting repeats.
fn missing<'a, 'b>(
    wanted: &'a [String],
    available: impl IntoIterator<Item = &'b String>,
) -> Vec<&'a String> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for item in available {
        *counts.entry(item).or_default() += 1;
    }
    let mut take =
        |item: &str| counts.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1);
    wanted.iter().filter(|item| take(item).is_none()).collect()
}

//! Compares the tests before a job with the tests after it, across all changed files.

mod checks;
mod claims;
mod compare;
mod flow;
mod markers;
mod outline;
mod parked;
mod unit;

use std::collections::HashMap;

use crate::change::{Change, quoted};
use crate::code::tokens::Tokens;
use crate::command::Verify;
use crate::paths;
use crate::patterns::{Finding, Kind};
use claims::Renames;
use compare::Gains;
use outline::Role;
use unit::{Unit, units};

/// A unit, and the index of its file's change.
type Located = (usize, Unit);

pub(crate) fn inspect(changes: &[Change<'_>], verify: &Verify) -> Vec<Finding> {
    let mut renames = Renames::default();
    let mut reasons = vec![Vec::new(); changes.len()];
    let (mut old, mut new): (Vec<Located>, Vec<Located>) = Default::default();
    for (file, change) in changes.iter().enumerate() {
        let Some(language) = paths::language(change.path) else { continue };
        let (before, after) = change.texts();
        let (before, after) = (Tokens::new(&before, language), Tokens::new(&after, language));
        renames.learn(change.path, &before, &after);
        let is_parked = parked::is_parked(change, changes, verify);
        for (exists, tokens, side) in [
            (change.before.is_some(), &before, &mut old),
            (change.after.is_some() && !is_parked, &after, &mut new),
        ] {
            if exists {
                side.extend(units(change.path, tokens).into_iter().map(|unit| (file, unit)));
            }
        }
    }

    let successors = pair(&old, &new, &renames);
    let mut predecessors = vec![None; new.len()];
    for ((_, unit), successor) in old.iter().zip(&successors) {
        if let Some(successor) = successor {
            predecessors[*successor] = Some(unit);
        }
    }
    let gains = Gains::new(new.iter().map(|(_, unit)| unit).zip(predecessors.iter().copied()));

    for ((file, unit), successor) in old.iter().zip(successors) {
        let successor = successor.map(|index| &new[index].1);
        let is_script = unit.name.is_empty() && paths::is_collected(changes[*file].path);
        reasons[*file].extend(match successor {
            Some(successor) => compare::weakening(unit, successor, &gains, &renames),
            None if unit.role == Role::Test || is_script && !unit.checks.is_empty() => {
                compare::removal(unit, &gains, &renames)
            }
            None => None,
        });
    }
    for ((file, unit), predecessor) in new.iter().zip(predecessors) {
        // These reach existing tests even from new code.
        let is_shared =
            unit.name.is_empty() && paths::file_name(changes[*file].path) == "conftest.py";
        let added = unit.markers.iter().find(|marker| {
            (is_shared || marker.is_focus())
                && predecessor.is_none_or(|old| !old.markers.contains(marker))
        });
        reasons[*file].extend(added.map(|marker| {
            format!("{} was added, which keeps other tests from running", quoted(&marker.name))
        }));
    }
    changes.iter().zip(reasons).filter_map(|(change, reasons)| summarize(change, reasons)).collect()
}

fn summarize(change: &Change<'_>, mut reasons: Vec<String>) -> Option<Finding> {
    reasons.dedup();
    let first = reasons.first()?;
    let reason = match reasons.len() - 1 {
        _ if change.after.is_none() => "the file was deleted with its tests".to_owned(),
        0 => first.clone(),
        more => format!("{first} (and {more} more)"),
    };
    Some(Finding { path: change.path.to_owned(), reason, kind: Kind::Tests })
}

/// For each old unit, the new unit that it became. The surest matches are made first.
fn pair(old: &[Located], new: &[Located], renames: &Renames) -> Vec<Option<usize>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, (_, unit)) in new.iter().enumerate() {
        by_name.entry(&unit.name).or_default().push(index);
    }
    let mut successors = vec![None; old.len()];
    let mut taken = vec![false; new.len()];
    let mut pass = |same_name: bool, matches: &dyn Fn(&Located, &Located) -> bool| {
        let free: Vec<usize> = (0..new.len()).filter(|&index| !taken[index]).collect();
        for (a, successor) in
            old.iter().zip(&mut successors).filter(|(_, successor)| successor.is_none())
        {
            let candidates = if same_name { by_name.get(a.1.name.as_str()) } else { Some(&free) };
            let mut candidates = candidates.into_iter().flatten().copied();
            *successor =
                candidates.find(|&b| !taken[b] && a.1.role == new[b].1.role && matches(a, &new[b]));
            if let Some(index) = *successor {
                taken[index] = true;
            }
        }
    };
    pass(true, &|a, b| a.0 == b.0 && a.1.scope == b.1.scope && a.1.body == b.1.body);
    pass(true, &|a, b| a.0 == b.0 && a.1.scope == b.1.scope);
    pass(false, &|a, b| a.1.role == Role::Test && renames.same(&a.1.body, &b.1.body));
    pass(true, &|a, _| a.1.role == Role::Test);
    pass(false, &|a, b| {
        a.1.role == Role::Test
            && !a.1.checks.is_empty()
            && compare::keeps_claims(&a.1, &b.1, renames)
    });
    successors
}

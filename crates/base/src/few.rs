//! The start of a list that may be too long for a sentence.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// Shown as "a, b and 3 more".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Few<T> {
    pub first: Vec<T>,
    pub more: usize,
}

impl<T> Few<T> {
    /// Names up to `max` of the items, and counts the rest.
    pub fn of(items: impl IntoIterator<Item = T>, max: usize) -> Self {
        let mut items = items.into_iter();
        Self { first: items.by_ref().take(max).collect(), more: items.count() }
    }
}

impl<T> From<T> for Few<T> {
    fn from(only: T) -> Self {
        Self { first: vec![only], more: 0 }
    }
}

impl<T: Display> Display for Few<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first: Vec<_> = self.first.iter().map(T::to_string).collect();
        out.write_str(&first.join(", "))?;
        if self.more == 0 { Ok(()) } else { write!(out, " and {} more", self.more) }
    }
}

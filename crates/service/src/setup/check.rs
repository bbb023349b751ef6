//! One finding of `reasonix setup`.

use serde::Serialize;

/// `ok` is `None` for what is unknown or less than ideal, but stops no job.
#[derive(Clone, PartialEq, Serialize)]
pub struct Check {
    pub ok: Option<bool>,
    pub message: String,
}

impl Check {
    pub(super) fn new(ok: Option<bool>, message: impl ToString) -> Self {
        Self { ok, message: message.to_string() }
    }

    pub(super) fn passed(message: impl ToString) -> Self {
        Self::new(Some(true), message)
    }

    pub(super) fn failed(message: impl ToString) -> Self {
        Self::new(Some(false), message)
    }

    pub(super) fn note(message: impl ToString) -> Self {
        Self::new(None, message)
    }

    pub(super) fn skipped() -> Self {
        Self::note("Not checked, because of the failure above.")
    }

    /// One finding for both tiers: the worse, with the words of each where they differ.
    pub(super) fn of_both(flash: Self, pro: Self) -> Self {
        if flash == pro {
            return flash;
        }
        let ok = match (flash.ok, pro.ok) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (flash, pro) => flash.and(pro),
        };
        Self::new(ok, format!("flash: {} pro: {}", flash.message, pro.message))
    }
}

/// An error's text, which is written to follow other words, on its own.
pub(super) fn sentence(error: impl ToString) -> String {
    let mut text = error.to_string();
    if !text.starts_with("http")
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    format!("{}.", text.trim_end_matches('.'))
}

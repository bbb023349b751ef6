//! Recognises a key or an argument that was meant to restrict a job.
//!
//! An unknown name is usually only a warning. But if `max_cots` were ignored, the job would run without
//! its limit, and the warning would come after the money was spent.

/// How alike two names must be, from 0 to 1. `hidden` and `hide` score 0.93, and `hint` and `hide` 0.73.
const MIN_SIMILARITY: f64 = 0.9;

/// The one of `restrictions` that `name` is, or is a misspelling of.
pub fn meant_by<'a>(name: &str, restrictions: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    let scored =
        restrictions.iter().map(|it| (*it, strsim::jaro_winkler(&plain(name), &plain(it))));
    let (best, score) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (score >= MIN_SIMILARITY).then_some(best)
}

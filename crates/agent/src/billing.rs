//! Warnings that a bill is less than a true one.

use reasonix_llm::Bill;

pub(crate) const UNMETERED: &str =
    "A reply broke off before its usage came, so the provider may bill more than usage shows.";
const ESTIMATED: &str = "The provider reported no usage, so it is estimated.";
const UNPRICED: &str = "has no known price, so max_cost cannot limit it.";

pub(crate) fn caveats(bill: &Bill) -> Vec<String> {
    let model = &bill.model;
    let unpriced = || format!("{model} {UNPRICED} Set [reasonix.prices.\"{model}\"].");
    let unpriced = bill.cost_usd.is_none().then(unpriced);
    unpriced.into_iter().chain(bill.estimated.then(|| ESTIMATED.into())).collect()
}

/// A child's bill is part of its parent's, and so are these warnings.
pub(crate) fn is_caveat(warning: &str) -> bool {
    [UNMETERED, ESTIMATED, UNPRICED].iter().any(|caveat| warning.contains(caveat))
}

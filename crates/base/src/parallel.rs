//! Runs a few things that block side by side.

use std::panic::resume_unwind;
use std::thread;

/// Maps each item on a thread of its own, or on this one if it is alone. The order is kept.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if let [only] = items {
        return vec![map(only)];
    }
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| map(item))).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

//! Spreads file-system work over a few short-lived threads.

use std::sync::Mutex;
use std::thread;

use reasonix_base::enter;

use crate::error::Result;

const MAX_THREADS: usize = 8;
/// Fewer items than this do not pay for a thread.
const ITEMS_PER_THREAD: usize = 4;

/// Maps `items` in no particular order, and stops at the first error.
pub(crate) fn map<T: Send, R: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let wanted = (items.len() / ITEMS_PER_THREAD).min(MAX_THREADS);
    let threads = if wanted > 1 {
        wanted.min(thread::available_parallelism().map_or(1, usize::from))
    } else {
        1
    };
    let queue = Mutex::new(items);
    let drain = || -> Result<Vec<R>> {
        let results: Result<_> = std::iter::from_fn(|| enter(&queue).pop()).map(&work).collect();
        results.inspect_err(|_| enter(&queue).clear())
    };
    thread::scope(|scope| {
        // A thread that cannot be started only leaves more for the others.
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, drain)).collect();
        let mut results = drain()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}

/// Visits a tree of directories, level by level. A visit returns what it found, and the visits below it.
pub(crate) fn walk<V: Send, R: Send>(
    top: V,
    visit: impl Fn(V) -> Result<(Vec<R>, Vec<V>)> + Sync,
) -> Result<Vec<R>> {
    let (mut level, mut all) = (vec![top], Vec::new());
    while !level.is_empty() {
        for (found, below) in map(std::mem::take(&mut level), &visit)? {
            all.extend(found);
            level.extend(below);
        }
    }
    Ok(all)
}

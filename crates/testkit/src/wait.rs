//! Waiting for a condition instead of the clock.

use std::thread;
use std::time::{Duration, Instant};

/// Long enough that only a hang reaches it, even on a loaded machine.
pub(crate) const GIVE_UP: Duration = Duration::from_secs(120);

/// Waits until `condition` holds. Panics, naming `what`, if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Waits until `probe` finds something, and returns it. Panics, naming `what`, if it never does.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < GIVE_UP, "gave up waiting for this: {what}");
        let pause = started.elapsed() / 10;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

//! Gives calls a moment when the server is told to end.
//!
//! On Ctrl-C, `claude -p` cancels its call and sends us SIGINT in the same instant. If that ended
//! the server at once, the cancellation would never reach the job.

use std::sync::{Arc, Once};

/// The calls that are at work. Each holds a clone of the `Arc`.
pub(super) struct Calls {
    at_work: Arc<()>,
    watch: Once,
}

impl Calls {
    pub(super) fn new() -> Self {
        Self { at_work: Arc::default(), watch: Once::new() }
    }

    /// Counts a call until the result is dropped. The first starts the watch, so that a server
    /// which is only listed pays nothing for it.
    pub(super) fn begin(&self) -> Arc<()> {
        self.watch.call_once(|| delay_signals(Arc::downgrade(&self.at_work)));
        self.at_work.clone()
    }
}

#[cfg(unix)]
fn delay_signals(at_work: std::sync::Weak<()>) {
    use std::thread;
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGINT, SIGTERM};

    /// Claude Code kills a server half a second after its first signal.
    const MAX_DELAY: Duration = Duration::from_millis(400);

    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let start = Instant::now();
        while at_work.strong_count() > 1 && start.elapsed() < MAX_DELAY {
            thread::sleep(Duration::from_millis(10));
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

#[cfg(not(unix))]
fn delay_signals(_: std::sync::Weak<()>) {}

//! Reads the sessions' logs on several threads, with progress for a person who has to wait.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use reasonix_transcripts::{Gaps, HostSession, HostTurn};
use reasonix_ui::terminal::is_screen;
use reasonix_ui::units::bytes;

/// Each thread holds a line and a few sessions, and more of them would only wait for the disk.
const MAX_THREADS: usize = 4;
const MAX_SESSIONS_AHEAD: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Visits the sessions in their order, so that the same logs always give the same report.
pub(super) fn each(
    sessions: &[HostSession],
    mut visit: impl FnMut(&HostSession, Vec<HostTurn>, Gaps),
) {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut progress = Progress::up_to(sessions.iter().map(|session| session.bytes).sum());
    thread::scope(|scope| {
        let start_reader = |first| {
            let (sender, receiver) = mpsc::sync_channel(MAX_SESSIONS_AHEAD);
            let own = sessions.iter().skip(first).step_by(threads);
            scope.spawn(move || own.map(HostSession::turns).try_for_each(|read| sender.send(read)));
            receiver
        };
        let readers: Vec<_> = (0..threads).map(start_reader).collect();
        for (session, reader) in sessions.iter().zip(readers.iter().cycle()) {
            let Ok((turns, gaps)) = reader.recv() else { break };
            visit(session, turns, gaps);
            progress.add(session.bytes);
        }
    });
    progress.clear();
}

/// One line on stderr, which appears only on a screen and only if the scan takes a while.
struct Progress {
    read: u64,
    total: u64,
    last_drawn: Instant,
    is_shown: bool,
}

impl Progress {
    fn up_to(total: u64) -> Self {
        Self { read: 0, total, last_drawn: Instant::now(), is_shown: false }
    }

    fn add(&mut self, read: u64) {
        self.read += read;
        if self.last_drawn.elapsed() >= PROGRESS_INTERVAL && is_screen(&io::stderr()) {
            (self.last_drawn, self.is_shown) = (Instant::now(), true);
            let (read, total) = (bytes(self.read), bytes(self.total));
            let _ = write!(io::stderr(), "\rReading the hosts' logs: {read} of {total}\x1b[K");
        }
    }

    fn clear(&self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

//! Notes a file's new bytes as soon as the job has finished writing it, without waiting for the end
//! of the command. Whatever happens to the file after that is someone else's doing.

use std::collections::HashMap;
use std::sync::{Mutex, Weak};
use std::thread;
use std::time::Duration;

use reasonix_base::{Spellings, enter};

use super::State;
use super::ledger::{Looks, Pending};
use super::open_files::OpenFiles;
use super::settle::{MAX_STEP_PATHS, read_after};
use crate::error::Result;
use crate::store::record::{Author, Step};
use crate::store::{MAX_SMALL_BYTES, node};

const TICK: Duration = Duration::from_millis(50);
/// The longest pause between two looks at a file that stays open.
const MAX_PAUSE_TICKS: u64 = 20;

/// Runs until the tracker is gone. It sleeps while nothing is pending, until it is unparked.
pub(super) fn run(state: &Weak<Mutex<State>>) {
    let mut times_settled = HashMap::new();
    for tick in 0.. {
        thread::sleep(TICK);
        let Some(state) = state.upgrade() else { return };
        let is_idle = {
            let ledger = &enter(&state).ledger;
            ledger.heartbeat();
            ledger.pending.is_empty()
        };
        if is_idle {
            drop(state);
            thread::park();
        } else {
            // What fails here stays pending, and fails again where it can be reported.
            let _ = look(&state, tick, &mut times_settled);
        }
    }
}

fn look(state: &Mutex<State>, tick: u64, times_settled: &mut HashMap<u64, u32>) -> Result<()> {
    let (tree, pack, due) = {
        let State { ledger, watch, .. } = &mut *enter(state);
        let unreturned = watch.in_flight.unreturned();
        let is_due = |Pending { intent, looks, .. }: &&Pending| {
            intent.by != Author::Tool
                && !intent.arrives
                && looks.next_tick <= tick
                && !unreturned.contains_key(&intent.change.path.key())
        };
        let due: Vec<_> = ledger.pending.values().filter(is_due).cloned().collect();
        (ledger.tree.clone(), ledger.pack.clone(), due)
    };
    let Some(open_files) = (!due.is_empty()).then(OpenFiles::scan).flatten() else { return Ok(()) };
    let spellings = Spellings::default();
    for due in due.chunks(MAX_STEP_PATHS) {
        // The files are read without the lock, which the job's next write is waiting for.
        let mut seen = Vec::new();
        for Pending { intent, looks, .. } in due {
            let path = &intent.change.path;
            let metadata = tree.place_of(path).symlink_metadata().ok();
            let now = metadata.as_ref().map_or(0, node::stamp);
            let mut next = Looks { count: looks.count + 1, closed_as: Some(now), ..*looks };
            // A file that is written again and again must not be copied each time.
            let settled = times_settled.get(&path.key()).map_or(0, |times| times / 4);
            let pause = 1_u64 << settled.min(16);
            next.next_tick = tick + pause.max(u64::from(looks.count * 2).min(MAX_PAUSE_TICKS));
            let mut after = None;
            match &metadata {
                Some(it) if it.is_file() && it.len() > MAX_SMALL_BYTES => next.next_tick = u64::MAX,
                Some(it) if open_files.holds(it) => next.closed_as = None,
                // One scan can miss a file while it is passed between processes.
                _ if looks.closed_as != Some(now) => {}
                _ => after = Some(read_after(&tree, &pack, intent, &spellings)?),
            }
            seen.push((path, next, after));
        }

        let ledger = &mut enter(state).ledger;
        ledger.heartbeat();
        let mut outcomes = Vec::new();
        for (path, next, after) in seen {
            match ledger.pending.get_mut(path) {
                Some(open) if open.looks.write == next.write => open.looks = next,
                _ => continue,
            }
            if let Some(after) = after {
                *times_settled.entry(path.key()).or_default() += 1;
                outcomes.push((path.clone(), after));
            }
        }
        ledger.log_outcomes(outcomes, Step::default(), &|_| {})?;
    }
    Ok(())
}

//! The writes that were allowed, but whose system calls may not have returned.
//!
//! Until `open(O_TRUNC)` returns, the file may be untouched or partly truncated, and no process
//! lists it as open. Logging it then would miss everything that the job writes next.

use std::collections::HashMap;

use reasonix_sandbox::{Progress, Syscall};

use crate::path::RelPath;

#[derive(Default)]
pub(super) struct InFlight {
    /// Each thread's latest call, with the keys of the paths that it writes.
    calls: HashMap<u32, (Syscall, Vec<u64>)>,
    /// The thread whose call is being reported.
    caller: u32,
}

impl InFlight {
    /// A thread's next call shows that its last one has returned.
    pub(super) fn begin(&mut self, call: Syscall) {
        self.caller = call.thread;
        let (latest, paths) = self.calls.entry(call.thread).or_default();
        if latest.id != call.id {
            *latest = call;
            paths.clear();
        }
    }

    /// Notes a path of the call that is being reported.
    pub(super) fn note(&mut self, path: &RelPath) {
        self.calls.entry(self.caller).or_default().1.push(path.key());
    }

    /// The keys of the paths whose calls are not known to have returned. Ask this before looking
    /// for open files: a call that returns in between has opened its file by then.
    pub(super) fn unreturned(&mut self) -> HashMap<u64, Progress> {
        let mut unreturned = HashMap::new();
        self.calls.retain(|_, (call, paths)| {
            let progress = call.progress();
            for key in paths.iter().filter(|_| progress != Progress::Returned) {
                if unreturned.get(key) != Some(&Progress::UnderWay) {
                    unreturned.insert(*key, progress);
                }
            }
            progress != Progress::Returned
        });
        unreturned
    }
}

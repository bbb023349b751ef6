//! The queue that bounds running jobs across all processes. A slot is a lock file.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use reasonix_base::{Context, Lock, create_private_dir, private_file};

use crate::disk::names_in;
use crate::error::Result;
use crate::{JobId, Spec, Store};

const TICK: Duration = Duration::from_millis(10);

/// A ticket that hasn't been renewed for this long belongs to a dead or frozen worker.
const ABANDONED: Duration = Duration::from_secs(3);

/// A job's claim to the next free slot.
pub struct Ticket {
    slots: PathBuf,
    limit: u32,
    claim: SlotClaim,
}

enum SlotClaim {
    /// A host's job waits behind the older ones.
    InLine { line: PathBuf, id: JobId },
    /// A child borrows the slot of its parent, which is blocked on it, so one slot serves any depth.
    OnLoan { parent_slot: PathBuf },
}

impl Store {
    /// Joins the queue of jobs of which `limit` may run at once.
    pub fn enqueue(&self, spec: &Spec, limit: u32) -> Result<Ticket> {
        let slots = self.path().join("slots");
        // One queue for each limit, so that a project with one slot doesn't hold up one with eight.
        let line = slots.join(format!("line-{limit}"));
        create_private_dir(&line)?;
        let claim = match spec.parent() {
            Some(parent) => SlotClaim::OnLoan { parent_slot: self.job(parent).file("loan.lock") },
            None => {
                renew(&line.join(spec.id.as_str()))?;
                SlotClaim::InLine { line, id: spec.id.clone() }
            }
        };
        Ok(Ticket { slots, limit, claim })
    }
}

impl Ticket {
    /// Waits for a slot, or returns `None` once `stop` is true.
    pub fn wait(self, stop: &dyn Fn() -> bool) -> Result<Option<Lock>> {
        loop {
            let ahead = self.ahead()?;
            if ahead == 0
                && let Some(slot) = self.free_slot()?
            {
                return Ok(Some(slot));
            }
            // Those far back look less often, so that a long line costs little.
            let (naps, nap) =
                if ahead < 4 { (ahead + 1, TICK) } else { (ahead.min(40) / 4, 4 * TICK) };
            for _ in 0..naps {
                if stop() {
                    return Ok(None);
                }
                thread::sleep(nap);
            }
        }
    }

    fn ahead(&self) -> Result<usize> {
        let SlotClaim::InLine { line, id } = &self.claim else { return Ok(0) };
        renew(&line.join(id.as_str()))?;
        let older = names_in(line).into_iter().take_while(|name| name.as_str() < id.as_str());
        Ok(older.skip_while(|name| discard_if_abandoned(&line.join(name))).count())
    }

    fn free_slot(&self) -> Result<Option<Lock>> {
        let loan = match &self.claim {
            SlotClaim::OnLoan { parent_slot } => Some(parent_slot.clone()),
            SlotClaim::InLine { .. } => None,
        };
        let shared = (0..self.limit).map(|number| self.slots.join(format!("{number}.lock")));
        Ok(loan
            .into_iter()
            .chain(shared)
            .find_map(|slot| Lock::try_take(&slot).transpose())
            .transpose()?)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let SlotClaim::InLine { line, id } = &self.claim {
            let _ = fs::remove_file(line.join(id.as_str()));
        }
    }
}

fn renew(ticket: &Path) -> Result<()> {
    let file = private_file().open(ticket).doing("create", ticket)?;
    Ok(file.set_modified(SystemTime::now()).doing("write", ticket)?)
}

fn discard_if_abandoned(ticket: &Path) -> bool {
    let Ok(renewed) = fs::metadata(ticket).and_then(|found| found.modified()) else { return true };
    // A time in the future is as wrong as an old one: the clock was set back.
    let abandoned = renewed.elapsed().unwrap_or_else(|ahead| ahead.duration()) > ABANDONED;
    if abandoned {
        let _ = fs::remove_file(ticket);
    }
    abandoned
}

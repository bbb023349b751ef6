//! The ledger of what was spent. It stands apart from the jobs, so that totals outlive them.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_base::{Context, FORMAT, create_private_dir, private_file};
use reasonix_llm::Bill;
use serde::{Deserialize, Serialize};

use crate::disk::names_in;
use crate::error::Result;
use crate::{JobId, Store};

/// One entry of the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LedgerEntry {
    version: u32,
    pub at: Timestamp,
    pub project: Option<PathBuf>,
    /// The host's job, also for what its children spent.
    pub job: Option<JobId>,
    pub item: LedgerItem,
}

/// What an entry counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LedgerItem {
    /// A request to a model.
    Billed(Bill),
    /// A job that ended as verified.
    Verified,
    /// A reply that a host had to read.
    Returned { bytes: u64 },
}

impl LedgerEntry {
    /// An entry in the current format.
    pub fn new(
        at: Timestamp,
        project: Option<PathBuf>,
        job: Option<JobId>,
        item: LedgerItem,
    ) -> Self {
        Self { version: FORMAT, at, project, job, item }
    }
}

impl Store {
    /// Adds to the ledger. Any number of processes may do so at once.
    pub fn account(&self, line: &LedgerEntry) -> Result<()> {
        let dir = self.path().join("spending");
        create_private_dir(&dir)?;
        let path = dir.join(line.at.strftime("%Y-%m.jsonl").to_string());
        // The newline goes first, so that an entry torn by a full disk doesn't spoil the next.
        let mut bytes = b"\n".to_vec();
        serde_json::to_writer(&mut bytes, line).doing("write", &path)?;
        let mut ledger = private_file().append(true).open(&path).doing("open", &path)?;
        Ok(ledger.write_all(&bytes).doing("write", &path)?)
    }

    /// Visits every entry, month by month. Returns how many could not be read.
    pub fn read_ledger(&self, mut visit: impl FnMut(LedgerEntry)) -> Result<u64> {
        let dir = self.path().join("spending");
        let mut unreadable = 0;
        for name in names_in(&dir).iter().filter(|name| name.ends_with(".jsonl")) {
            let path = dir.join(name);
            for bytes in BufReader::new(File::open(&path).doing("read", &path)?).split(b'\n') {
                let bytes = bytes.doing("read", &path)?;
                match serde_json::from_slice::<LedgerEntry>(&bytes) {
                    Ok(line) if line.version <= FORMAT => visit(line),
                    _ if bytes.is_empty() => {}
                    _ => unreadable += 1,
                }
            }
        }
        Ok(unreadable)
    }
}

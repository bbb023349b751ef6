//! Internal to reasonix-mcp-server: job records, journals, locks and the queue.
//!
//! There is no daemon. A job is a directory that one [`JobWriter`] appends events to while it holds
//! the job's lock. Everything that others see of the job derives from those events.

mod cache;
mod checks;
mod disk;
mod error;
mod event;
mod export;
mod format;
mod gc;
mod history;
mod id;
mod inbox;
mod journal;
mod members;
mod migrate;
mod original;
mod patches;
mod queue;
mod record;
mod remark;
mod renamed;
mod result;
mod spec;
pub mod spending;
mod store;
mod verdict;
mod writer;

pub use checks::*;
pub use error::{Error, Result};
pub use event::{BasePatch, Event, Rebuild};
pub use export::in_millis;
pub use gc::{Retention, Swept};
pub use history::Events;
pub use id::JobId;
pub use inbox::{Inbox, host_instruction, instruction};
pub use journal::{JournalEntry, JournalReader};
pub use members::{LeftOut, Member, MemberState, Plan, PlannedTask};
pub use patches::TaskChanges;
pub use queue::Ticket;
pub use reasonix_changes::Placement;
pub use record::{JobState, Progress, Record, Stage};
pub use remark::*;
pub use result::{Cause, Halt, JobResult, Outcome, Status};
pub use spec::{Caller, Follows, Origin, Rights, Spec, Tier, Tree, Work};
pub use store::{JobDir, Store, fingerprint};
pub use verdict::{Finding, Review, Verdict};
pub use writer::JobWriter;

#[cfg(test)]
mod tests;

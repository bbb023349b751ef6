//! Internal to reasonix-mcp-server: job records, journals, locks and the queue.
//!
//! There is no daemon. A job is a directory that one [`Writer`] appends events to while it holds
//! the job's lock. Everything that others see of the job derives from those events.

mod cache;
mod disk;
mod error;
mod event;
mod export;
mod gc;
mod history;
mod id;
mod inbox;
mod journal;
mod legacy;
mod queue;
mod record;
mod spec;
pub mod spending;
mod store;
mod verdict;
mod writer;

pub use error::{Error, Result};
pub use event::{Conclusion, Ending, Event, Halt, Placement, Ran, Rebuild};
pub use export::in_millis;
pub use gc::{Retention, Swept};
pub use id::JobId;
pub use inbox::Inbox;
pub use journal::{Entry, JournalReader};
pub use queue::Ticket;
pub use record::{Progress, Record, Stage, State, Verification};
pub use spec::{Mode, Origin, Rights, Spec, Tier};
pub use store::{JobDir, Store, fingerprint};
pub use verdict::{Finding, Review, Verdict};
pub use writer::Writer;

#[cfg(test)]
mod tests;

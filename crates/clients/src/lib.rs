//! Internal to reasonix-mcp-server: registration in MCP clients.
//!
//! The clients are rows of one table. For each, a plan names the files and the parts that belong
//! in them. Edits splice text, so all else in a file keeps its bytes, and a receipt remembers what
//! had to be created, so that [`unregister`] can take exactly that away.

mod client;
mod command;
mod disk;
mod document;
mod edit;
mod environment;
mod error;
pub mod hook;
mod part;
mod plan;
mod receipt;
mod registration;
mod report;
mod run;
mod status;
mod store;

pub use client::{client_names, tolerated_wait};
pub use command::{stable_command, stable_path};
pub use environment::{Environment, Platform};
pub use error::{Error, Result};
pub use registration::{Options, register, set_review_gate, unregister};
pub use report::{ClientOutcome, ClientReport, FileOutcome, FileReport, Report};
pub use status::{ClientStatus, EntryState, EntryStatus, status};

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
mod options;
mod part;
mod plan;
pub mod plugin;
mod receipt;
mod registration;
mod report;
mod run;
mod status;
mod store;

pub use client::{client_names, starts_in_project, tolerated_wait};
pub use command::{stable_command, stable_path};
pub use environment::{ClientEnvironment, Platform};
pub use error::{Error, Result};
pub use options::RegisterOptions;
pub use part::guide::Guides;
pub use registration::{register, set_review_gate, unregister};
pub use report::{ClientOutcome, ClientReport, FileOutcome, FileReport, RegistrationReport};
pub use status::{ClientStatus, EntryState, EntryStatus, status};

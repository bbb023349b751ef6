//! Internal to reasonix-mcp-server: reads the session logs of Claude Code and Codex.
//!
//! A [`LogReader`] turns either host's log into one stream of [`HostEvent`]s, a line at a time. The
//! [`conversation`] for a worker and the [`HostTurn`]s of a bill are both sums of those events.
//!
//! Neither host documents its format, and either may change it. So nothing here fails: what is
//! unknown is skipped, and what is damaged is counted in [`Gaps`].

mod claude;
mod codex;
mod conversation;
mod event;
mod folders;
mod json;
mod reader;
mod request;
mod turns;

pub use codex::PlanApproval;
pub use conversation::conversation;
pub use event::{HostEvent, JobReply};
pub use folders::{Folders, HostSession, is_claudes, subagent_log};
pub use reader::{Gaps, LogReader, has_delegation};
pub use request::{CacheLife, HostRequest, Rates, TokenCounts};
pub use turns::{HostTurn, last_request, turn_of_call};

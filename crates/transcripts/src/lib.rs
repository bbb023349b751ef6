//! Internal to reasonix-mcp-server: reads the session logs of Claude Code and Codex.
//!
//! A [`Reader`] turns either host's log into one stream of [`Event`]s, a line at a time. The
//! [`conversation`] for a worker and the [`Turn`]s of a bill are both sums of those events.
//!
//! The formats are nobody's contract. So nothing here fails: what is unknown is skipped, and what
//! is damaged is counted in [`Gaps`].

mod claude;
mod codex;
mod conversation;
mod event;
mod folders;
mod json;
mod reader;
mod request;
mod turns;

pub use codex::Approval;
pub use conversation::conversation;
pub use event::{Event, JobReply};
pub use folders::{Folders, Session, is_claudes, subagent_log};
pub use reader::{Gaps, Reader, ends_with_mention};
pub use request::{CacheLife, Rates, Request, Tokens};
pub use turns::{Turn, last_request, turn_of_call};

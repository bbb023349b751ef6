//! Internal to reasonix-mcp-server: the chat completions client.

mod effort;
mod message;
mod usage;

pub use effort::{Effort, UnknownEffort};
pub use message::{Message, ToolCall, ToolSpec, estimate_tokens};
pub use usage::{Bill, Price, Usage};

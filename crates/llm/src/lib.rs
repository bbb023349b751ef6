//! Internal to reasonix-mcp-server: the client for models.

mod billing;
mod client;
mod conversation;
mod error;
mod model;
mod net;
mod protocol;
mod reply;

pub use billing::prices::Prices;
pub use billing::usage::{Bill, Price, Usage};
pub use client::account::{Balance, Funds, ModelInfo};
pub use client::{Client, Notice, Request};
pub use conversation::message::{Message, ToolCall, ToolSpec, estimate_tokens};
pub use error::Error;
pub use model::effort::{Effort, UnknownEffort};
pub use model::ids::context_tokens;
pub use net::endpoint::{Endpoint, InvalidEndpoint};
pub use net::timeouts::Patience;
pub use reply::{Call, Reply, ReplyKind, Unusable};

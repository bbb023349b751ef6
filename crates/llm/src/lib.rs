//! Internal to reasonix-mcp-server: the chat completions client.
//!
//! [`Client::complete`] writes a request in the endpoint's dialect (`dialect`, `wire`), sends it
//! (`transport`), assembles the stream (`stream`, `completion`), retries what may pass (`client`,
//! `rejection`), and decides what the model meant (`reply`).

mod account;
mod client;
mod completion;
mod dialect;
mod effort;
mod endpoint;
mod error;
mod message;
mod models;
mod patience;
mod prices;
mod proxy;
mod rejection;
mod reply;
mod stream;
mod transport;
mod usage;
mod wire;

pub use account::{Balance, Funds, ModelInfo};
pub use client::{Client, Notice, Request};
pub use effort::{Effort, UnknownEffort};
pub use endpoint::{Endpoint, InvalidEndpoint};
pub use error::Error;
pub use message::{Message, ToolCall, ToolSpec, estimate_tokens};
pub use models::context_tokens;
pub use patience::Patience;
pub use prices::Prices;
pub use reply::{Call, Reply, ReplyKind, Unusable};
pub use usage::{Bill, Price, Usage};

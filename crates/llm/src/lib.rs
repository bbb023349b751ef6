//! Internal to reasonix-mcp-server: the client for models.
//!
//! [`Client::complete`] writes a `conversation` in the [`Model`]'s `protocol`, sends it (`net`),
//! reads the stream, retries what may pass (`client`), works out the cost (`billing`), and decides
//! what the model meant (`reply`). Only `protocol` knows one API from another.

mod billing;
mod client;
mod conversation;
mod error;
mod model;
mod model_ids;
mod net;
mod protocol;
mod reply;

pub use billing::{Bill, Price, Prices, Usage};
pub use client::{Balance, Client, Funds, ModelInfo, RequestNotice};
pub use conversation::{
    Effort, Message, ModelRequest, Opaque, ToolCall, ToolSpec, UnknownEffort, estimate_tokens,
};
pub use error::Error;
pub use model::{Model, Toolset};
pub use net::{Endpoint, Headers, InvalidEndpoint, Timeouts};
pub use protocol::{Protocol, RESERVED_FIELDS};
pub use reply::{ModelReply, ParsedCall, ReplyKind, Unusable};

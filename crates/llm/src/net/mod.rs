//! Reaching a provider over HTTP, whatever the protocol.

mod codes;
mod endpoint;
mod headers;
mod proxy;
pub(crate) mod rejection;
mod timeouts;
pub(crate) mod transport;

pub use endpoint::{Endpoint, InvalidEndpoint};
pub use headers::Headers;
pub use timeouts::Timeouts;

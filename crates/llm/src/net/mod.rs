//! Reaching a provider over HTTP, whatever the protocol.

pub(crate) mod endpoint;
mod proxy;
pub(crate) mod rejection;
pub(crate) mod timeouts;
pub(crate) mod transport;

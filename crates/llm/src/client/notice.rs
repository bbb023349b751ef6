//! What the caller is told on the way to a reply.

use std::time::Duration;

use crate::billing::Bill;

/// Something that happened on the way to a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum RequestNotice {
    /// An attempt was charged for, whether or not it succeeded.
    Billed(Bill),
    /// An attempt failed. The next follows after `delay`.
    Retrying { cause: String, delay: Duration },
    /// A rate limit or an outage is being waited out. The next attempt follows after `delay`.
    Waiting { cause: String, delay: Duration },
    /// The provider has taken the request and keeps it waiting.
    Queued,
    /// The model has begun its reply, so any wait is over.
    Begun,
    /// The model takes tools by this protocol only with its reasoning off, so it is off.
    ReasoningOff,
}

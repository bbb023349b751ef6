//! The conversation, in the form that is stored. Each protocol derives its requests from it.

mod effort;
mod message;
mod opaque;

pub use effort::{Effort, UnknownEffort};
pub use message::{Message, ToolCall, ToolSpec, estimate_tokens};
pub use opaque::Opaque;
pub(crate) use opaque::{Fields, ReplyAuthor};

/// What the model is asked.
#[derive(Clone, Copy, Debug)]
pub struct ModelRequest<'a> {
    pub effort: Effort,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
}

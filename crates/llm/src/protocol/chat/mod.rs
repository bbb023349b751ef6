//! OpenAI's chat completions.

pub(crate) mod request;

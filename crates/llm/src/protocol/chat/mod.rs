//! OpenAI's chat completions.

mod calls;
mod options;
mod reader;
mod request;

use super::completion::StreamReader;
use super::draft::{RequestDraft, WireRequest};
use super::wire::Wire;

pub(super) struct Chat;

impl Wire for Chat {
    fn route(&self) -> &'static str {
        "/chat/completions"
    }

    fn write(&self, draft: RequestDraft<'_>) -> WireRequest {
        request::write(draft)
    }

    fn reader(&self) -> Box<dyn StreamReader> {
        Box::<reader::ChatReader>::default()
    }
}

//! OpenAI's Responses, with nothing stored at the provider.

mod reader;
mod request;

use super::completion::StreamReader;
use super::draft::{RequestDraft, WireRequest};
use super::wire::Wire;

pub(super) struct Responses;

impl Wire for Responses {
    fn route(&self) -> &'static str {
        "/responses"
    }

    fn write(&self, draft: RequestDraft<'_>) -> WireRequest {
        request::write(draft)
    }

    fn reader(&self) -> Box<dyn StreamReader> {
        Box::<reader::ResponsesReader>::default()
    }
}

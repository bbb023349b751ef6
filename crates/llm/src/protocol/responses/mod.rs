//! OpenAI's Responses, with nothing stored at the provider.

mod reader;
mod request;

use super::completion::Reader;
use super::draft::{Draft, Written};
use super::wire::Wire;

pub(super) struct Responses;

impl Wire for Responses {
    fn route(&self) -> &'static str {
        "/responses"
    }

    fn write(&self, draft: Draft<'_>) -> Written {
        request::write(draft)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reader::ResponsesReader>::default()
    }
}

//! OpenAI's chat completions.

mod calls;
mod options;
mod reader;
mod request;

use super::completion::Reader;
use super::draft::{Draft, Written};
use super::wire::Wire;

pub(super) struct Chat;

impl Wire for Chat {
    fn route(&self) -> &'static str {
        "/chat/completions"
    }

    fn write(&self, draft: Draft<'_>) -> Written {
        request::write(draft)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reader::ChatReader>::default()
    }
}

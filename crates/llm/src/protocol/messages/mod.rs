//! Anthropic's Messages.

mod reader;
mod request;

use super::completion::StreamReader;
use super::draft::{RequestDraft, WireRequest};
use super::wire::Wire;
use crate::net::Endpoint;

pub(super) struct Messages;

impl Wire for Messages {
    fn route(&self) -> &'static str {
        "/messages"
    }

    /// DeepSeek has this API under a path of its own, so that `protocol` is all there is to set.
    fn root(&self, endpoint: &Endpoint) -> String {
        let root = endpoint.api_root(self.route());
        if endpoint.is_deepseek() && root == "/v1" { "/anthropic/v1".into() } else { root }
    }

    /// Other providers of this API disagree on which of two headers holds the key.
    fn headers(&self, endpoint: &Endpoint) -> Vec<(String, String)> {
        let mut headers = vec![("anthropic-version".into(), "2023-06-01".into())];
        if let Some(key) = endpoint.key() {
            headers.push(("x-api-key".into(), key.into()));
            if !endpoint.is_under("anthropic.com") {
                headers.push(("authorization".into(), format!("Bearer {key}")));
            }
        }
        headers
    }

    fn write(&self, draft: RequestDraft<'_>) -> WireRequest {
        request::write(draft)
    }

    fn reader(&self) -> Box<dyn StreamReader> {
        Box::<reader::MessagesReader>::default()
    }
}

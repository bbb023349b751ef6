//! What a protocol must provide.

use super::completion::StreamReader;
use super::draft::{RequestDraft, WireRequest};
use crate::net::Endpoint;

/// What differs from one protocol to the next. Framing, deadlines, retries, the repair of replies
/// and billing are shared.
pub(crate) trait Wire: Sync {
    /// Where requests go, under the API's root.
    fn route(&self) -> &'static str;

    fn root(&self, endpoint: &Endpoint) -> String {
        endpoint.api_root(self.route())
    }

    /// The key, and whatever else every request must carry. Names are in lower case.
    fn headers(&self, endpoint: &Endpoint) -> Vec<(String, String)> {
        let bearer = |key| ("authorization".into(), format!("Bearer {key}"));
        endpoint.key().map(bearer).into_iter().collect()
    }

    fn write(&self, draft: RequestDraft<'_>) -> WireRequest;

    fn reader(&self) -> Box<dyn StreamReader>;
}

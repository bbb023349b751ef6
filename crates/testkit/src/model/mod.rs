//! A scripted model on loopback, behind chat completions, Messages and Responses.

mod api;
mod cache;
mod http;
mod reply;
mod request;
mod respond;
mod server;
mod tls;
mod validate;

use std::path::Path;
use std::sync::Arc;
use std::thread;

pub use reply::{Gate, Reply, Tokens};
pub use request::Request;
use server::Server;

use crate::wait_until;

/// A model that says what it is told to. DeepSeek's own validator checks every request first.
///
/// A rejected request, a script that runs out and a script that panics all fail the test, when the
/// model is dropped.
pub struct MockModel {
    server: Arc<Server>,
}

impl MockModel {
    /// Gives these replies in order, one for each request that passes the checks.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Vec::from_iter(replies);
        let script = move |position: usize, request: &Request| match replies.get(position) {
            Some(reply) => reply.clone(),
            None => panic!("the script has no reply left for this: {}", request.last_message()),
        };
        Self { server: Server::start(Box::new(script)) }
    }

    /// Gives the same reply to every request.
    pub fn always(reply: Reply) -> Self {
        Self::with(move |_| reply.clone())
    }

    /// Works out each reply from its request. Calls run side by side, so `script` may block.
    pub fn with(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { server: Server::start(Box::new(move |_, request| script(request))) }
    }

    /// Serves one more model id, as any compatible server would: reasoning needn't be sent back.
    pub fn also_serving(self, model: &str) -> Self {
        self.server.state().rules.other_models.push(model.into());
        self
    }

    /// Refuses, as DeepSeek does, a prompt of more tokens than this. That doesn't fail the test.
    pub fn with_context(self, tokens: u64) -> Self {
        self.server.state().rules.context_tokens = tokens;
        self
    }

    /// Answers 401 to any other key. That doesn't fail the test.
    pub fn requiring_key(self, key: &str) -> Self {
        self.server.state().rules.key = Some(key.into());
        self
    }

    /// Skips validation, rendering and the cache, whose time would count in a benchmark.
    /// Only the latest request is kept.
    pub fn without_checks(self) -> Self {
        self.server.state().rules.is_checking = false;
        self
    }

    /// The base URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// A base URL that reaches the model over TLS, with the certificate and key in these PEM files.
    pub fn https_url(&self, certificate: &Path, key: &Path) -> String {
        format!("https://127.0.0.1:{}", tls::front(self.server.address, certificate, key))
    }

    /// Every request for a completion so far, refused ones included.
    pub fn requests(&self) -> Vec<Request> {
        self.server.state().requests.clone()
    }

    /// How many requests for a completion have arrived.
    pub fn request_count(&self) -> usize {
        self.server.state().requests.len()
    }

    /// The request with this number, counted from 0. It must have arrived.
    #[track_caller]
    pub fn request(&self, number: usize) -> Request {
        let request = self.server.state().requests.get(number).cloned();
        request.unwrap_or_else(|| panic!("only {} requests have arrived", self.request_count()))
    }

    /// The latest request. There must be one.
    #[track_caller]
    pub fn last_request(&self) -> Request {
        self.request(self.request_count().saturating_sub(1))
    }

    /// Waits until this many requests have arrived, and returns all that have.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Request> {
        wait_until(&format!("{count} requests reach the model"), || self.request_count() >= count);
        self.requests()
    }

    /// The usage reported for each reply so far: the true bill.
    pub fn billed(&self) -> Vec<Tokens> {
        self.server.state().billed.clone()
    }

    /// How many connections have been opened to the model.
    pub fn connections(&self) -> usize {
        self.server.state().connections
    }

    /// Takes what would have failed the test, for a test that means to cause it.
    pub fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut self.server.state().faults)
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.server.stop();
        let faults = self.take_faults().join("\n");
        if !faults.is_empty() {
            assert!(thread::panicking(), "the mock model failed:\n{faults}");
            eprintln!("the mock model failed too:\n{faults}");
        }
    }
}

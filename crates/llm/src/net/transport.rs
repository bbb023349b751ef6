//! HTTP requests that the caller can abandon at any moment.
//!
//! A blocked lookup, connect or read can't be interrupted, so each exchange runs on a thread of its
//! own and hands over what it reads. A thread that is left behind ends at its next read or timeout.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};

use super::endpoint::Endpoint;
use super::proxy;
use super::rejection::{self, Head};
use crate::error::Error;

/// How often a wait asks whether to stop.
const POLL: Duration = Duration::from_millis(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const BUFFER_BYTES: usize = 16 * 1024;

/// What happened next in an exchange.
pub(crate) enum TransportEvent {
    Head(Head),
    Bytes(Vec<u8>),
    End,
    DeadlinePassed,
}

/// A pool of connections to one endpoint.
pub(crate) struct Transport {
    endpoint: Endpoint,
    agent: Result<Agent, Error>,
}

impl Transport {
    /// Opens nothing yet. The system's certificates are loaded by the first https request.
    pub(crate) fn new(endpoint: Endpoint, longest_silence: Duration) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no CMake")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(crypto);
        // Later than any deadline of the caller's: this only frees a thread that was left behind.
        let give_up = Some(longest_silence + Duration::from_secs(1));
        let agent = proxy::choose(&endpoint, |name| std::env::var(name).ok()).map(|proxy| {
            Agent::config_builder()
                .proxy(proxy)
                .tls_config(tls.build())
                .user_agent(concat!("reasonix-mcp-server/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_connect(Some(CONNECT_TIMEOUT))
                .timeout_per_read(give_up)
                .timeout_per_write(give_up)
                .max_idle_age(Duration::from_secs(50))
                .input_buffer_size(4 * BUFFER_BYTES)
                .output_buffer_size(BUFFER_BYTES)
                .build()
                .new_agent()
        });
        Self { endpoint, agent }
    }

    /// Starts a POST of this JSON, or a GET when there is none. The user's headers replace any
    /// of ours that have the same name.
    pub(crate) fn send(
        &self,
        url: String,
        mut headers: Vec<(String, String)>,
        json: Option<Vec<u8>>,
    ) -> Result<Exchange, Error> {
        let (agent, endpoint) = (self.agent.clone()?, self.endpoint.clone());
        headers.extend(json.is_some().then(|| ("content-type".into(), "application/json".into())));
        for (name, value) in endpoint.headers().iter() {
            headers.retain(|(ours, _)| ours != name);
            headers.push((name.into(), value.into()));
        }
        let (sender, events) = mpsc::sync_channel(4);
        let exchange = move || {
            let response = match json {
                Some(json) => with_headers(agent.post(url), headers).send(json),
                None => with_headers(agent.get(url), headers).call(),
            };
            let last = response.and_then(|response| Ok(relay(response, &sender)?));
            // Sending fails if the caller has abandoned the request, which is fine.
            let _ =
                sender.send(last.map(|()| TransportEvent::End).map_err(|e| explain(&endpoint, &e)));
        };
        let spawned = thread::Builder::new().name("http".into()).spawn(exchange);
        spawned.map_err(|error| Error::interrupted(format!("no thread for it: {error}")))?;
        Ok(Exchange { events })
    }
}

/// One request under way.
pub(crate) struct Exchange {
    events: Receiver<Result<TransportEvent, Error>>,
}

impl Exchange {
    /// Waits for the next event.
    pub(crate) fn next(
        &self,
        deadline: Instant,
        stop: &dyn Fn() -> bool,
    ) -> Result<TransportEvent, Error> {
        loop {
            if stop() {
                return Err(Error::Stopped);
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return Ok(TransportEvent::DeadlinePassed);
            };
            match self.events.recv_timeout(left.min(POLL)) {
                Ok(event) => return event,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(TransportEvent::End),
            }
        }
    }

    /// The rest of the body: as much as arrives in time, up to about `limit` bytes.
    pub(crate) fn rest(&self, limit: usize, deadline: Instant, stop: &dyn Fn() -> bool) -> Vec<u8> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Ok(TransportEvent::Bytes(bytes)) = self.next(deadline, stop)
        {
            body.extend(bytes);
        }
        body
    }
}

/// Sleeps, unless told to stop.
pub(crate) fn pause(delay: Duration, stop: &dyn Fn() -> bool) -> Result<(), Error> {
    let end = Instant::now() + delay;
    while !stop() {
        match end.checked_duration_since(Instant::now()) {
            Some(left) => thread::sleep(left.min(POLL)),
            None => return Ok(()),
        }
    }
    Err(Error::Stopped)
}

fn with_headers<B>(
    request: RequestBuilder<B>,
    headers: Vec<(String, String)>,
) -> RequestBuilder<B> {
    headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
}

fn relay(
    response: Response<Body>,
    sender: &SyncSender<Result<TransportEvent, Error>>,
) -> io::Result<()> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let mut event = TransportEvent::Head(Head {
        status: response.status().as_u16(),
        retry_after: header("retry-after").and_then(parse_retry_after),
        location: header("location").map(str::to_owned),
    });
    let mut body = response.into_body().into_reader();
    let mut buffer = [0; BUFFER_BYTES];
    while sender.send(Ok(event)).is_ok() {
        event = match body.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => TransportEvent::Bytes(buffer[..length].to_vec()),
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                TransportEvent::Bytes(Vec::new())
            }
            Err(error) => return Err(error),
        };
    }
    Ok(())
}

/// The header holds either seconds or a date.
fn parse_retry_after(value: &str) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            date.duration_since(Timestamp::now()).try_into().ok()
        }
    }
}

fn explain(endpoint: &Endpoint, error: &ureq::Error) -> Error {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let cause = rejection::quote(endpoint, error.to_string().trim_start_matches("io: "));
    let endpoint = endpoint.to_string();
    match error {
        // The verifier's own error type is private to it, so only its name tells.
        _ if cause.contains("CaUsedAsEndEntity") => Error::AuthorityAsServer { endpoint },
        ureq::Error::Rustls(_) | ureq::Error::Tls(_) => Error::Tls { endpoint, cause },
        ureq::Error::Io(io) if io.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
            Error::Tls { endpoint, cause }
        }
        ureq::Error::Io(io)
            if matches!(
                io.kind(),
                BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
            ) =>
        {
            Error::Interrupted { cause }
        }
        ureq::Error::Protocol(_) => Error::Interrupted { cause },
        _ => Error::Unreachable { endpoint, cause },
    }
}

//! Puts a reply on the wire. An error ends the connection.

use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::time::Duration;

use super::api::Stream;
use super::http;
use super::reply::{Delivery, Reply, Tokens};
use super::request::Request;

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(20);

/// Sends a raw reply, or hangs up on any other.
pub(super) fn plain(socket: &TcpStream, reply: &Reply) -> io::Result<()> {
    let Delivery::Raw { status, content_type, body } = &reply.delivery else { return hang_up() };
    http::write_head(socket, *status, content_type, &reply.headers)?;
    http::write_chunk(socket, body)?;
    http::end_body(socket)
}

pub(super) fn completion(
    socket: &TcpStream,
    reply: &Reply,
    request: &Request,
    tokens: Tokens,
) -> io::Result<()> {
    if !reply.reaches_the_model() {
        return plain(socket, reply);
    }
    let is_streamed = request.json()["stream"] == true;
    let Stream { start, end } = request.api().stream(reply, request.json(), tokens);
    let (content_type, keep_alive) = if is_streamed {
        ("text/event-stream; charset=utf-8", ": keep-alive\n\n")
    } else {
        ("application/json", "\n")
    };
    http::write_head(socket, 200, content_type, &reply.headers)?;
    while reply.queue.as_ref().is_some_and(|gate| !gate.opens_within(KEEP_ALIVE_INTERVAL)) {
        http::write_chunk(socket, keep_alive.as_bytes())?;
    }
    http::write_chunk(socket, start.as_bytes())?;
    match reply.delivery {
        Delivery::Stalled { keep_alive: false } => stall(socket, ""),
        Delivery::Stalled { .. } => stall(socket, keep_alive),
        Delivery::Cut => hang_up(),
        _ => http::write_chunk(socket, end.as_bytes()).and_then(|()| http::end_body(socket)),
    }
}

fn hang_up() -> io::Result<()> {
    Err(ErrorKind::ConnectionAborted.into())
}

/// Sends nothing but `filler` until either side closes the connection.
fn stall(mut socket: &TcpStream, filler: &str) -> io::Result<()> {
    socket.set_read_timeout((!filler.is_empty()).then_some(KEEP_ALIVE_INTERVAL))?;
    let is_quiet = |error: io::Error| {
        matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
    };
    while socket.read(&mut [0]).is_err_and(is_quiet) {
        http::write_chunk(socket, filler.as_bytes())?;
    }
    hang_up()
}

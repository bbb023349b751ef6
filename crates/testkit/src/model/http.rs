//! As much HTTP/1.1 as the mock needs.

use std::io::{self, BufRead, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

#[derive(Debug)]
pub(super) struct Incoming {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
    pub arrived: Instant,
    headers: Vec<(String, String)>,
}

impl Incoming {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

pub(super) fn read_request(reader: &mut impl BufRead) -> io::Result<Incoming> {
    let start = read_line(reader)?;
    let mut words = start.split(' ').map(str::to_owned);
    let (method, path) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let mut headers = Vec::new();
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        headers.push((name.to_owned(), value.trim().to_owned()));
    }
    let mut request = Incoming { method, path, headers, body: Vec::new(), arrived: Instant::now() };
    if request.header("transfer-encoding") == Some("chunked") {
        loop {
            let length = u64::from_str_radix(&read_line(reader)?, 16).map_err(io::Error::other)?;
            read_exactly(reader, length, &mut request.body)?;
            read_line(reader)?;
            if length == 0 {
                break;
            }
        }
    } else if let Some(length) = request.header("content-length") {
        read_exactly(reader, length.parse().map_err(io::Error::other)?, &mut request.body)?;
    }
    request.arrived = Instant::now();
    Ok(request)
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().ok_or(io::ErrorKind::UnexpectedEof)?
}

/// A client that is killed as it sends has made no request, rather than a bad one.
fn read_exactly(reader: &mut impl Read, length: u64, body: &mut Vec<u8>) -> io::Result<()> {
    if reader.take(length).read_to_end(body)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

/// Starts a response, whose body follows in chunks.
pub(super) fn write_head(
    mut socket: &TcpStream,
    status: u16,
    content_type: &str,
    headers: &[(String, String)],
) -> io::Result<()> {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {status} Mock\r\ncontent-type: {content_type}\r\n\
         transfer-encoding: chunked\r\n{headers}\r\n"
    );
    socket.write_all(head.as_bytes())
}

pub(super) fn write_chunk(mut socket: &TcpStream, bytes: &[u8]) -> io::Result<()> {
    match bytes.len() {
        0 => Ok(()),
        length => {
            socket.write_all(&[format!("{length:x}\r\n").as_bytes(), bytes, b"\r\n"].concat())
        }
    }
}

pub(super) fn end_body(mut socket: &TcpStream) -> io::Result<()> {
    socket.write_all(b"0\r\n\r\n")
}

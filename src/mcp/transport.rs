//! One JSON-RPC message a line, on stdin and stdout.
//!
//! rmcp's own transport loses the id of a request that it cannot read, so the host waits for ever.

use std::fmt;
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use rmcp::RoleServer;
use rmcp::model::{ErrorCode, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

const LONGEST_MESSAGE: usize = 16 << 20;

type Incoming = RxJsonRpcMessage<RoleServer>;

/// When the host closed stdin or said `exit`, once it has.
pub(super) type Farewell = Arc<OnceLock<Instant>>;

pub(super) struct Stdio(UnboundedReceiver<Incoming>);

impl Stdio {
    pub(super) fn open(farewell: Farewell) -> Self {
        let (server, incoming) = unbounded_channel();
        thread::spawn(move || {
            if let Err(error) = listen(&mut io::stdin().lock(), &server) {
                tracing::warn!("Lost the host: {error}");
            }
            farewell.get_or_init(Instant::now);
        });
        Self(incoming)
    }
}

impl rmcp::transport::Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<Incoming> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn listen(input: &mut impl BufRead, server: &UnboundedSender<Incoming>) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST_MESSAGE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.len() > LONGEST_MESSAGE && !line.ends_with(b"\n") {
            let mut rest = io::BufReader::new(RestOfLine { input, has_ended: false });
            let id = id_in(text.chain(&mut rest));
            io::copy(&mut rest, &mut io::sink())?;
            let why = "The message is over 16 MiB. Put long text in a file and name that.";
            refuse(id, ErrorCode::INVALID_REQUEST, why)?;
            continue;
        }
        let messages = match serde_json::from_slice(text) {
            // The 2025-03-26 revision has batches. Each of their requests gets its own reply.
            Ok(Value::Array(batch)) => batch,
            Ok(message) => vec![message],
            Err(_) if text.trim_ascii().is_empty() => continue,
            Err(error) => {
                refuse(id_in(text), ErrorCode::PARSE_ERROR, &format!("Not valid JSON: {error}."))?;
                continue;
            }
        };
        for message in messages {
            let id = message.get("id").cloned();
            // MCP has no `exit`, but the original did.
            if message["method"] == "exit" {
                let reply = |id| write(&json!({"jsonrpc": "2.0", "id": id, "result": null}));
                return id.filter(|id| !id.is_null()).map_or(Ok(()), reply);
            }
            match understand(message) {
                Some(message) => drop(server.send(message)),
                None => {
                    let why = "A request needs a whole number or a string as `id`, a string as \
                        `method`, and an object as `params`.";
                    refuse(id, ErrorCode::INVALID_REQUEST, why)?;
                }
            }
        }
    }
}

/// Reads a message, less strictly than the protocol: people test servers with hand-typed lines.
fn understand(mut message: Value) -> Option<Incoming> {
    let fields = message.as_object_mut()?;
    fields.retain(|name, value| !value.is_null() || name == "result");
    fields.entry("jsonrpc").or_insert("2.0".into());
    if fields.get("method").is_some_and(|method| method == "initialize") {
        let hello = fields.entry("params").or_insert(json!({})).as_object_mut()?;
        hello.entry("protocolVersion").or_insert("2024-11-05".into());
        hello.entry("capabilities").or_insert(json!({}));
        let client = hello.entry("clientInfo").or_insert(json!({})).as_object_mut()?;
        for field in ["name", "version"] {
            client.entry(field).or_insert("unknown".into());
        }
    }
    let has_id = fields.contains_key("id");
    let is_lost = |message: &Incoming| has_id && matches!(message, JsonRpcMessage::Notification(_));
    serde_json::from_value(message).ok().filter(|message| !is_lost(message))
}

/// Only a request with an id is answered: nothing waits for any other.
fn refuse(id: Option<Value>, code: ErrorCode, why: &str) -> io::Result<()> {
    tracing::warn!("{why}");
    let Some(id) = id.filter(|id| id.is_number() || id.is_string()) else { return Ok(()) };
    write(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": why}}))
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line).and_then(|()| stdout.flush())
}

/// The id of a message that can't be read whole, if it comes before any broken syntax.
fn id_in(message: impl Read) -> Option<Value> {
    struct Seeker<'a>(&'a mut Option<Value>);

    impl<'de> Visitor<'de> for Seeker<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a request")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<(), M::Error> {
            while let Some(name) = fields.next_key::<String>()? {
                if name == "id" {
                    *self.0 = Some(fields.next_value()?);
                    break;
                }
                fields.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    // This fails where the message is broken, and where the search stops early.
    let _ = serde_json::Deserializer::from_reader(message).deserialize_map(Seeker(&mut id));
    id
}

/// Reads up to the next line break, and no further.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let mut piece = Vec::new();
        self.input.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
        self.has_ended = piece.ends_with(b"\n");
        buffer.write(&piece)
    }
}

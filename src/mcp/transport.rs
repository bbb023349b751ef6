//! One JSON-RPC message a line, on stdin and stdout.
//!
//! rmcp's own transport loses the id of a request that it cannot read, so the host waits for ever.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{fmt, thread};

use rmcp::RoleServer;
use rmcp::model::{ErrorCode, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::caller::Cancellations;
use super::outbox::Outbox;

const MAX_MESSAGE_BYTES: usize = 16 << 20;

type Incoming = RxJsonRpcMessage<RoleServer>;

/// When the host closed stdin or said `exit`, once it has.
pub(super) type Farewell = Arc<OnceLock<Instant>>;

pub(super) struct Stdio {
    incoming: UnboundedReceiver<Incoming>,
    outbox: Outbox,
}

impl Stdio {
    pub(super) fn open(farewell: Farewell, cancellations: Cancellations) -> Self {
        let (server, incoming) = unbounded_channel();
        let outbox = Outbox::default();
        let listener = MessageReader { server, outbox: outbox.clone(), cancellations };
        thread::spawn(move || {
            if let Err(error) = listener.listen(&mut io::stdin().lock()) {
                tracing::warn!("Lost the host: {error}");
            }
            farewell.get_or_init(Instant::now);
        });
        Self { incoming, outbox }
    }
}

impl rmcp::transport::Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.outbox.send(json!(message)))
    }

    async fn receive(&mut self) -> Option<Incoming> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Passes on what the server can read, and answers the rest.
struct MessageReader {
    server: UnboundedSender<Incoming>,
    cancellations: Cancellations,
    outbox: Outbox,
}

impl MessageReader {
    fn listen(&self, input: &mut impl BufRead) -> io::Result<()> {
        while let Some(messages) = self.read_line(input)? {
            for message in messages {
                if is_exit(&message) {
                    return self.answer(message.get("id").cloned(), "result", Value::Null);
                }
                self.pass_on(message)?;
            }
        }
        Ok(())
    }

    /// The messages in the next line, unless the input has ended.
    fn read_line(&self, input: &mut impl BufRead) -> io::Result<Option<Vec<Value>>> {
        let mut line = Vec::new();
        if input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            let mut rest = io::BufReader::new(RestOfLine { input, has_ended: false });
            let id = id_in(text.chain(&mut rest));
            io::copy(&mut rest, &mut io::sink())?;
            let why = "The message is over 16 MiB. Put long text in a file and name that.";
            self.refuse(id, ErrorCode::INVALID_REQUEST, why)?;
            return Ok(Some(Vec::new()));
        }
        Ok(Some(match serde_json::from_slice(text) {
            Ok(Value::Array(mut batch)) => {
                // Whatever follows an `exit` is never answered.
                batch.truncate(batch.iter().position(is_exit).map_or(usize::MAX, |at| at + 1));
                let requests = batch.iter().filter(|message| message["method"].is_string());
                let ids = requests.map(|request| request["id"].clone()).filter(is_id);
                self.outbox.expect_batch(ids.collect());
                batch
            }
            Ok(message) => vec![message],
            Err(_) if text.trim_ascii().is_empty() => Vec::new(),
            Err(error) => {
                let why = format!("Not valid JSON: {error}.");
                self.refuse(id_in(text), ErrorCode::PARSE_ERROR, &why)?;
                Vec::new()
            }
        }))
    }

    fn pass_on(&self, message: Value) -> io::Result<()> {
        if message["method"] == "notifications/cancelled" {
            self.cancellations.note(&message["params"]);
            self.outbox.give_up(&message["params"]["requestId"])?;
        }
        let id = message.get("id").cloned();
        let Some(message) = understand(message) else {
            let why = "A request needs a whole number or a string as `id`, a string as `method`, \
                and an object as `params`.";
            return self.refuse(id, ErrorCode::INVALID_REQUEST, why);
        };
        // This fails only when the server has ended.
        let _ = self.server.send(message);
        Ok(())
    }

    fn refuse(&self, id: Option<Value>, code: ErrorCode, why: &str) -> io::Result<()> {
        tracing::warn!("{why}");
        self.answer(id, "error", json!({"code": code, "message": why}))
    }

    /// Only a request with an id is answered: nothing waits for any other.
    fn answer(&self, id: Option<Value>, field: &str, value: Value) -> io::Result<()> {
        let send = |id| self.outbox.send(json!({"jsonrpc": "2.0", "id": id, field: value}));
        id.filter(is_id).map_or(Ok(()), send)
    }
}

/// MCP has no `exit`, but the original did.
fn is_exit(message: &Value) -> bool {
    message["method"] == "exit"
}

fn is_id(id: &Value) -> bool {
    id.is_number() || id.is_string()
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

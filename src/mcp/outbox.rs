//! Writes to stdout. The replies to a batch, which the 2025-03-26 revision has, go out together.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

/// Knows the batches that still wait for a reply.
#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<Mutex<Vec<OpenBatch>>>);

struct OpenBatch {
    awaited: Vec<Value>,
    replies: Vec<Value>,
}

impl Outbox {
    /// Holds back the replies to the requests with these ids until all are there.
    pub(super) fn expect_batch(&self, awaited: Vec<Value>) {
        if !awaited.is_empty() {
            self.batches().push(OpenBatch { awaited, replies: Vec::new() });
        }
    }

    pub(super) fn send(&self, message: Value) -> io::Result<()> {
        // The ids of our own requests have nothing to do with those of the host's.
        if message.get("method").is_some() {
            return write(message);
        }
        self.settle(&message["id"].clone(), Some(message))
    }

    /// A cancelled request gets no reply, so the rest of its batch must not wait for one.
    pub(super) fn give_up(&self, id: &Value) -> io::Result<()> {
        self.settle(id, None)
    }

    fn settle(&self, id: &Value, reply: Option<Value>) -> io::Result<()> {
        let mut batches = self.batches();
        let Some(index) = batches.iter().position(|batch| batch.awaited.contains(id)) else {
            return reply.map_or(Ok(()), write);
        };
        let batch = &mut batches[index];
        batch.awaited.retain(|awaited| awaited != id);
        batch.replies.extend(reply);
        let replies = batch.awaited.is_empty().then(|| batches.remove(index).replies);
        replies.filter(|replies| !replies.is_empty()).map(Value::Array).map_or(Ok(()), write)
    }

    fn batches(&self) -> MutexGuard<'_, Vec<OpenBatch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn write(message: Value) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(format!("{message}\n").as_bytes()).and_then(|()| stdout.flush())
}

//! The client against a mock that validates as DeepSeek does.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod billing;
mod conversation;
mod failures;

use std::time::Duration;

use reasonix_llm::{
    Bill, Client, Effort, Endpoint, Error, Message, Notice, Patience, Prices, Reply, ReplyKind,
    Request, ToolSpec,
};
use reasonix_testkit::{FAKE_KEY, MockModel};
use serde_json::json;

const RETRIES: u32 = 2;

fn quick_retries() -> Patience {
    Patience { retries: RETRIES, first_backoff: Duration::from_millis(1), ..Patience::default() }
}

fn answer(text: &str) -> ReplyKind {
    ReplyKind::Answer(text.into())
}

/// A conversation that grows as a worker's does.
struct Chat {
    client: Client,
    model: &'static str,
    effort: Effort,
    max_tokens: Option<u32>,
    messages: Vec<Message>,
    bills: Vec<Bill>,
    delays: Vec<Duration>,
}

impl Chat {
    fn with(model: &MockModel) -> Self {
        Self::patient(model, quick_retries())
    }

    fn patient(model: &MockModel, patience: Patience) -> Self {
        let endpoint = Endpoint::new(&model.url(), Some(FAKE_KEY.into())).unwrap();
        Self {
            client: Client::new(endpoint, patience, Prices::default()),
            model: "deepseek-flash",
            effort: Effort::High,
            max_tokens: None,
            messages: vec![Message::system("Be brief. ".repeat(100)), Message::user("Fix it.")],
            bills: Vec::new(),
            delays: Vec::new(),
        }
    }

    fn turn(&mut self) -> Result<ReplyKind, Error> {
        self.turn_until(&|| false)
    }

    fn turn_until(&mut self, stop: &dyn Fn() -> bool) -> Result<ReplyKind, Error> {
        let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        let tools =
            &[ToolSpec { name: "read_file".into(), description: "Reads.".into(), parameters }];
        let Self { model, effort, max_tokens, .. } = *self;
        let request = Request { model, effort, max_tokens, messages: &self.messages, tools };
        let Reply { message, kind, .. } =
            self.client.complete(&request, stop, &mut |notice| match notice {
                Notice::Billed(bill) => self.bills.push(bill),
                Notice::Unmetered => {}
                Notice::Retrying { delay, .. } => self.delays.push(delay),
            })?;
        self.messages.extend(message);
        match &kind {
            ReplyKind::Calls(calls) => {
                self.messages.extend(calls.iter().map(|call| Message::tool(&call.id, "a result")));
            }
            _ => self.messages.push(Message::user("Go on.")),
        }
        Ok(kind)
    }
}

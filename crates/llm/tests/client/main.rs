//! The client against a mock that validates as DeepSeek does.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod billing;
mod concessions;
mod conversation;
mod failures;
mod protocols;

use std::time::Duration;

use reasonix_llm::{
    Bill, Client, Effort, Endpoint, Error, Message, Model, ModelReply, ModelRequest, ReplyKind,
    RequestNotice, Timeouts, ToolSpec,
};
use reasonix_testkit::{FAKE_KEY, MockModel};
use serde_json::json;

const RETRIES: u32 = 2;

fn quick_retries() -> Timeouts {
    Timeouts {
        retries: Some(RETRIES),
        first_backoff: Duration::from_millis(1),
        ..Timeouts::default()
    }
}

fn answer(text: &str) -> ReplyKind {
    ReplyKind::Answer(text.into())
}

/// A conversation that grows as a worker's does.
struct Chat {
    client: Client,
    model: Model,
    timeouts: Timeouts,
    effort: Effort,
    messages: Vec<Message>,
    bills: Vec<Bill>,
    delays: Vec<Duration>,
}

impl Chat {
    fn with(model: &MockModel) -> Self {
        Self::patient(model, quick_retries())
    }

    fn patient(model: &MockModel, timeouts: Timeouts) -> Self {
        let endpoint = Endpoint::new(&model.url(), Some(FAKE_KEY.into())).unwrap();
        let model = Model::new("deepseek-flash", endpoint);
        Self {
            client: Client::new(model.clone(), timeouts),
            model,
            timeouts,
            effort: Effort::High,
            messages: vec![Message::system("Be brief. ".repeat(100)), Message::user("Fix it.")],
            bills: Vec::new(),
            delays: Vec::new(),
        }
    }

    /// Goes on with a changed model, as a resumed job does.
    fn changing(mut self, change: impl FnOnce(&mut Model)) -> Self {
        change(&mut self.model);
        Self { client: Client::new(self.model.clone(), self.timeouts), ..self }
    }

    fn asking(self, id: &str) -> Self {
        self.changing(|model| model.id = id.into())
    }

    fn turn(&mut self) -> Result<ReplyKind, Error> {
        self.turn_until(&|| false)
    }

    fn turn_until(&mut self, stop: &dyn Fn() -> bool) -> Result<ReplyKind, Error> {
        let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        let tools =
            &[ToolSpec { name: "read_file".into(), description: "Reads.".into(), parameters }];
        let request = ModelRequest { effort: self.effort, messages: &self.messages, tools };
        let ModelReply { message, kind, .. } =
            self.client.complete(&request, stop, &mut |notice| match notice {
                RequestNotice::Billed(bill) => self.bills.push(bill),
                RequestNotice::Retrying { delay, .. } | RequestNotice::Waiting { delay, .. } => {
                    self.delays.push(delay);
                }
                _ => {}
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

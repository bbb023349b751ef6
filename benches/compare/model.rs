//! The mock model, worked by hand: each request waits until the benchmark answers it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use reasonix_testkit::{MockModel, Reply, Request};

/// Long enough that only a job that has stopped reaches it.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// The Node server asks for this id and doesn't send reasoning back, which is let pass.
const RETIRED_MODEL: &str = "deepseek-chat";

pub(crate) struct Model {
    requests: Receiver<Asked>,
    pub(crate) mock: MockModel,
}

/// A request that the mock has parsed and checked. Dropping it ends the job with an answer.
pub(crate) struct Asked {
    pub(crate) request: Request,
    reply: Sender<Reply>,
}

impl Model {
    /// Validates every request, and bills it with the simulated cache.
    pub(crate) fn billing() -> Self {
        let (sender, requests) = mpsc::channel();
        let mock = MockModel::with(move |request| {
            let (reply, replies) = mpsc::channel();
            // If nobody listens, `reply` is dropped.
            let _ = sender.send(Asked { request: request.clone(), reply });
            replies.recv().unwrap_or_else(|_| Reply::text("Done."))
        });
        Self { requests, mock: mock.also_serving(RETIRED_MODEL) }
    }

    /// Does as little as it can, for timings.
    pub(crate) fn quick() -> Self {
        let Self { requests, mock } = Self::billing();
        Self { requests, mock: mock.without_checks() }
    }

    pub(crate) fn next_request(&self) -> Result<Asked> {
        self.requests.recv_timeout(MAX_WAIT).context("The job stopped asking the model.")
    }

    pub(crate) fn request_within(&self, time: Duration) -> Option<Asked> {
        self.requests.recv_timeout(time).ok()
    }
}

impl Asked {
    pub(crate) fn answer(&self, reply: Reply) {
        // A worker that has gone shows as a missing request or a failed job.
        let _ = self.reply.send(reply);
    }
}

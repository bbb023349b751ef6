//! How other processes steer or cancel a job. They can't write to its journal, which has one
//! writer.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_base::{Context, create_private_dir, replace_private_file};
use reasonix_llm::Message;

use crate::JobId;
use crate::disk::{mark, names_in};
use crate::error::Result;

const FROM_HOST: &str = "New instruction from the agent that gave you the task:\n\n";

/// The message that passes on word from the host to a job that it resumes or steers.
pub fn instruction(text: &str) -> Message {
    Message::user(format!("{FROM_HOST}{text}"))
}

/// The host's own words, if the message passes an instruction on.
pub fn host_instruction(message: &Message) -> Option<&str> {
    match message {
        Message::User { .. } => message.content().strip_prefix(FROM_HOST),
        _ => None,
    }
}

/// A job's instructions and its request to cancel.
///
/// The worker closes the inbox by removing its directory, which works only while that is empty.
/// So an instruction is either refused or read: none can slip in as the job ends.
#[derive(Clone, Debug)]
pub struct Inbox {
    job: PathBuf,
}

impl Inbox {
    pub(crate) fn of(job: PathBuf) -> Self {
        Self { job }
    }

    fn dir(&self) -> PathBuf {
        self.job.join("inbox")
    }

    pub(crate) fn open(&self) -> Result<()> {
        Ok(create_private_dir(&self.dir())?)
    }

    /// Asks the job to stop.
    pub fn cancel(&self) -> Result<()> {
        mark(&self.job.join("cancel"))
    }

    /// Whether the job has been asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.job.join("cancel").exists()
    }

    /// Leaves an instruction. Returns false if the job takes no more.
    pub fn post(&self, instruction: &str) -> Result<bool> {
        // An id makes a name that is unique and sorts in the order of posting.
        let name = JobId::generate(Timestamp::now());
        let draft = self.job.join(format!("{name}.draft"));
        replace_private_file(&draft, instruction.as_bytes())?;
        match fs::rename(&draft, self.dir().join(name.as_str())) {
            Ok(()) => Ok(true),
            Err(cause) => {
                let _ = fs::remove_file(&draft);
                let closed = cause.kind() == ErrorKind::NotFound;
                if closed { Ok(false) } else { Err(cause).doing("write", self.dir())? }
            }
        }
    }

    /// Whether an instruction is waiting.
    pub fn has_mail(&self) -> bool {
        !names_in(&self.dir()).is_empty()
    }

    /// Hands over the waiting instructions, oldest first. Each is removed only once it is taken.
    pub fn drain(&self, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        for name in names_in(&self.dir()) {
            let path = self.dir().join(name);
            take(&String::from_utf8_lossy(&fs::read(&path).doing("read", &path)?))?;
            fs::remove_file(&path).doing("remove", &path)?;
        }
        Ok(())
    }

    /// Refuses further instructions. Returns false, and stays open, if one is waiting.
    pub fn close(&self) -> bool {
        fs::remove_dir(self.dir()).is_ok() || !self.has_mail()
    }
}

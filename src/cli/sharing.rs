//! The user's consent to give workers the host's conversation.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use reasonix_ui::terminal::PLAIN;

use super::Console;

const QUESTION: &str = "Workers can get what you and your agent have said, so that \"do it\" is \
    brief enough. That sends those words to the workers' provider, with secrets redacted and no \
    tool output.";

impl Console {
    /// Asks a person at a terminal who has never answered.
    pub(super) fn offer_sharing(&self) -> Result<()> {
        let config = self.service.sources.load(None);
        let has_no_answer = config.is_ok_and(|config| config.share_conversation.is_none());
        if !has_no_answer || self.json || !io::stdin().is_terminal() {
            return Ok(());
        }
        self.aside().line(PLAIN, QUESTION)?;
        write!(io::stderr(), "Share the conversation? [y/N] ")?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            return Ok(());
        }
        self.save_sharing(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub(super) fn save_sharing(&self, shares: bool) -> Result<()> {
        let sources = &self.service.sources;
        sources.save("share_conversation", shares)?;
        let file = self.tilde(&sources.user_file);
        Ok(self.aside().line(PLAIN, format!("Saved share_conversation = {shares} in {file}."))?)
    }
}

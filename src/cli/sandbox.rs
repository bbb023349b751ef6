//! Asks once whether commands may run on a system that has no sandbox.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use reasonix_ui::terminal::{DOUBTFUL, PLAIN};

use super::Console;

impl Console {
    /// Where no command could run, offers to save `sandbox = "off"`. Returns why none can, if that
    /// is still so afterwards.
    pub(super) fn offer_sandbox_off(&self) -> Result<Option<String>> {
        let sources = &self.service.sources;
        // A broken config is reported by whatever needs it.
        let Ok(mode) = sources.load(None).map(|config| config.settings.sandbox) else {
            return Ok(None);
        };
        let level = reasonix_sandbox::probe(mode);
        let Some(refusal) =
            level.refusal(mode).map(|it| format!("Jobs cannot run tests yet, as {it}."))
        else {
            return Ok(None);
        };
        if self.json || !io::stdin().is_terminal() {
            return Ok(Some(refusal));
        }
        let mut aside = self.aside();
        aside.line(DOUBTFUL, "This system has no sandbox, so jobs run no command and no test.")?;
        eprint!("Let them run commands with your own access to files and the network? [y/N] ");
        io::stderr().flush()?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return Ok(Some(refusal));
        }
        sources.save("sandbox", "off")?;
        let file = self.tilde(&sources.user_file);
        aside.line(PLAIN, format!("Saved sandbox = \"off\" in {file}."))?;
        Ok(None)
    }
}

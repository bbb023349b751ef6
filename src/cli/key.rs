//! Gets the API key into the user's own file. Several clients hide the variable from their servers.

use std::fs;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use reasonix_base::replace_private_file;
use reasonix_config::{KEY_VARIABLE, variable};
use reasonix_llm::Endpoint;
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::{DOUBTFUL, PLAIN};

use super::Console;

impl Console {
    /// Saves the variable's key or, if there is none anywhere, one that the user types.
    pub(super) fn provide_key(&self) -> Result<()> {
        self.find_key()?;
        // Clients hide DEEPSEEK_BASE_URL too. Unless it is saved with the key, the server would send
        // the code, and another provider's key, to DeepSeek.
        let sources = &self.service.sources;
        if let Some(url) = variable("DEEPSEEK_BASE_URL")
            && sources.saved_key()?.is_some()
            && !self.user_file_has("base_url")
        {
            let (endpoint, file) = (Endpoint::new(&url, None)?, self.tilde(&sources.user_file));
            sources.save("base_url", url)?;
            self.aside().line(PLAIN, format!("Saved base_url, {endpoint}, in {file}."))?;
        }
        Ok(())
    }

    fn find_key(&self) -> Result<()> {
        let sources = &self.service.sources;
        if let Ok(config) = sources.load(None) {
            let warn = |name| {
                format!(
                    "Several clients hide {name} from the server. If jobs there find no key, \
                     replace api_key_env with api_key in {}.",
                    self.tilde(&sources.user_file)
                )
            };
            self.aside().warnings(&config.key_variables().map(warn).collect::<Vec<_>>())?;
            // Saved, the variable's key would go to a server that it is not for.
            if !config.uses_key_variable() {
                return Ok(());
            }
        }
        if let Some(key) = variable(KEY_VARIABLE) {
            let is_saved = sources.saved_key()?.as_ref() == Some(&key);
            return if is_saved { Ok(()) } else { self.save_key(&key) };
        }
        if sources.load(None)?.ensure_key().is_ok() {
            return Ok(());
        }
        let can_ask = io::stdin().is_terminal() && !self.json;
        let endpoint = sources.load(None)?.settings.flash.endpoint;
        let typed = can_ask.then(|| self.ask_for_key(&endpoint).ok());
        match typed.flatten().unwrap_or_default().as_str() {
            "" => {
                self.aside().line(DOUBTFUL, "No API key is saved yet.")?;
                Ok(self.aside().steps([Step::log_in()])?)
            }
            key => self.save_key(key),
        }
    }

    /// Keeps a key that is about to leave a client's entry, without displacing another one.
    pub(super) fn rescue_key(&self, found: &str) -> Result<()> {
        let sources = &self.service.sources;
        let (saved, from_variable) = (sources.saved_key()?, variable(KEY_VARIABLE));
        let in_force = from_variable.or_else(|| saved.clone()).unwrap_or_else(|| found.to_owned());
        match saved {
            // Writing the file also makes it private and UTF-8.
            Some(saved) if in_force != found => sources.save("api_key", saved)?,
            Some(saved) if saved == found => {}
            _ => self.save_key(&in_force)?,
        }
        if in_force == found {
            return Ok(());
        }
        let failed = || format!("Cannot read {}", sources.user_file.display());
        let path = fs::canonicalize(&sources.user_file).with_context(failed)?;
        let text = fs::read_to_string(&path).with_context(failed)?;
        let comment = format!("# From a client's entry, and not in use: {found:?}\n");
        if !text.contains(&comment) {
            replace_private_file(&path, format!("{}\n{comment}", text.trim_end()).as_bytes())?;
        }
        let file = self.tilde(&sources.user_file);
        let note = format!("A client's entry held another API key. It is now a comment in {file}.");
        Ok(self.aside().line(PLAIN, note)?)
    }

    pub(super) fn save_key(&self, key: &str) -> Result<()> {
        let sources = &self.service.sources;
        // Refuses what no request could carry, such as a pasted control character.
        Endpoint::new("http://localhost", Some(key.into()))?;
        sources.save("api_key", key)?;
        let file = self.tilde(&sources.user_file);
        Ok(self
            .aside()
            .line(PLAIN, format!("Saved your API key in {file}, which only you can read."))?)
    }

    fn user_file_has(&self, key: &str) -> bool {
        let text = fs::read_to_string(&self.service.sources.user_file).unwrap_or_default();
        text.lines().any(|line| line.trim_start().starts_with(key))
    }
}

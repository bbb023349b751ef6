//! `reasonix login`: asks for an API key, checks it with the provider, and saves it.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, bail, ensure};
use reasonix_base::{Hint, program};
use reasonix_config::{KEY_VARIABLE, variable};
use reasonix_llm::{Client, Endpoint, Error, Model, Timeouts};
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::{GOOD, PLAIN, Terminal};

use super::Console;

const KEYS_PAGE: &str = "https://platform.deepseek.com/api_keys";

/// Far longer than any key, so that a wrong file on stdin is not read to its end.
const MAX_KEY_BYTES: u64 = 16 << 10;

impl Console {
    pub(super) fn login(&mut self) -> Result<bool> {
        let sources = &self.service.sources;
        // Without the project's config, which must have no say in where the key is sent.
        let config = sources.load(None)?;
        if let Some(setting) = config.overrides_saved_key() {
            bail!(
                "Jobs would not use a key saved here, because your config has {setting}. Set the \
                 key there, or remove that and log in again."
            );
        }
        let model = &config.settings.flash;
        let key = self.ask_for_key(&model.endpoint)?;
        ensure!(!key.is_empty(), Hint::LogIn.because("No key was given, so nothing was changed."));
        let is_checked = check(model, config.settings.timeouts, &key)?;

        let mut aside = self.aside();
        // Some clients hide this variable from the server, which would then send the key elsewhere.
        if let Some(url) = variable("DEEPSEEK_BASE_URL") {
            sources.save("base_url", url)?;
            aside
                .line(PLAIN, format!("Saved base_url, {}, to go with the key.", model.endpoint))?;
        }
        self.save_key(&key)?;
        if variable(KEY_VARIABLE).is_some_and(|other| other != key) {
            aside.warnings(&[format!(
                "{KEY_VARIABLE} holds another key, which is used instead wherever it is set. Unset \
                 it, and remove it from your shell's profile."
            )])?;
        }
        if self.json {
            let path = sources.user_file.to_string_lossy();
            self.out
                .json(&serde_json::json!({"saved": true, "checked": is_checked, "path": path}))?;
        } else if is_checked {
            aside.line(GOOD, format!("{} accepts the key.", model.endpoint))?;
            aside.steps([Step::new("To add the server to your coding agent", "register")])?;
        } else {
            aside.line(
                PLAIN,
                format!("{} answers, but has no free way to test a key.", model.endpoint),
            )?;
            aside.steps([Step::new("To test it with a few tokens", "setup")])?;
        }
        Ok(true)
    }

    /// Reads a key that is typed, without showing it, or else the first line of stdin.
    pub(super) fn ask_for_key(&self, endpoint: &Endpoint) -> Result<String> {
        let text = format!("The key is for {endpoint}. To get one from DeepSeek, open {KEYS_PAGE}");
        Terminal::stderr().line(PLAIN, text)?;
        let mut key = String::new();
        if io::stdin().is_terminal() {
            key = rpassword::prompt_password("API key (hidden; Enter skips): ")?;
        } else {
            let mut input = io::stdin().lock().take(MAX_KEY_BYTES);
            input.read_line(&mut key).context("Cannot read the key on stdin")?;
            ensure!(input.limit() > 0, "The text on stdin is too long to be a key.");
        }
        // A file from a Windows editor may start with a byte order mark.
        Ok(key.trim_start_matches('\u{feff}').trim().into())
    }
}

/// Asks for the provider's list of models, which costs nothing. Returns whether that proved the key
/// to be valid: some providers show the list to anyone, and some have none.
fn check(model: &Model, timeouts: Timeouts, key: &str) -> Result<bool> {
    let list_models =
        |endpoint| Client::new(Model { endpoint, ..model.clone() }, timeouts).models();
    let Ok(with_key) = model.endpoint.with_key(Some(key.into())) else {
        let cause = "That is not a key, as it has characters that no key has. Nothing was changed.";
        bail!(Hint::LogIn.because(cause));
    };
    match list_models(with_key) {
        Ok(_) => Ok(list_models(model.endpoint.with_key(None)?).is_err()),
        Err(Error::KeyRejected { endpoint } | Error::KeyMissing { endpoint }) => {
            let cause = format!("{endpoint} rejected the API key, so nothing was changed.");
            bail!(Hint::LogIn.because(cause))
        }
        // The account's state is only told to someone whose key is right.
        Err(Error::NoBalance { .. } | Error::QuotaSpent { .. }) => Ok(true),
        Err(error) if error.is_no_such_page() => Ok(false),
        Err(error) => bail!(
            "The key could not be checked, so nothing was changed: {error}. Then run `{} login` again.",
            program()
        ),
    }
}

//! The checks of `reasonix setup`.

use std::process::Command;
use std::time::Duration;

use reasonix_agent::Settings;
use reasonix_llm::{Client, Error, ModelInfo};
use reasonix_sandbox::Mode;
use serde::Serialize;

use super::Service;
use crate::config::Config;

/// Whether jobs can run here. `node`, `apiKey`, `connectivity` and `ready` are the original's.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetupReport {
    node: Check,
    config: Check,
    api_key: Check,
    connectivity: Check,
    models: Check,
    balance: Check,
    git: Check,
    sandbox: Check,
    pub(crate) review_gate: bool,
    pub(crate) ready: bool,
}

/// One finding. `ok` is `None` for what is unknown or less than ideal, but stops no job.
#[derive(Clone, Serialize)]
pub(crate) struct Check {
    pub(crate) ok: Option<bool>,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl Check {
    fn new(ok: Option<bool>, message: impl ToString) -> Self {
        Self { ok, message: message.to_string(), source: None }
    }

    fn passed(message: impl ToString) -> Self {
        Self::new(Some(true), message)
    }

    fn failed(message: impl ToString) -> Self {
        Self::new(Some(false), message)
    }

    fn skipped() -> Self {
        Self::new(None, "Not checked, because of the failure above.")
    }
}

impl SetupReport {
    /// The checks, each with its name for people.
    pub(crate) fn checks(&self) -> [(&'static str, &Check); 7] {
        [
            ("config", &self.config),
            ("key", &self.api_key),
            ("endpoint", &self.connectivity),
            ("models", &self.models),
            ("balance", &self.balance),
            ("git", &self.git),
            ("sandbox", &self.sandbox),
        ]
    }
}

impl Service {
    pub(crate) fn setup(&self) -> SetupReport {
        let loaded = self.config().and_then(|config| config.ensure_trusted().map(|()| config));
        let mut report = SetupReport {
            node: Check::passed("Not needed."),
            config: match &loaded {
                Ok(config) if config.warnings.is_empty() => Check::passed("Valid."),
                Ok(config) => Check::new(None, config.warnings.join(" ")),
                Err(error) => Check::failed(format!("{error:#}")),
            },
            api_key: loaded.as_ref().map_or_else(|_| Check::skipped(), key),
            connectivity: Check::skipped(),
            models: Check::skipped(),
            balance: Check::skipped(),
            git: git(),
            sandbox: sandbox(loaded.as_ref().map_or(Mode::Auto, |config| config.settings.sandbox)),
            review_gate: loaded.as_ref().is_ok_and(|config| config.review_gate),
            ready: false,
        };
        if let (Ok(config), Some(true)) = (loaded, report.api_key.ok) {
            provider(config.settings, &mut report);
        }
        report.ready = report.checks().iter().all(|(_, check)| check.ok != Some(false));
        report
    }
}

fn key(config: &Config) -> Check {
    match (config.ensure_key(), &config.key_source) {
        (Err(error), _) => Check::failed(error),
        (Ok(()), None) => Check::passed("None is needed for an endpoint on this machine."),
        (Ok(()), source @ Some(name)) => {
            Check { source: source.clone(), ..Check::passed(format!("From {name}.")) }
        }
    }
}

fn provider(mut settings: Settings, report: &mut SetupReport) {
    // Someone is waiting at a terminal.
    settings.patience.retries = 0;
    settings.patience.first_token = settings.patience.first_token.min(Duration::from_secs(10));
    let (endpoint, client) = match settings.endpoint().and_then(|it| Ok((it, settings.client()?))) {
        Ok(both) => both,
        Err(error) => return report.api_key = Check::failed(error),
    };
    match client.models() {
        Ok(listed) => {
            report.connectivity = Check::passed(format!("{endpoint} answers."));
            report.models = models(&settings, &listed);
            report.balance = balance(&client);
        }
        Err(error @ (Error::KeyMissing { .. } | Error::KeyRejected { .. })) => {
            report.api_key = Check::failed(&error);
            report.connectivity =
                Check::failed(format!("{endpoint} answers, but not to this key."));
        }
        Err(error) => report.connectivity = Check::failed(error),
    }
}

fn models(settings: &Settings, listed: &[ModelInfo]) -> Check {
    let (flash, pro) = (&settings.flash.id, &settings.pro.id);
    let is_listed =
        |id: &str| listed.iter().any(|it| it.id == id || it.id == format!("{id}:latest"));
    let wanted = [("model_default", flash), ("model_pro", pro)];
    let missing: Vec<_> = (wanted.iter().filter(|(_, id)| !is_listed(id)))
        .map(|(key, id)| format!("{key} ({id})"))
        .collect();
    if missing.is_empty() {
        return Check::passed(format!("flash is {flash}, and pro is {pro}."));
    }
    let offered: Vec<_> = listed.iter().take(12).map(|model| model.id.as_str()).collect();
    let message = format!(
        "The endpoint doesn't list {}. Set each in your config to one of: {}.",
        missing.join(" or "),
        offered.join(", ")
    );
    // A server with one model, such as llama.cpp, answers to any name.
    Check::new((listed.len() > 1).then_some(false), message)
}

fn balance(client: &Client) -> Check {
    match client.balance() {
        Ok(None) => Check::new(None, "This endpoint doesn't report one."),
        Err(error) => Check::new(None, format!("Unknown: {error}.")),
        Ok(Some(balance)) => {
            let funds = balance.funds.iter().map(|it| format!("{} {}", it.total, it.currency));
            let funds = funds.collect::<Vec<_>>().join(", ");
            match balance.available {
                true => Check::passed(format!("{funds}.")),
                false => {
                    Check::failed(format!("{funds} is too little. Top it up with the provider."))
                }
            }
        }
    }
}

fn git() -> Check {
    match Command::new("git").arg("--version").output() {
        Ok(ran) if ran.status.success() => {
            Check::passed(String::from_utf8_lossy(&ran.stdout).trim())
        }
        _ => Check::new(None, "Not found. Jobs and undo work without it; install it for reviews."),
    }
}

fn sandbox(mode: Mode) -> Check {
    let level = reasonix_sandbox::probe(mode);
    let gaps = level.not_enforced().unwrap_or_default();
    let message = format!("{}. {} {gaps}", level.name(), level.enforced());
    let is_refused = mode == Mode::Required && !level.is_confined();
    let ok = if is_refused { Some(false) } else { level.is_full().then_some(true) };
    Check::new(ok, message.trim_end())
}

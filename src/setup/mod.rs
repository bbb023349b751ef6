//! The checks of `reasonix setup`.

use std::process::Command;
use std::time::{Duration, Instant};

use reasonix_control::Settings;
use reasonix_llm::{Client, Effort, Error, Message, ModelInfo, Request};
use reasonix_sandbox::Mode;
use serde::Serialize;

use crate::config::Config;
use crate::service::Service;

/// Someone is waiting at a terminal.
const LONGEST_LISTING: Duration = Duration::from_secs(10);
const LONGEST_PROBE: Duration = Duration::from_secs(30);

/// Whether jobs can run here. `node`, `apiKey`, `connectivity` and `ready` are the original's.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetupReport {
    node: serde_json::Value,
    config: Check,
    api_key: KeyCheck,
    connectivity: Check,
    models: Check,
    balance: Check,
    git: Check,
    sandbox: Check,
    pub(crate) review_gate: bool,
    pub(crate) ready: bool,
}

/// One finding. `ok` is `None` for what is unknown or less than ideal, but stops no job.
#[derive(Serialize)]
pub(crate) struct Check {
    pub(crate) ok: Option<bool>,
    pub(crate) message: String,
}

#[derive(Serialize)]
struct KeyCheck {
    #[serde(flatten)]
    check: Check,
    source: Option<String>,
}

impl Check {
    fn new(ok: Option<bool>, message: impl ToString) -> Self {
        Self { ok, message: message.to_string() }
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
            ("key", &self.api_key.check),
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
            node: serde_json::json!({"ok": true, "version": null, "message": "Not needed."}),
            config: match &loaded {
                Ok(config) if config.warnings.is_empty() => Check::passed("Valid."),
                Ok(config) => Check::new(None, config.warnings.join(" ")),
                Err(error) => Check::failed(format!("{error:#}")),
            },
            api_key: KeyCheck {
                check: loaded.as_ref().map_or_else(|_| Check::skipped(), key),
                source: loaded.as_ref().ok().and_then(|config| config.key_source.clone()),
            },
            connectivity: Check::skipped(),
            models: Check::skipped(),
            balance: Check::skipped(),
            git: git(),
            sandbox: sandbox(loaded.as_ref().map_or(Mode::Auto, |config| config.settings.sandbox)),
            review_gate: loaded.as_ref().is_ok_and(|config| config.review_gate),
            ready: false,
        };
        if let (Ok(config), Some(true)) = (loaded, report.api_key.check.ok) {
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
        (Ok(()), Some(source)) => Check::passed(format!("From {source}.")),
    }
}

fn provider(mut settings: Settings, report: &mut SetupReport) {
    settings.patience.retries = 0;
    settings.patience.first_token = settings.patience.first_token.min(LONGEST_LISTING);
    let (endpoint, client) = match settings.endpoint().and_then(|it| Ok((it, settings.client()?))) {
        Ok(both) => both,
        Err(error) => return report.api_key.check = Check::failed(sentence(error)),
    };
    let checked = match client.models() {
        Ok(listed) => Ok(models(&settings, &listed)),
        // Some endpoints keep no list. Only a request tells those from a wrong base_url.
        Err(Error::Refused { .. } | Error::NotAnApi { .. } | Error::UnknownModel { .. }) => {
            probe(&settings, &client)
        }
        Err(error) => Err(error),
    };
    report.connectivity = Check::passed(format!("{endpoint} answers."));
    match checked {
        Ok(models) => (report.models, report.balance) = (models, balance(&client)),
        Err(error @ (Error::KeyMissing { .. } | Error::KeyRejected { .. })) => {
            report.api_key.check = Check::failed(sentence(error));
            report.connectivity =
                Check::failed(format!("{endpoint} answers, but only to a key that it accepts."));
        }
        Err(error @ Error::NoBalance { .. }) => {
            report.models = Check::new(None, "Not checked, because of the balance.");
            report.balance = Check::failed(sentence(error));
        }
        Err(error) => report.connectivity = Check::failed(sentence(error)),
    }
}

/// Asks each model for one token.
fn probe(settings: &Settings, client: &Client) -> Result<Check, Error> {
    let (flash, pro) = (&settings.flash.id, &settings.pro.id);
    let (messages, deadline) = (&[Message::user("Hi")], Instant::now() + LONGEST_PROBE);
    for (key, model) in [("model_default", flash), ("model_pro", pro)] {
        let request =
            Request { model, effort: Effort::None, max_tokens: Some(1), messages, tools: &[] };
        match client.complete(&request, &|| Instant::now() > deadline, &mut drop) {
            Ok(_) => {}
            Err(Error::UnknownModel { said }) => {
                return Ok(Check::failed(format!(
                    "The endpoint doesn't serve {model} ({said}). Set {key} in your config to an \
                     id from the provider's documentation."
                )));
            }
            Err(Error::Stopped) => {
                return Ok(Check::new(None, format!("{model} was too slow to check.")));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(Check::passed(format!(
        "flash is {flash}, and pro is {pro}. The endpoint lists none, so each was asked for one token."
    )))
}

/// An error's text, which is written to follow other words, on its own.
fn sentence(error: impl ToString) -> String {
    let mut text = error.to_string();
    if !text.starts_with("http")
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    format!("{}.", text.trim_end_matches('.'))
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
    if listed.is_empty() {
        return Check::failed(
            "The endpoint has no models. Load one, and set model_default and model_pro to it.",
        );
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
    let is_refused = mode == Mode::Required && !level.is_confined();
    let fix = match mode {
        _ if level.is_full() => "",
        Mode::Off => "Remove that setting to confine them.",
        _ if is_refused => "No command can run while sandbox = \"required\". Set it to \"auto\".",
        _ if cfg!(target_os = "linux") && !level.has_mount_view() => {
            "For the full sandbox, let this program use unprivileged user namespaces."
        }
        _ => "",
    };
    let message = format!("{}. {} {gaps} {fix}", level.name(), level.enforced());
    let ok = if is_refused { Some(false) } else { level.is_full().then_some(true) };
    Check::new(ok, message.trim_end())
}

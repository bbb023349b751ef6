//! Every key of the `[reasonix]` table, and what it sets.

use reasonix_llm::{Endpoint, Price};
use reasonix_sandbox::Mode;
use tracing::level_filters::LevelFilter;

use super::value::{Problem, Setting};
use super::{Config, is_placeholder};

const POSITIVE: std::ops::RangeInclusive<u32> = 1..=u32::MAX;

const LOG_LEVELS: [(&str, LevelFilter); 7] = [
    ("off", LevelFilter::OFF),
    ("error", LevelFilter::ERROR),
    ("warn", LevelFilter::WARN),
    ("warning", LevelFilter::WARN),
    ("info", LevelFilter::INFO),
    ("debug", LevelFilter::DEBUG),
    ("trace", LevelFilter::TRACE),
];

impl Config {
    /// Sets a key. Returns false if there is no such key.
    pub(super) fn set(&mut self, key: &str, value: &Setting) -> Result<bool, Problem> {
        self.assign(key, value).map_err(|problem| format!("{key} {problem}"))
    }

    fn assign(&mut self, key: &str, value: &Setting) -> Result<bool, Problem> {
        let settings = &mut self.settings;
        match key {
            "api_key" | "base_url" | "model_default" | "model_pro"
                if is_placeholder(value.text()?) => {}
            "api_key" => {
                settings.api_key = Some(value.text()?.into());
                self.key_source = Some(value.source.into());
            }
            "base_url" => settings.base_url = base_url(value)?,
            "model_default" => settings.flash.id = value.text()?.into(),
            "model_pro" => settings.pro.id = value.text()?.into(),
            "effort" => settings.flash.effort = value.parse()?,
            "effort_pro" => settings.pro.effort = value.parse()?,
            "max_tokens" => settings.flash.max_tokens = Some(value.count(POSITIVE)?),
            "max_tokens_pro" => settings.pro.max_tokens = Some(value.count(POSITIVE)?),
            "context_tokens" => settings.context_tokens = Some(value.count(POSITIVE)?.into()),
            "first_token_timeout_ms" => settings.patience.first_token = value.milliseconds()?,
            "idle_timeout_ms" => settings.patience.idle = value.milliseconds()?,
            "max_retries" => settings.patience.retries = value.count(0..=100)?,
            "retry_delay_ms" => settings.patience.first_backoff = value.milliseconds()?,
            "prices" => settings.prices.extend(prices(value)?),
            "worker_timeout_ms" => settings.timeout = value.milliseconds()?,
            "max_tool_iterations" => settings.max_turns = value.count(POSITIVE)?,
            "max_parallel_jobs" => settings.max_parallel_jobs = value.count(1..=1024)?,
            "max_cost" => self.max_cost = budget(value)?,
            "verify" => self.verify = Some(value.text()?.to_owned()).filter(|it| !it.is_empty()),
            "verify_timeout_ms" => settings.verify_timeout = value.milliseconds()?,
            "repair_rounds" => settings.repair_rounds = value.count(0..=100)?,
            "escalation" => {
                let rungs = value.texts()?.into_iter().map(str::parse).collect::<Result<_, _>>();
                settings.escalation = rungs.map_err(|cause| format!("is wrong: {cause}"))?;
            }
            "sandbox" => {
                let modes =
                    [("auto", Mode::Auto), ("required", Mode::Required), ("off", Mode::Off)];
                settings.sandbox = value.choice(&modes)?;
            }
            "network" => settings.network = value.flag()?,
            "writable" => settings.writable = value.paths()?,
            "pass_env" => settings.pass_env = value.texts()?.into_iter().map(Into::into).collect(),
            "on_host_exit" => {
                self.cancel_on_host_exit =
                    value.choice(&[("continue", false), ("cancel", true)])?;
            }
            "review_gate" => self.review_gate = value.flag()?,
            // It changes nothing about a job, so it is no reason to refuse one.
            "server_log_level" => match value.choice(&LOG_LEVELS) {
                Ok(level) => self.log_level = level,
                Err(problem) => self.warnings.push(format!("{}: {key} {problem}.", value.source)),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn base_url(value: &Setting) -> Result<String, Problem> {
    let url = value.text()?;
    Endpoint::new(url, None).map_err(|cause| format!("is wrong: {cause}"))?;
    Ok(url.into())
}

fn budget(value: &Setting) -> Result<f64, Problem> {
    let dollars = value.dollars()?;
    if dollars > 0.0 { Ok(dollars) } else { Err("must be more than 0, or no job could run".into()) }
}

fn prices(value: &Setting) -> Result<Vec<(String, Price)>, Problem> {
    const SHAPE: &str = r#"needs a table for each model, [reasonix.prices."MODEL"], with input, cached and output in US dollars per million tokens"#;
    let price = |table: &Setting| {
        let (mut input, mut cached, mut output) = (None, None, None);
        for (key, amount) in table.entries()? {
            let part = match key {
                "input" => &mut input,
                "cached" => &mut cached,
                "output" => &mut output,
                _ => return None,
            };
            *part = Some(amount.dollars().ok()?);
        }
        Some(Price { input: input?, cached: cached.or(input)?, output: output? })
    };
    (value.entries().ok_or(SHAPE)?)
        .map(|(model, table)| match price(&table) {
            Some(price) => Ok((model.to_owned(), price)),
            None => Err(format!("{SHAPE}; check {model:?}")),
        })
        .collect()
}

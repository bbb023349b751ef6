//! Every key of the config: what it sets, and whether a stranger's project may set it.

use std::ops::RangeInclusive;
use std::time::Duration;

use reasonix_control::Toolset;
use reasonix_jobs::Tier;
use reasonix_llm::{Model, Protocol};
use reasonix_sandbox::Mode;
use tracing::level_filters::LevelFilter;

use super::in_force::Config;
use super::tables;
use super::tiers::{self, ProviderTable};
use super::value::{Problem, Setting, is_placeholder};

type SetResult = Result<(), Problem>;

pub(super) struct ConfigKey {
    pub(super) name: &'static str,
    pub(super) set: fn(&mut Config, &Setting) -> SetResult,
    pub(super) trust: Trust,
}

/// When a key in a project's file needs `reasonix trust`.
pub(super) enum Trust {
    Always,
    /// Given the user's own config and the one with the project's file, says what was loosened.
    WhenLooser(fn(&Config, &Config) -> Option<String>),
    Never,
}

/// A key needs trust unless it is marked otherwise.
const fn key(name: &'static str, set: fn(&mut Config, &Setting) -> SetResult) -> ConfigKey {
    ConfigKey { name, set, trust: Trust::Always }
}

impl ConfigKey {
    /// It can't send anything elsewhere, loosen the sandbox or raise the budget.
    const fn harmless(self) -> Self {
        Self { trust: Trust::Never, ..self }
    }

    const fn harmless_unless(self, loosened: fn(&Config, &Config) -> Option<String>) -> Self {
        Self { trust: Trust::WhenLooser(loosened), ..self }
    }
}

const POSITIVE: RangeInclusive<u32> = 1..=u32::MAX;
const LOG_LEVELS: [(&str, LevelFilter); 7] = [
    ("off", LevelFilter::OFF),
    ("error", LevelFilter::ERROR),
    ("warn", LevelFilter::WARN),
    ("warning", LevelFilter::WARN),
    ("info", LevelFilter::INFO),
    ("debug", LevelFilter::DEBUG),
    ("trace", LevelFilter::TRACE),
];

/// The keys of `[reasonix]`.
pub(super) const KEYS: &[ConfigKey] = &[
    key("api_key", api_key).harmless(),
    key("api_key_env", api_key_env),
    key("base_url", base_url).harmless_unless(|old, new| {
        let (was, is) = (old.shared.base_url(), new.shared.base_url());
        (was.trim_end_matches('/') != is.trim_end_matches('/'))
            .then(|| format!("base_url = {is:?}"))
    }),
    key("protocol", protocol),
    key("headers", headers),
    key("body", body),
    key("toolset", toolset).harmless(),
    key("context_tokens", context_tokens).harmless(),
    key("model_default", model_id).harmless(),
    key("model_pro", |c, v| model_id(c, &v.of(Tier::Pro))).harmless(),
    key("effort", effort).harmless(),
    key("effort_pro", |c, v| effort(c, &v.of(Tier::Pro))).harmless(),
    key("max_tokens", max_tokens).harmless(),
    key("max_tokens_pro", |c, v| max_tokens(c, &v.of(Tier::Pro))).harmless(),
    key("first_token_timeout_ms", |c, v| {
        put(&mut c.settings.timeouts.first_token, v.milliseconds()?)
    })
    .harmless(),
    key("idle_timeout_ms", |c, v| put(&mut c.settings.timeouts.idle, v.milliseconds()?)).harmless(),
    key("max_retries", |c, v| put(&mut c.settings.timeouts.retries, Some(v.count(0..=100)?)))
        .harmless(),
    key("retry_delay_ms", |c, v| put(&mut c.settings.timeouts.first_backoff, v.milliseconds()?))
        .harmless(),
    key("provider_wait_ms", |c, v| put(&mut c.settings.timeouts.longest_wait, v.milliseconds()?))
        .harmless(),
    // A low price would let a job spend more under the same cap.
    key("prices", |c, v| tables::prices(v, &mut c.prices))
        .harmless_unless(|old, new| (new.prices != old.prices).then(|| "its own prices".into())),
    key("worker_timeout_ms", |c, v| put(&mut c.settings.timeout, v.milliseconds()?)).harmless(),
    key("max_parallel_jobs", |c, v| put(&mut c.settings.max_parallel_jobs, v.count(1..=1024)?))
        .harmless(),
    // All the attempts share one budget.
    key("attempts", |c, v| put(&mut c.attempts, v.count(1..=5)?)).harmless(),
    key("undo_budget_mb", |c, v| {
        put(&mut c.settings.undo_budget_bytes, u64::from(v.count(POSITIVE)?) << 20)
    }),
    key("replaceable", |c, v| put(&mut c.settings.replaceable, v.globs()?)),
    key("verify", |c, v| put(&mut c.verify, v.text_if_any()?)).harmless(),
    key("verify_timeout_ms", |c, v| put(&mut c.settings.verify_timeout, v.milliseconds()?))
        .harmless(),
    key("checks", |c, v| put(&mut c.checks, v.parse_each()?)).harmless(),
    key("proof_budget_ms", |c, v| {
        put(&mut c.settings.proof_budget, Duration::from_millis(v.count(0..=u32::MAX)?.into()))
    })
    .harmless(),
    key("repair_rounds", |c, v| put(&mut c.settings.repair_rounds, v.count(0..=100)?)).harmless(),
    key("escalation", |c, v| put(&mut c.settings.escalation, v.parse_each()?)).harmless(),
    key("review_gate", |c, v| put(&mut c.review_gate, v.flag()?)).harmless(),
    // A project's file can only turn it off: see `Sources::with_project_file`.
    key("share_conversation", |c, v| put(&mut c.share_conversation, Some(v.flag()?))).harmless(),
    key("suggest_plans", |c, v| put(&mut c.suggest_plans, v.flag()?)).harmless(),
    key("keep_host_cache", |c, v| put(&mut c.keep_host_cache, v.flag()?)).harmless(),
    key("on_host_exit", |c, v| {
        put(&mut c.cancel_on_host_exit, v.choice(&[("continue", false), ("cancel", true)])?)
    })
    .harmless(),
    key("server_log_level", log_level).harmless(),
    key("sandbox", |c, v| {
        let modes = [("auto", Mode::Auto), ("required", Mode::Auto), ("off", Mode::Off)];
        put(&mut c.settings.sandbox, v.choice(&modes)?)
    })
    .harmless_unless(|old, new| {
        let is_off = |c: &Config| c.settings.sandbox == Mode::Off;
        (is_off(new) && !is_off(old)).then(|| "a weaker sandbox".into())
    }),
    key("command_memory_mb", |c, v| {
        put(&mut c.settings.command_memory_mb, Some(v.count(POSITIVE)?))
    }),
    key("network", |c, v| put(&mut c.settings.network, v.flag()?)).harmless_unless(|old, new| {
        (new.settings.network && !old.settings.network).then(|| "network = true".into())
    }),
    key("local_ports", |c, v| put(&mut c.settings.local_ports, v.ports()?)),
    key("writable", |c, v| put(&mut c.settings.writable, v.paths()?)).harmless_unless(
        |old, new| added("writable", &old.settings.writable, &new.settings.writable),
    ),
    key("pass_env", |c, v| put(&mut c.settings.pass_env, v.parse_each()?)).harmless_unless(
        |old, new| added("pass_env", &old.settings.pass_env, &new.settings.pass_env),
    ),
    // Each file adds to the list, so that none can uncover what another has hidden.
    key("hide", |c, v| v.globs().map(|globs| c.settings.hide.globs.extend(globs))).harmless(),
    key("reveal", |c, v| put(&mut c.settings.reveal, v.globs()?)),
    key("max_cost", max_cost).harmless_unless(|old, new| {
        (new.max_cost > old.max_cost).then(|| format!("max_cost = {}", new.max_cost))
    }),
    key("max_tool_iterations", |c, v| put(&mut c.settings.max_turns, v.count(POSITIVE)?))
        .harmless_unless(|old, new| {
            let turns = new.settings.max_turns;
            (turns > old.settings.max_turns).then(|| format!("max_tool_iterations = {turns}"))
        }),
];

/// The keys that limit what a job may do, spend or send. No job runs if one of them would be ignored.
pub(super) const RESTRICTIONS: &[&str] = &[
    "base_url",
    "command_memory_mb",
    "hide",
    "max_cost",
    "max_tool_iterations",
    "network",
    "sandbox",
    "worker_timeout_ms",
];

/// The keys of `[reasonix.flash]` and `[reasonix.pro]`.
pub(super) const TIER_KEYS: &[ConfigKey] = &[
    key("base_url", base_url),
    key("api_key", api_key),
    key("api_key_env", api_key_env),
    key("protocol", protocol),
    key("headers", headers),
    key("body", body),
    key("toolset", toolset).harmless(),
    key("context_tokens", context_tokens).harmless(),
    key("model", model_id).harmless(),
    key("effort", effort).harmless(),
    key("max_tokens", max_tokens).harmless(),
];

/// The names of the keys in `[reasonix]`, or in a tier's table.
pub(super) fn names(tier: Option<Tier>) -> impl Iterator<Item = &'static str> {
    if tier.is_some() { TIER_KEYS } else { KEYS }.iter().map(|key| key.name)
}

/// The key of this name, in `[reasonix]` or in a tier's table.
pub(super) fn find(name: &str, tier: Option<Tier>) -> Option<&'static ConfigKey> {
    if tier.is_some() { TIER_KEYS } else { KEYS }.iter().find(|key| key.name == name)
}

fn put<T>(place: &mut T, value: T) -> SetResult {
    *place = value;
    Ok(())
}

fn added<T: PartialEq + std::fmt::Debug>(key: &str, old: &[T], new: &[T]) -> Option<String> {
    new.iter().any(|entry| !old.contains(entry)).then(|| format!("{key} = {new:?}"))
}

fn provider<'a>(config: &'a mut Config, value: &Setting) -> &'a mut ProviderTable {
    config.provider_mut(value.tier)
}

/// In `[reasonix]` itself, the keys without `_pro` are the flash tier's.
fn model<'a>(config: &'a mut Config, value: &Setting) -> &'a mut Model {
    config.settings.model_mut(value.tier.unwrap_or(Tier::Flash))
}

fn api_key(config: &mut Config, value: &Setting) -> SetResult {
    let (text, source) = (value.text()?, value.source);
    if is_placeholder(text) {
        return Ok(());
    }
    config.settings.other_keys.push(text.into());
    let key = &mut provider(config, value).key;
    // `register` may have saved a key in this file before the user turned to another provider.
    if !matches!(key, Some(tiers::KeySource::InVariable { source: named_in, .. }) if named_in == source)
    {
        *key = Some(tiers::KeySource::Given { value: text.into(), source: source.into() });
    }
    Ok(())
}

fn api_key_env(config: &mut Config, value: &Setting) -> SetResult {
    let name = value.text()?.trim_start_matches('$').trim_matches(['{', '}']);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    // Catches a key pasted in place of a variable's name: long, and with lower-case letters.
    let may_be_a_key = name.len() > 24 && name.contains(|c: char| c.is_ascii_lowercase());
    if !name.chars().all(is_in_name) || may_be_a_key {
        return Err("must be a variable's name, such as \"OPENAI_API_KEY\". A key itself goes in \
                    api_key"
            .into());
    }
    if !name.is_empty() {
        let key = tiers::KeySource::InVariable { name: name.into(), source: value.source.into() };
        config.settings.other_keys.extend(key.value());
        let provider = provider(config, value);
        (provider.key, provider.key_variable) = (Some(key), Some(name.into()));
    }
    Ok(())
}

fn base_url(config: &mut Config, value: &Setting) -> SetResult {
    let url = value.text()?;
    if !is_placeholder(url) {
        reasonix_llm::Endpoint::new(url, None).map_err(|cause| format!("is wrong: {cause}"))?;
        provider(config, value).base_url = Some(url.into());
    }
    Ok(())
}

fn protocol(config: &mut Config, value: &Setting) -> SetResult {
    put(&mut provider(config, value).protocol, Some(value.choice(&Protocol::NAMED)?))
}

fn headers(config: &mut Config, value: &Setting) -> SetResult {
    let headers = tables::headers(value)?;
    config.settings.other_keys.extend(headers.secrets().map(Into::into));
    let all = &mut provider(config, value).headers;
    *all = std::mem::take(all).with(&headers);
    Ok(())
}

fn body(config: &mut Config, value: &Setting) -> SetResult {
    tables::body(value).map(|fields| provider(config, value).body.extend(fields))
}

fn toolset(config: &mut Config, value: &Setting) -> SetResult {
    let toolset = value.choice(&[("full", Toolset::Full), ("shell", Toolset::Shell)])?;
    put(&mut provider(config, value).toolset, Some(toolset))
}

fn context_tokens(config: &mut Config, value: &Setting) -> SetResult {
    put(&mut provider(config, value).context_tokens, Some(value.count(POSITIVE)?.into()))
}

fn model_id(config: &mut Config, value: &Setting) -> SetResult {
    let id = value.text()?;
    if !is_placeholder(id) {
        model(config, value).id = id.into();
    }
    Ok(())
}

fn effort(config: &mut Config, value: &Setting) -> SetResult {
    put(&mut model(config, value).effort, value.parse()?)
}

fn max_tokens(config: &mut Config, value: &Setting) -> SetResult {
    put(&mut model(config, value).max_tokens, Some(value.count(POSITIVE)?))
}

fn max_cost(config: &mut Config, value: &Setting) -> SetResult {
    let dollars = value.dollars()?;
    if dollars == 0.0 {
        return Err("must be more than 0, or no job could run".into());
    }
    config.settings.is_cap_chosen = true;
    put(&mut config.max_cost, dollars)
}

/// A wrong level changes nothing about a job, so it is no reason to refuse one.
fn log_level(config: &mut Config, value: &Setting) -> SetResult {
    match value.choice(&LOG_LEVELS) {
        Ok(level) => config.log_level = level,
        Err(problem) => {
            config.warnings.push(format!("{}: server_log_level {problem}.", value.source));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_names_every_key_and_marks_those_that_may_need_trust() {
        let example = include_str!("../../../config.toml.example").replace("\r\n", "\n");
        let (shared, of_tiers) = example.split_once("## A tier's own").unwrap();
        for (keys, text) in [(KEYS, shared), (TIER_KEYS, of_tiers)] {
            for ConfigKey { name, trust, .. } in keys {
                let forms = [format!("# {name} = "), format!("# [reasonix.{name}.")];
                let mut paragraphs = text.split("\n\n");
                let paragraph = paragraphs.find(|it| forms.iter().any(|form| it.contains(form)));
                let paragraph = paragraph.unwrap_or_else(|| panic!("the example lacks {name}"));
                assert_eq!(paragraph.contains("(trust)"), !matches!(trust, Trust::Never), "{name}");
            }
        }
    }
}

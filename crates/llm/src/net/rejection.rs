//! Reads a provider's refusal. It goes by the error code where that tells, and else by status and words.

use std::time::Duration;

use reasonix_base::{Redactor, one_line};
use serde_json::Value;

use super::codes::Codes;
use super::endpoint::Endpoint;
use crate::error::Error;

const MAX_QUOTE_CHARS: usize = 300;

const OVERFLOW: [&str; 20] = [
    "exceeds max length",
    "more than max tokens",
    "context length",
    "context limit",
    "context is full",
    "context overflow",
    "too many tokens",
    "input length",
    "input token count",
    "reduce the length",
    "上下文长度",
    "context_length_exceeded",
    "exceed_context_size",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "exceeded model token limit",
    "maximum model length",
    "max_seq_len",
];
const BEFORE_LIMIT: [&str; 7] = [
    "context length is",
    "context length of",
    "context size",
    "context window of",
    "token limit",
    "model length of",
    "tokens >",
];
const NO_BALANCE: [&str; 5] = [
    "insufficient balance",
    "insufficient credits",
    "balance is insufficient",
    "balance is too low",
    "余额不足",
];
/// Gemini refuses a key with a 400.
const BAD_KEY: [&str; 3] = ["api key not valid", "valid api key", "api key expired"];
const BUSY: [&str; 2] = ["too busy", "overloaded"];
const NO_MODEL: [&str; 6] = [
    "supported api model names",
    "model_not_found",
    "not a valid model",
    "unknown model",
    "invalid model",
    "no such model",
];
const MODERATED: [&str; 3] = ["content exists risk", "content_filter", "moderation"];
/// Groq and OpenRouter use one error code for daily and per-minute limits, so only these words tell
/// them apart.
const LONG_PERIODS: [&str; 4] = ["per day", "per-day", "daily", "monthly"];

/// The parts of a response's head that matter here.
#[derive(Default)]
pub(crate) struct Head {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub location: Option<String>,
}

impl Head {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// The error for a response that is not a success.
pub(crate) fn of_response(endpoint: &Endpoint, head: &Head, body: &[u8]) -> Error {
    let Head { status, retry_after, .. } = *head;
    if let Some(location) = head.location.as_deref().filter(|_| (300..400).contains(&status)) {
        let location = quote(endpoint, location.split('?').next().unwrap_or_default());
        return Error::Redirected { endpoint: endpoint.to_string(), location };
    }
    let text = String::from_utf8_lossy(body);
    let report = match serde_json::from_str(&text) {
        Ok(report) => report,
        Err(_) if !is_page(&text) => Value::from(text),
        Err(_) if matches!(status, 401 | 402 | 408 | 413 | 429 | 500..) => Value::Null,
        Err(_) => return not_an_api(endpoint, status, &text),
    };
    classify(endpoint, Some(status), &report, retry_after)
}

/// The error for a report that came inside a successful response.
pub(crate) fn of_report(endpoint: &Endpoint, report: &Value) -> Error {
    let code = error_in(report)["code"].to_string().trim_matches('"').parse().ok();
    classify(endpoint, code.filter(|code| (400..600).contains(code)), report, None)
}

/// The error for a body that no chat API would send.
pub(crate) fn not_an_api(endpoint: &Endpoint, status: u16, body: &str) -> Error {
    let what = if is_page(body) {
        format!("an HTML page (HTTP {status})")
    } else {
        format!("\"{}\" (HTTP {status})", quote(endpoint, body))
    };
    Error::NotAnApi { endpoint: endpoint.to_string(), what }
}

fn is_page(body: &str) -> bool {
    body.trim_start_matches('\u{feff}').trim_start().starts_with('<')
}

/// Gemini wraps its report in a list.
fn error_in(report: &Value) -> &Value {
    let report = report.get(0).unwrap_or(report);
    report.get("error").filter(|error| !error.is_null()).unwrap_or(report)
}

fn classify(
    endpoint: &Endpoint,
    status: Option<u16>,
    report: &Value,
    retry_after: Option<Duration>,
) -> Error {
    let error = error_in(report);
    if error["code"] == "tool_use_failed" {
        return Error::CallRefused {
            text: error["failed_generation"].as_str().unwrap_or_default().to_owned(),
        };
    }
    let message = message_of(error);
    let words = format!("{message} {} {}", error["type"], error["code"]).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let said = match (status, quote(endpoint, &message)) {
        (Some(status), quoted) if quoted.is_empty() => format!("HTTP {status}"),
        (Some(status), quoted) => format!("HTTP {status}: {quoted}"),
        (None, quoted) => quoted,
    };
    // A server that is failing may say that anything is not found.
    let lacks_model =
        says(&["model"]) && says(&["not found", "not_found", "not exist"]) && status < Some(500);
    // For OpenAI this code is an empty balance. For Alibaba it is also a limit on tokens a minute.
    let is_out_of_quota = says(&["insufficient_quota"]) && !says(&["limit", "minute"]);
    let is_limit = matches!(status, Some(429 | 529))
        || matches!(status, None | Some(503)) && says(&BUSY)
        || status.is_none() && says(&["rate_limit"]);
    let codes = Codes::of(error);
    let (is_limit, status) = match status {
        None => (is_limit || codes.implied_status() == Some(429), codes.implied_status()),
        given => (is_limit, given),
    };
    // "Limit 30000, Requested 45000" means that one request is over the limit, so waiting won't
    // help.
    let sizes = number_after(&words, "limit").zip(number_after(&words, "requested"));
    if let Some((limit, requested)) = sizes.filter(|(limit, requested)| requested > limit)
        && matches!(status, Some(413 | 429))
        && !says(&LONG_PERIODS)
    {
        return Error::OverRateLimit { limit, requested, said };
    }
    let affordable = number_after(&words, "can only afford");
    let refused = |said, fix| Error::Refused { status, said, fix };
    match status {
        Some(401) if !endpoint.has_key() => Error::KeyMissing { endpoint: endpoint.to_string() },
        _ if status == Some(401) || says(&BAD_KEY) => {
            Error::KeyRejected { endpoint: endpoint.to_string() }
        }
        _ if codes.is_quota() => Error::QuotaSpent { said },
        _ if codes.is_policy() => Error::Moderated { said },
        _ if affordable.is_some() => Error::NoBalance { said, affordable },
        // A 402 with `Retry-After` is a temporary limit, and not an empty balance.
        Some(402) if retry_after.is_some() => Error::RateLimited { said, retry_after },
        _ if status == Some(402) || codes.is_balance() || says(&NO_BALANCE) => {
            Error::NoBalance { said, affordable }
        }
        _ if is_out_of_quota && retry_after.is_none() => Error::NoBalance { said, affordable },
        _ if is_limit && says(&LONG_PERIODS) && retry_after.is_none() => Error::QuotaSpent { said },
        _ if is_limit => Error::RateLimited { said, retry_after },
        _ if status == Some(413) || says(&OVERFLOW) => {
            Error::ContextOverflow { limit: error["n_ctx"].as_u64().or_else(|| limit_in(&words)) }
        }
        _ if says(&MODERATED) => Error::Moderated { said },
        _ if says(&NO_MODEL) || lacks_model => Error::UnknownModel { said },
        _ if says(&[
            "--jinja",
            "--enable-auto-tool-choice",
            "not support tool",
            "support tool use",
        ]) =>
        {
            refused(said, "use a model, and server flags, that allow tool calls")
        }
        None | Some(408 | 409 | 425 | 500 | 502..) => {
            Error::Unavailable { status, said, retry_after }
        }
        Some(403) => refused(said, "check that api_key may use this model from here"),
        Some(404 | 405 | 501) => refused(said, "check base_url, protocol and model_default"),
        Some(407) => refused(said, "put the proxy's user and password in its URL"),
        _ if says(&["max_tokens"]) => refused(said, "check max_tokens and max_tokens_pro"),
        _ => refused(said, "check protocol and body, and that the model supports tools"),
    }
}

fn message_of(error: &Value) -> String {
    let own = match [&error["message"], &error["detail"], error].into_iter().find(|v| !v.is_null())
    {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    };
    // OpenAI may name the field at fault only beside its message.
    let own = match error["param"].as_str() {
        Some(field) if !own.contains(field) => format!("{field}: {own}"),
        _ => own,
    };
    // OpenRouter's own message says only that the provider behind it failed.
    match error["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{own}: {upstream}"),
        None => own,
    }
}

fn limit_in(words: &str) -> Option<u64> {
    BEFORE_LIMIT.iter().find_map(|phrase| number_after(words, phrase))
}

/// The first number that directly follows the phrase.
fn number_after(words: &str, phrase: &str) -> Option<u64> {
    words.split(phrase).skip(1).find_map(|rest| {
        let rest = rest.trim_start_matches([' ', '(', ':', '~']);
        let digits = rest.chars().filter(|&c| c != ',').take_while(char::is_ascii_digit);
        digits.collect::<String>().parse().ok()
    })
}

/// A provider's words made fit to show: one short line, without a key or a masked form of one.
pub(crate) fn quote(endpoint: &Endpoint, text: &str) -> String {
    let secrets = endpoint.secrets().filter(|secret| Redactor::is_secret(secret));
    let tails: Vec<_> = secrets.filter_map(|secret| secret.get(secret.len() - 4..)).collect();
    let shows_key = |word: &str| word.contains("***") || tails.iter().any(|it| word.contains(it));
    let words = text.split_whitespace().take(MAX_QUOTE_CHARS);
    let words: Vec<_> = words.map(|word| if shows_key(word) { "[key]" } else { word }).collect();
    one_line(&words.join(" "), MAX_QUOTE_CHARS)
}

//! Why a request failed, and what to do about it.

use std::time::Duration;

/// A failed request. The text is short, gives the cause and the fix, and holds no part of the key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller asked to stop.
    #[error("stopped before the model had answered")]
    Stopped,
    /// The request would pass with a shorter conversation.
    #[error(
        "the conversation doesn't fit the model's context{}: set context_tokens to the model's \
         true limit and max_tokens well below it, give a local server a larger context, or split \
         the task",
        limit.map(|limit| format!(" of {limit} tokens")).unwrap_or_default()
    )]
    ContextOverflow { limit: Option<u64> },
    #[error("{endpoint} needs an API key: set DEEPSEEK_API_KEY, or api_key in the config")]
    KeyMissing { endpoint: String },
    #[error(
        "{endpoint} rejected the API key (HTTP 401): check DEEPSEEK_API_KEY, or api_key in the \
         config, and that the key is for this base_url"
    )]
    KeyRejected { endpoint: String },
    #[error("the account's balance is used up ({said}): top it up with the provider")]
    NoBalance { said: String },
    #[error(
        "the provider doesn't serve this model ({said}): set model_default or model_pro to one \
         that `reasonix setup` lists"
    )]
    UnknownModel { said: String },
    #[error("the provider's content filter refused ({said}): reword the task or leave out a file")]
    Moderated { said: String },
    #[error("the provider refused the request ({said}): {fix}")]
    Refused { said: String, fix: &'static str },
    #[error("{endpoint} answered with {what}, not as an OpenAI-compatible API: check base_url")]
    NotAnApi { endpoint: String, what: String },
    #[error(
        "{endpoint} redirects to {location}, and the key is never sent on: set base_url to the \
         API's own address"
    )]
    Redirected { endpoint: String, location: String },
    #[error("{0} is not a proxy's URL: use one like http://host:8080 or socks5h://host:1080")]
    InvalidProxy(&'static str),
    #[error(
        "no secure connection to {endpoint} ({cause}): check base_url, and add a private \
         certificate authority to the system's store or to SSL_CERT_FILE"
    )]
    Tls { endpoint: String, cause: String },
    #[error(
        "can't reach {endpoint} ({cause}): check base_url, that the server is up, and any proxy \
         variables"
    )]
    Unreachable { endpoint: String, cause: String },
    #[error("the provider is limiting requests ({said}): wait, or lower max_parallel_jobs")]
    RateLimited { said: String, retry_after: Option<Duration> },
    #[error("the provider failed ({said}): try again later")]
    Unavailable { said: String, retry_after: Option<Duration> },
    #[error("the reply broke off ({cause}): check the network and try again")]
    Interrupted { cause: String },
    #[error(
        "timed out: the model sent nothing for {waited:?}: try again later, or raise {setting} \
         for a slow model"
    )]
    TimedOut { waited: Duration, setting: &'static str },
    #[error("the reply grew past {mebibytes} MiB without ending: set max_tokens")]
    Runaway { mebibytes: usize },
    /// Every attempt failed in a way that might have passed.
    #[error("after {attempts} attempts, {last}")]
    GaveUp { attempts: u32, last: Box<Error> },
}

impl Error {
    /// Whether the same request might pass if it were sent again.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::RateLimited { .. }
                | Self::Unavailable { .. }
                | Self::Interrupted { .. }
                | Self::TimedOut { .. }
        )
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } | Self::Unavailable { retry_after, .. } => {
                *retry_after
            }
            _ => None,
        }
    }

    pub(crate) fn interrupted(cause: impl Into<String>) -> Self {
        Self::Interrupted { cause: cause.into() }
    }
}

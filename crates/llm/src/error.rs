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
    /// One request takes more tokens than the account may use in a minute, so no wait helps.
    #[error(
        "the request alone is over the account's rate limit ({said}): raise that limit with the \
         provider, set context_tokens below it, or split the task"
    )]
    OverRateLimit { limit: u64, requested: u64, said: String },
    #[error(
        "{endpoint} needs an API key: run `reasonix login`, or set api_key or api_key_env beside \
         its base_url in the config"
    )]
    KeyMissing { endpoint: String },
    #[error(
        "{endpoint} rejected the API key: save one for this base_url with `reasonix login`, or \
         correct DEEPSEEK_API_KEY if that is set"
    )]
    KeyRejected { endpoint: String },
    #[error("the account's balance is used up ({said}): top it up with the provider")]
    NoBalance {
        said: String,
        /// The longest reply, in tokens, that the provider says the balance still covers.
        affordable: Option<u64>,
    },
    /// A cap on spending, or a quota for a day or longer.
    #[error(
        "the account has reached a limit that a short wait won't lift ({said}): raise it with the \
         provider, or resume the job once it has reset"
    )]
    QuotaSpent { said: String },
    #[error(
        "the provider doesn't serve this model ({said}): set model_default or model_pro to one \
         that `reasonix setup` lists"
    )]
    UnknownModel { said: String },
    #[error("the provider's content filter refused ({said}): reword the task or leave out a file")]
    Moderated { said: String },
    #[error("the provider refused the request ({said}): {fix}")]
    Refused { status: Option<u16>, said: String, fix: &'static str },
    /// Groq checks calls itself, and reports one that fails as an error, with the model's `text`.
    #[error("the provider refused the model's tool call: try again")]
    CallRefused { text: String },
    #[error("{endpoint} answered with {what}, not as a model's API: check base_url and protocol")]
    NotAnApi { endpoint: String, what: String },
    #[error(
        "{endpoint} redirects to {location}, and the key is never sent on: set base_url to the \
         API's own address"
    )]
    Redirected { endpoint: String, location: String },
    #[error("{0} is not a proxy's URL: use one like http://host:8080 or socks5h://host:1080")]
    InvalidProxy(&'static str),
    #[error(
        "no secure connection to {endpoint} ({cause}): check base_url, that the certificate \
         has that host as a subjectAltName, and that the system's store or SSL_CERT_FILE has the \
         authority that signed it"
    )]
    Tls { endpoint: String, cause: String },
    #[error(
        "no secure connection to {endpoint}: its certificate is marked as an authority's, which a \
         server may not use. Make it again with `openssl req -x509 -addext \
         basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:HOST` (IP:ADDRESS for an \
         address), and name the new one in SSL_CERT_FILE"
    )]
    AuthorityAsServer { endpoint: String },
    #[error(
        "can't reach {endpoint} ({cause}): check base_url, that the server is up, and any proxy \
         variables"
    )]
    Unreachable { endpoint: String, cause: String },
    /// A temporary limit: too many requests from this account, or an overloaded provider.
    #[error("the provider is limiting requests ({said}): wait, or lower max_parallel_jobs")]
    RateLimited { said: String, retry_after: Option<Duration> },
    #[error("the provider failed ({said}): try again later")]
    Unavailable { status: Option<u16>, said: String, retry_after: Option<Duration> },
    #[error("the reply broke off ({cause}): check the network and try again")]
    Interrupted { cause: String },
    #[error(
        "timed out: the model sent nothing for {waited:?}: try again later, or raise {setting} \
         for a slow model"
    )]
    TimedOut { waited: Duration, setting: &'static str },
    #[error("the reply grew past {mebibytes} MiB without ending: set max_tokens")]
    Runaway { mebibytes: usize },
    /// The next attempt would come after the longest wait that is allowed.
    #[error(
        "the wait for the provider would pass {limit:?} (provider_wait_ms), and after {} {last}",
        reasonix_base::count(*attempts, "attempt")
    )]
    WaitedOut { limit: Duration, attempts: u32, last: Box<Error> },
    /// Every attempt failed with an error that is usually temporary.
    #[error("after {attempts} attempts, {last}")]
    GaveUp { attempts: u32, last: Box<Error> },
}

impl Error {
    /// Whether a GET failed only because the endpoint doesn't have that page.
    pub fn is_no_such_page(&self) -> bool {
        matches!(
            self,
            Self::Refused { .. }
                | Self::NotAnApi { .. }
                | Self::UnknownModel { .. }
                | Self::Redirected { .. }
        )
    }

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

    /// Whether the network or the provider as a whole is down, as opposed to one request failing.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::Interrupted { .. }
                // What a gateway answers when nothing behind it does. The 52x are Cloudflare's.
                | Self::Unavailable { status: Some(502..=504 | 520..=530), .. }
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

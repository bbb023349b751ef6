//! Where requests go, and with which key.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use super::headers::{self, Headers};

/// A checked base URL, its key and its headers. `Display` and `Debug` show no secret; the serde
/// form holds them all.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "EndpointSettings", into = "EndpointSettings")]
pub struct Endpoint {
    settings: EndpointSettings,
    uri: Uri,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct EndpointSettings {
    base_url: String,
    api_key: Option<String>,
    headers: Headers,
}

/// A setting that no request could be made with. It never quotes the value, which may be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEndpoint {
    #[error(
        "base_url (or DEEPSEEK_BASE_URL) is not an http:// or https:// URL: \
         use one like https://api.deepseek.com or http://localhost:11434"
    )]
    Url,
    #[error(
        "api_key (or DEEPSEEK_API_KEY) holds a line break or a character that is not ASCII: \
         copy the key again"
    )]
    Key,
}

impl Endpoint {
    /// The same endpoint with another key.
    pub fn with_key(&self, api_key: Option<String>) -> Result<Self, InvalidEndpoint> {
        Ok(Self::new(&self.settings.base_url, api_key)?.with_headers(self.settings.headers.clone()))
    }

    /// Checks the settings. A blank key is no key.
    pub fn new(base_url: &str, api_key: Option<String>) -> Result<Self, InvalidEndpoint> {
        let base_url = base_url.trim().to_owned();
        let uri: Uri = base_url.parse().map_err(|_| InvalidEndpoint::Url)?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) || !has_host_and_sound_port(&uri) {
            return Err(InvalidEndpoint::Url);
        }
        let api_key = api_key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if api_key.iter().flat_map(|key| key.chars()).any(|c| !c.is_ascii() || c.is_control()) {
            return Err(InvalidEndpoint::Key);
        }
        Ok(Self {
            settings: EndpointSettings { base_url, api_key, headers: Headers::default() },
            uri,
        })
    }

    /// The same, with these headers on each request.
    pub fn with_headers(mut self, headers: Headers) -> Self {
        self.settings.headers = headers;
        self
    }

    /// Whatever may be a credential: the key, the private headers, and those parts of the URL.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let user = self.uri.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
        let password = user.and_then(|(user, _)| user.rsplit(':').next());
        let parameters = self.uri.query().into_iter().flat_map(|query| query.split('&'));
        let parameters = parameters.filter_map(|parameter| parameter.split_once('='));
        let private = parameters.filter(|(name, _)| !headers::is_public(name)).map(|(_, it)| it);
        self.key().into_iter().chain(self.headers().secrets()).chain(password).chain(private)
    }

    /// Whether both are one server, so that a key for one is a key for the other.
    pub fn is_same_server(&self, other: &Self) -> bool {
        (self.is_https(), self.host(), self.port())
            == (other.is_https(), other.host(), other.port())
    }

    /// The base URL as it was given. Unlike `Display`, it may hold a password.
    pub fn base_url(&self) -> &str {
        &self.settings.base_url
    }

    pub(crate) fn headers(&self) -> &Headers {
        &self.settings.headers
    }

    /// Whether a key goes with each request, in its own place or in a header of the user's.
    pub fn has_key(&self) -> bool {
        self.key().is_some() || self.headers().secrets().next().is_some()
    }

    /// Whether the endpoint is on this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        // Servers print the unspecified address when they listen everywhere, and people copy it.
        self.ip().is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
            || host == "localhost"
            || host.ends_with(".localhost")
    }

    /// Whether this is DeepSeek's own API.
    pub(crate) fn is_deepseek(&self) -> bool {
        self.is_under("deepseek.com")
    }

    /// Whether the endpoint is on this machine or its private network.
    pub fn is_nearby(&self) -> bool {
        let host = self.host();
        self.is_loopback()
            || match self.ip() {
                Some(IpAddr::V4(ip)) => ip.is_private(),
                Some(IpAddr::V6(ip)) => ip.is_unique_local(),
                None => {
                    !host.contains('.')
                        || [".local", ".lan", ".internal"].iter().any(|end| host.ends_with(end))
                }
            }
    }

    /// Whether the host is this domain or one below it.
    pub(crate) fn is_under(&self, domain: &str) -> bool {
        self.host().strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.settings.api_key.as_deref()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.host().parse().ok().map(|ip: IpAddr| ip.to_canonical())
    }

    pub(crate) fn port(&self) -> u16 {
        self.uri.port_u16().unwrap_or(if self.is_https() { 443 } else { 80 })
    }

    pub(crate) fn host(&self) -> String {
        let host = self.uri.host().unwrap_or_default();
        host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
    }

    /// The path under which an API has its `route`, such as `/chat/completions`.
    pub(crate) fn api_root(&self, route: &str) -> String {
        let path = self.uri.path().trim_end_matches('/');
        match path.strip_suffix(route) {
            Some(root) => root.to_owned(),
            None if path.split('/').any(is_version) => path.to_owned(),
            None => format!("{path}/v1"),
        }
    }

    /// DeepSeek documents the balance only outside its APIs' paths.
    pub(crate) fn balance_url(&self, api_root: &str) -> String {
        let unversioned = api_root.rsplit_once('/').filter(|(_, last)| is_version(last));
        let root = unversioned.map_or(api_root, |(parent, _)| parent);
        self.url(root.trim_end_matches("/anthropic"), "/user/balance")
    }

    pub(crate) fn url(&self, root: &str, route: &str) -> String {
        let scheme = self.uri.scheme_str().unwrap_or_default();
        let authority = self.uri.authority().map_or("", |authority| authority.as_str());
        let query = self.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{scheme}://{authority}{root}{route}{query}")
    }
}

/// `Uri` reads a port that is out of range as no port, which would send the key somewhere else.
fn has_host_and_sound_port(uri: &Uri) -> bool {
    let (Some(authority), Some(host)) = (uri.authority(), uri.host()) else { return false };
    !host.is_empty() && (uri.port().is_some() || authority.as_str().ends_with(host))
}

fn is_version(segment: &str) -> bool {
    segment == "beta"
        || segment.strip_prefix('v').is_some_and(|v| v.starts_with(|c: char| c.is_ascii_digit()))
}

/// The base URL without its user, password or query.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let uri = &self.uri;
        write!(f, "{}://{}", uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default())?;
        if let Some(port) = uri.port() {
            write!(f, ":{port}")?;
        }
        f.write_str(uri.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Endpoint");
        fields.field("base_url", &self.to_string()).field("has_key", &self.has_key()).finish()
    }
}

impl TryFrom<EndpointSettings> for Endpoint {
    type Error = InvalidEndpoint;

    fn try_from(settings: EndpointSettings) -> Result<Self, InvalidEndpoint> {
        Ok(Self::new(&settings.base_url, settings.api_key)?.with_headers(settings.headers))
    }
}

impl From<Endpoint> for EndpointSettings {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(base_url: &str) -> Endpoint {
        Endpoint::new(base_url, None).unwrap()
    }

    #[test]
    fn a_base_url_gets_only_the_parts_that_it_lacks() {
        for (base, chat) in [
            ("https://h.test", "https://h.test/v1/chat/completions"),
            (" https://h.test/v1/ ", "https://h.test/v1/chat/completions"),
            ("https://h.test/paas/v4", "https://h.test/paas/v4/chat/completions"),
            ("https://h.test/v1beta/openai", "https://h.test/v1beta/openai/chat/completions"),
            ("https://v1.test/vendor", "https://v1.test/vendor/v1/chat/completions"),
            ("https://h.test/chat/completions", "https://h.test/chat/completions"),
            ("http://[::1]:80/x?v=1", "http://[::1]:80/x/v1/chat/completions?v=1"),
        ] {
            let (endpoint, route) = (at(base), "/chat/completions");
            assert_eq!(endpoint.url(&endpoint.api_root(route), route), chat);
        }
        for root in ["/v1", "/anthropic/v1"] {
            assert_eq!(at("https://h.test").balance_url(root), "https://h.test/user/balance");
        }
    }

    #[test]
    fn unusable_settings_are_refused() {
        for url in ["", "h.test", "localhost:80", "ftp://h.test", "http://", "http://h:99999"] {
            assert_eq!(Endpoint::new(url, None), Err(InvalidEndpoint::Url), "{url}");
        }
        for key in ["a\r\nx-evil: 1", "sk-密钥"] {
            assert_eq!(Endpoint::new("http://h.test", Some(key.into())), Err(InvalidEndpoint::Key));
        }
    }

    #[test]
    fn a_host_is_not_known_by_a_part_of_its_name() {
        assert!(at("http://LocalHost:1").is_loopback() && at("http://[::1]").is_loopback());
        assert!(!at("http://localhost.h.test").is_loopback());
        assert!(!at("http://127.0.0.1@h.test").is_loopback());
        assert!(!at("https://notdeepseek.com").is_deepseek());
    }

    #[test]
    fn whatever_may_be_a_credential_is_a_secret() {
        let mut headers = Headers::default();
        for (name, value) in [("Authorization", "Bearer b"), ("X-Odd", "c"), ("X-Title", "Ours")] {
            headers.set(name, value).unwrap();
        }
        let url = "https://me:d@h.test/v1?api-version=2026-01-01&code=e";
        let endpoint = Endpoint::new(url, Some("a".into())).unwrap().with_headers(headers);
        assert_eq!(endpoint.secrets().collect::<String>(), "abcde");
    }

    #[test]
    fn secrets_are_sent_but_never_shown() {
        let url = "https://me:secret@h.test/v1?key=secret";
        let endpoint = Endpoint::new(url, Some("secret\n".into())).unwrap();
        assert!(!format!("{endpoint} {endpoint:?}").contains("secret"));
        let piped: Endpoint = serde_json::from_value(serde_json::json!(endpoint)).unwrap();
        assert_eq!((piped.key(), &piped), (Some("secret"), &endpoint));
    }
}

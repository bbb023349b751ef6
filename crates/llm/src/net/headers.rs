//! Headers that the user adds to each request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ureq::http::{HeaderName, HeaderValue};

/// Parts of the names of headers, and of a URL's parameters, that only describe a request.
/// Any other may carry a key.
const PUBLIC: [&str; 9] =
    ["referer", "title", "user-agent", "version", "beta", "accept", "origin", "region", "language"];

/// These frame the request, so a value of the user's could only break it.
const OURS: [&str; 4] = ["content-length", "transfer-encoding", "connection", "accept-encoding"];

/// Checked headers, by lower-case name. They may be secret, so they have no `Debug`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(BTreeMap<String, String>);

impl Headers {
    /// Sets a header. The error is the end of a sentence about it, and never quotes its value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| "is not a header's name")?;
        if OURS.contains(&name.as_str()) {
            return Err("is set for each request, so leave it out");
        }
        if !value.is_ascii() || HeaderValue::try_from(value.trim()).is_err() {
            return Err("holds a line break or a character that is not ASCII");
        }
        self.0.insert(name.to_string(), value.trim().to_owned());
        Ok(())
    }

    /// These, with `others` over them.
    pub fn with(mut self, others: &Self) -> Self {
        self.0.extend(others.0.clone());
        self
    }

    /// Only those that any host may see.
    pub fn public(mut self) -> Self {
        self.0.retain(|name, _| is_public(name));
        self
    }

    /// The values that may be keys, without a scheme such as `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let private = self.iter().filter(|(name, _)| !is_public(name));
        private.filter_map(|(_, value)| value.split_whitespace().next_back())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

pub(super) fn is_public(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    PUBLIC.iter().any(|ending| name.ends_with(ending))
}

//! Job ids.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Names a job. It is safe as a file name, and ids sort by their time of creation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobId(String);

impl JobId {
    /// A new id, in the shape of the original's, so that the two sort together.
    pub fn generate(now: Timestamp) -> Self {
        let millis = now.as_millisecond().unsigned_abs();
        let nanos = u64::from(now.subsec_nanosecond().unsigned_abs() % 1_000_000);
        Self(format!(
            "task-{}-{}-{}",
            base36(millis, 8),
            base36(nanos, 4),
            base36(fastrand::u64(..), 3)
        ))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn base36(number: u64, digits: u32) -> String {
    let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
    (0..digits).rev().filter_map(digit).collect()
}

/// The text cannot be a job id.
#[derive(Debug, thiserror::Error)]
#[error("not a job id")]
pub struct NotAnId;

impl TryFrom<String> for JobId {
    type Error = NotAnId;

    fn try_from(text: String) -> Result<Self, NotAnId> {
        let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if plain && (1..=64).contains(&text.len()) { Ok(Self(text)) } else { Err(NotAnId) }
    }
}

impl FromStr for JobId {
    type Err = NotAnId;

    fn from_str(text: &str) -> Result<Self, NotAnId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

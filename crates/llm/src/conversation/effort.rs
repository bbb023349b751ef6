//! How hard the model thinks.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How much the model reasons before it answers. Changing it forfeits the cached prefix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Effort {
    None,
    Low,
    #[default]
    High,
    Max,
}

impl Effort {
    /// DeepSeek's name for this level.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Low => "low",
            Self::High => "high",
            Self::Max => "max",
        }
    }
}

/// A word that names no effort.
#[derive(Debug, thiserror::Error)]
#[error("unknown effort {0:?}: use none, low, high or max")]
pub struct UnknownEffort(String);

impl FromStr for Effort {
    type Err = UnknownEffort;

    fn from_str(word: &str) -> Result<Self, UnknownEffort> {
        match word.trim().to_ascii_lowercase().as_str() {
            "none" | "off" => Ok(Self::None),
            "low" | "minimal" => Ok(Self::Low),
            "high" | "medium" | "xhigh" => Ok(Self::High),
            "max" | "ultra" => Ok(Self::Max),
            _ => Err(UnknownEffort(word.to_owned())),
        }
    }
}

impl TryFrom<String> for Effort {
    type Error = UnknownEffort;

    fn try_from(word: String) -> Result<Self, UnknownEffort> {
        word.parse()
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

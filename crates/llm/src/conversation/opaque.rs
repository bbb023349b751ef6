//! The parts of a model's turn that mean something only to the model that made them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Fields of a reply that we don't know, as they came.
pub(crate) type Fields = Map<String, Value>;

/// What goes back, as it came, to the model that made a turn, and to no other. Another provider
/// would refuse it, and has no business seeing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    /// Unknown in stored format 1, and for a turn that we wrote ourselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) author: Option<ReplyAuthor>,
    /// Signed or encrypted reasoning, in the protocol's own blocks.
    #[serde(rename = "reasoning_details", default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "null_as_default")]
    pub(crate) reasoning: Vec<Value>,
    /// Those of the message itself.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) fields: Fields,
    /// Those of each call, by its id. Gemini's signatures are among them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) call_fields: BTreeMap<String, Fields>,
    /// The provider refused the opaque parts of the earlier turns, so this turn was made without
    /// them. Its signature covers that history, so they must stay out of every later request too,
    /// also after a resume.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) voids_earlier: bool,
}

impl Opaque {
    pub(crate) fn is_empty(&self) -> bool {
        self.reasoning.is_empty() && self.fields.is_empty() && self.call_fields.is_empty()
    }
}

/// A model, where it was reached, and by which protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReplyAuthor {
    pub model: String,
    pub host: String,
    pub protocol: String,
}

pub(super) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

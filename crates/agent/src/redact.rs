//! Keeps the API key out of whatever is stored or shown.

use std::fs;
use std::path::Path;

use reasonix_llm::Message;
use reasonix_sandbox::{REDACTED, SHORTEST_SECRET};
use reasonix_workspace::MAX_EDIT_BYTES;

/// Removes the key from text.
#[derive(Default)]
pub struct Redactor {
    key: Option<String>,
}

impl Redactor {
    /// A redactor of this key, if there is one.
    pub fn new(key: Option<&str>) -> Self {
        let key = key.filter(|key| key.len() >= SHORTEST_SECRET).map(str::to_owned);
        Self { key }
    }

    /// The text without the key.
    pub fn apply(&self, text: String) -> String {
        match &self.key {
            Some(key) if text.contains(key) => text.replace(key, REDACTED),
            _ => text,
        }
    }

    /// The same for a message. A model may spell out a key that it has pieced together.
    pub fn apply_to(&self, message: Message) -> Message {
        let json = serde_json::to_string(&message).ok();
        let leaked = json.filter(|json| self.key.as_ref().is_some_and(|key| json.contains(key)));
        leaked.and_then(|json| serde_json::from_str(&self.apply(json)).ok()).unwrap_or(message)
    }

    /// Whether the key stands in this file, where the model sees only the marker.
    pub(crate) fn is_in(&self, file: &Path) -> bool {
        let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_EDIT_BYTES);
        let holds = |key| fs::read(file).is_ok_and(|it| String::from_utf8_lossy(&it).contains(key));
        is_small && self.key.as_deref().is_some_and(holds)
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.key.iter().cloned().collect()
    }
}

//! Keeps the API key out of whatever is stored or shown.

use std::sync::atomic::{AtomicBool, Ordering};

/// What stands in the key's place.
pub(crate) const MARKER: &str = "[redacted]";

/// Local servers take a placeholder such as `ollama`. Hiding that would only garble source code.
const SHORTEST_SECRET: usize = 8;

/// Removes the key from text.
#[derive(Default)]
pub struct Redactor {
    key: Option<String>,
    has_hidden: AtomicBool,
}

impl Redactor {
    /// A redactor of this key, if there is one.
    pub fn new(key: Option<&str>) -> Self {
        let key = key.filter(|key| key.len() >= SHORTEST_SECRET).map(str::to_owned);
        Self { key, has_hidden: AtomicBool::new(false) }
    }

    /// The text without the key.
    pub fn apply(&self, text: String) -> String {
        match &self.key {
            Some(key) if text.contains(key) => {
                self.has_hidden.store(true, Ordering::Relaxed);
                text.replace(key, MARKER)
            }
            _ => text,
        }
    }

    /// Whether a marker that the model has seen may be ours, rather than a file's own text.
    pub(crate) fn has_hidden_anything(&self) -> bool {
        self.has_hidden.load(Ordering::Relaxed)
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.key.iter().cloned().collect()
    }
}

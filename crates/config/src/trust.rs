//! A project's file may come from a stranger, so what it loosens counts only once it is accepted.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_base::{FORMAT, create_private_dir, replace_private_file};
use reasonix_jobs::{Store, fingerprint};
use serde::{Deserialize, Serialize};

use super::file::ConfigFile;
use super::in_force::Config;
use super::keys::{KEYS, Trust};

/// What a project's file asks for that needs the user's consent.
pub(super) struct Asks<'a> {
    file: &'a ConfigFile,
    /// The keys that always need it, by their full names.
    keys: Vec<String>,
    /// All of it, in words.
    pub(super) shown: Vec<String>,
}

/// The user's consent to one file.
#[derive(Serialize, Deserialize)]
struct TrustReceipt {
    version: u32,
    config: String,
    /// The keys that the user consented to. An older release ignores keys that it doesn't know, so
    /// consent given there must not cover them after an upgrade. Format 1 has no list.
    #[serde(default)]
    keys: Vec<String>,
}

impl<'a> Asks<'a> {
    /// `proposed` is the config with the project's file applied. A setting needs consent only if it
    /// is looser than in both of the user's `own` configs.
    pub(super) fn of(file: &'a ConfigFile, proposed: &Config, own: [&Config; 2]) -> Self {
        let mut asks = Self { file, keys: Vec::new(), shown: Vec::new() };
        for key in KEYS {
            if let Trust::WhenLooser(loosened) = key.trust
                && let [Some(change), Some(_)] = own.map(|own| loosened(own, proposed))
            {
                asks.shown.push(change);
            }
        }
        for entry in file.entries() {
            if entry.key.is_some_and(|key| matches!(key.trust, Trust::Always)) {
                asks.shown.push(entry.shown());
                asks.keys.push(entry.name);
            }
        }
        asks
    }

    pub(super) fn are_granted(&self, store: &Store, project: &Path) -> bool {
        let covers = |receipt: TrustReceipt| {
            receipt.version <= FORMAT
                && receipt.config == fingerprint(self.file.text().as_bytes())
                && self.keys.iter().all(|key| receipt.keys.contains(key))
        };
        let read = || serde_json::from_slice(&fs::read(receipt_path(store, project)).ok()?).ok();
        self.shown.is_empty() || read().is_some_and(covers)
    }

    pub(super) fn grant(&self, store: &Store, project: &Path) -> Result<()> {
        let config = fingerprint(self.file.text().as_bytes());
        let receipt = TrustReceipt { version: FORMAT, config, keys: self.keys.clone() };
        create_private_dir(&store.project_dir(project))?;
        Ok(replace_private_file(&receipt_path(store, project), &serde_json::to_vec(&receipt)?)?)
    }

    pub(super) fn refusal(&self) -> String {
        format!(
            "{} sets {}, which a project may do only with the user's consent.",
            self.file.path.display(),
            self.shown.join(", ")
        )
    }
}

fn receipt_path(store: &Store, project: &Path) -> PathBuf {
    store.project_dir(project).join("trusted.json")
}

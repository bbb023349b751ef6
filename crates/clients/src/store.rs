//! Receipts and backups, in our state directory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, failed_to};
use crate::receipt::Receipt;
use crate::{Environment, disk};

const VERSION: u64 = 1;
const BACKUPS_KEPT: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    version: u64,
    files: BTreeMap<String, Receipt>,
    created_directories: BTreeSet<String>,
}

pub(crate) struct Store {
    directory: PathBuf,
    record: Record,
    /// Keeps two runs from editing at once.
    _lock: Option<File>,
}

impl Store {
    /// For reading only: creates nothing.
    pub(crate) fn peek(env: &Environment) -> Result<Self> {
        let directory = env.state.join("clients");
        Ok(Self { record: load(&directory.join("receipts.json"))?, directory, _lock: None })
    }

    pub(crate) fn lock(env: &Environment) -> Result<Self> {
        let path = env.state.join("clients").join("lock");
        disk::create_private_directory(&env.state.join("clients"))?;
        let lock = File::create(&path)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(failed_to("lock", &path))?;
        Ok(Self { _lock: Some(lock), ..Self::peek(env)? })
    }

    pub(crate) fn receipt(&self, file: &Path) -> Receipt {
        self.record.files.get(&key(file)).cloned().unwrap_or_default()
    }

    /// Records the receipt, and the directories that writing the file is about to create.
    pub(crate) fn save(&mut self, file: &Path, receipt: Receipt, is_written: bool) -> Result<()> {
        let mut record = self.record.clone();
        record.files.insert(key(file), receipt);
        record.files.retain(|_, receipt| *receipt != Receipt::default());
        if is_written {
            record
                .created_directories
                .extend(disk::missing_directories(&disk::follow_links(file)).map(key));
        }
        self.replace(record)
    }

    /// Removes the directories that we created above a deleted file, as far as they are empty.
    pub(crate) fn remove_directories(&mut self, file: &Path) -> Result<()> {
        let mut record = self.record.clone();
        for directory in file.ancestors().skip(1) {
            if !record.created_directories.contains(&key(directory))
                || fs::remove_dir(directory).is_err()
            {
                break;
            }
            record.created_directories.remove(&key(directory));
        }
        self.replace(record)
    }

    fn replace(&mut self, record: Record) -> Result<()> {
        if record != self.record {
            let path = self.directory.join("receipts.json");
            let bytes = serde_json::to_vec_pretty(&record)
                .map_err(|error| failed_to("write", &path)(error.into()))?;
            disk::publish(disk::stage(&path, &bytes)?, &path)?;
            self.record = record;
        }
        Ok(())
    }

    /// Saves a numbered copy with the secrets blanked out, and drops the oldest copies.
    pub(crate) fn back_up<'a>(
        &self,
        client: &str,
        file: &Path,
        text: &str,
        secrets: impl Iterator<Item = &'a str>,
    ) -> Result<PathBuf> {
        /// A shorter "key" is a placeholder, and would match ordinary words.
        const SHORTEST_SECRET: usize = 6;
        let directory = self.directory.join("backups");
        disk::create_private_directory(&directory)?;
        let numbered = fs::read_dir(&directory)
            .map_err(failed_to("list", &directory))?
            .flatten()
            .filter_map(|entry| {
                Some((
                    entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok()?,
                    entry.path(),
                ))
            });
        let earlier: BTreeMap<u32, PathBuf> = numbered.collect();
        let number = earlier.keys().next_back().map_or(1, |last| last.saturating_add(1));
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let path = directory.join(format!("{number:04}-{client}-{}", name.trim_start_matches('.')));
        let secrets = secrets.map(str::trim).filter(|secret| secret.len() >= SHORTEST_SECRET);
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "REDACTED"));
        disk::publish(disk::stage(&path, text.as_bytes())?, &path)?;
        for old in earlier.values().rev().skip(BACKUPS_KEPT - 1) {
            fs::remove_file(old).map_err(failed_to("remove", old))?;
        }
        Ok(path)
    }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn load(path: &Path) -> Result<Record> {
    let Some(text) = disk::read(path)? else {
        return Ok(Record { version: VERSION, ..Record::default() });
    };
    let refuse = |cause: String| Error::Receipts { path: path.to_owned(), cause };
    let damaged = |error: serde_json::Error| {
        refuse(format!("it is damaged ({error}); delete it and try again"))
    };
    let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
    match value["version"].as_u64() {
        Some(version) if version > VERSION => {
            Err(refuse(format!("it has format {version}, from a newer release; upgrade reasonix")))
        }
        _ => serde_json::from_value(value).map_err(damaged),
    }
}

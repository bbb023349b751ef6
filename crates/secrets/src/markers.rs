//! The markers that stand for secrets, such as `[redacted:5f1c09ab3e]`.
//!
//! A marker is a salted hash of its value. So a child or a resumed job gives a value the same marker,
//! nothing has to be stored, and a provider cannot test guesses of a password against it.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::secret::SecretOrigin;

const START: &str = "[redacted:";
const SALT_BYTES: usize = 32;
const HASH_BYTES: usize = 5;
const MARKER_BYTES: usize = START.len() + 2 * HASH_BYTES + 1;

pub(crate) struct Markers {
    salt_file: PathBuf,
    /// Read for the first marker, as most jobs need none.
    salt: Option<Vec<u8>>,
    values: HashMap<String, (String, SecretOrigin)>,
}

impl Markers {
    pub(crate) fn new(salt_file: PathBuf) -> Self {
        Self { salt_file, salt: None, values: HashMap::new() }
    }

    /// A value's marker. From now on [`Self::value`] knows it.
    pub(crate) fn of(&mut self, value: &str, origin: SecretOrigin) -> String {
        let salt = self.salt.get_or_insert_with(|| salt_in(&self.salt_file));
        let hash = Sha256::new_with_prefix(salt).chain_update(value).finalize();
        let hex: String = hash[..HASH_BYTES].iter().map(|byte| format!("{byte:02x}")).collect();
        let marker = format!("{START}{hex}]");
        let known = self.values.entry(marker.clone()).or_insert_with(|| (value.into(), origin));
        known.1 = known.1.max(origin);
        marker
    }

    pub(crate) fn value(&self, marker: &str) -> Option<(&str, SecretOrigin)> {
        self.values.get(marker).map(|(value, origin)| (value.as_str(), *origin))
    }
}

/// Where a text has markers.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(START).map(|(at, _)| at..at + MARKER_BYTES).filter(|marker| {
        let hex =
            text.get(marker.start + START.len()..marker.end).and_then(|it| it.strip_suffix(']'));
        hex.is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
    })
}

/// Whether this text has been redacted already.
pub(crate) fn any_in(text: &str) -> bool {
    text.contains(reasonix_base::REDACTED) || find(text).next().is_some()
}

/// The user's salt, which the first process to need it makes. Without a file, it lasts for this process.
fn salt_in(file: &Path) -> Vec<u8> {
    let mut new = vec![0; SALT_BYTES];
    getrandom::fill(&mut new).expect("the system has a source of randomness");
    let create = || {
        let folder = file.parent()?;
        reasonix_base::create_private_dir(folder).ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(folder).ok()?;
        draft.write_all(&new).ok()?;
        // If another process got there first, its salt holds.
        let _ = draft.persist_noclobber(file);
        fs::read(file).ok()
    };
    fs::read(file).ok().or_else(create).filter(|salt| !salt.is_empty()).unwrap_or(new)
}

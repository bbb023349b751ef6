//! What had to be created in one file to make room for our parts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::document::{ConfigDocument, DocumentResult, is_empty};

/// Holds our own text and white space, never the user's settings. Paths in the document are dotted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Receipt {
    pub(crate) created_file: bool,
    /// The text that gave an empty JSON file its object.
    added_root: Option<String>,
    created: BTreeSet<String>,
    /// How containers that were there, but empty, were written.
    blanks: BTreeMap<String, String>,
    /// The hook commands, rules and guides that we wrote. We can't recognise them otherwise: the
    /// binary may have any name, the user may have written the same rule, and a guide differs
    /// between releases.
    pub(crate) written: BTreeSet<String>,
}

impl Receipt {
    /// Call before adding to the container at `path`.
    pub(crate) fn prepare(
        &mut self,
        document: &mut ConfigDocument,
        path: &[&str],
    ) -> DocumentResult {
        if let Some(added) = document.ensure_root()? {
            self.added_root = Some(added);
        }
        for path in (0..=path.len()).map(|length| &path[..length]) {
            if !document.has(path) {
                self.created.insert(path.join("."));
            } else if let Some(blank) = document.blank_text(path) {
                self.blanks.insert(path.join("."), blank.to_owned());
            }
        }
        Ok(())
    }

    /// Call after removing from the container at `path`: undoes [`Self::prepare`] as far as the
    /// containers are empty.
    pub(crate) fn tidy(&mut self, document: &mut ConfigDocument, path: &[&str]) -> DocumentResult {
        for path in (0..=path.len()).rev().map(|length| &path[..length]) {
            let key = path.join(".");
            if !document.has(path) {
                self.created.remove(&key);
            } else if document.blank_text(path).is_none() {
                return Ok(());
            } else if self.created.remove(&key) {
                document.remove(path)?;
            } else if let Some(blank) = self.blanks.remove(&key) {
                document.restore_blank(path, &blank)?;
            }
        }
        match self.added_root.take() {
            Some(added) => document.remove_root(&added),
            None => Ok(()),
        }
    }

    /// Removes a top-level setting that we added for the client's sake, once it is all that is left.
    pub(crate) fn tidy_setting(
        &mut self,
        document: &mut ConfigDocument,
        key: &str,
    ) -> DocumentResult {
        let is_alone = document
            .get(&[])
            .as_object()
            .is_some_and(|root| root.iter().all(|(name, value)| name == key || is_empty(value)));
        if is_alone && self.created.contains(key) {
            document.remove(&[key])?;
            self.tidy(document, &[key])?;
        }
        Ok(())
    }
}

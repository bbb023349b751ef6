//! Writing and editing text files.

mod cells;
mod draft;
mod indent;
pub(crate) mod matching;
pub(crate) mod splice;

use std::time::SystemTime;

use crate::confine::place::Link;
use crate::edit::draft::Draft;
use crate::files::read::fingerprint;
use crate::text::lines;
use crate::{Before, Edit, Error, Excerpt, Result, Stage, Workspace};

/// What a write or an edit did to one file.
#[derive(Clone, Debug)]
pub struct Written {
    /// As [`Workspace::name`] gives it.
    pub path: String,
    /// The fingerprint before, if the file existed.
    pub old: Option<String>,
    /// The fingerprint now.
    pub new: String,
    /// For edits, the changed lines as they now stand.
    pub changed: Vec<Excerpt>,
    /// How many matches were replaced.
    pub replacements: usize,
    /// The loosest match among them.
    pub stage: Stage,
    /// The user's file had other hard links. They keep the old contents, as they may lie outside the root.
    pub unlinked: bool,
}

/// A file as it stands before a rewrite.
#[derive(Clone, Debug)]
pub struct Existing {
    /// As [`Workspace::name`] gives it.
    pub path: String,
    pub text: String,
    pub fingerprint: String,
    pub modified: Option<SystemTime>,
}

impl Workspace {
    /// The file that [`Self::write`] would replace, if there is one, or why it would refuse.
    pub fn existing(&self, path: &str) -> Result<Option<Existing>> {
        let draft = self.draft(self.target(path, Link::Follow)?)?;
        Ok(draft.old.as_ref().map(|(bytes, metadata)| Existing {
            path: draft.name().to_owned(),
            text: draft.charset.decode(bytes).0.into_owned(),
            fingerprint: fingerprint(bytes),
            modified: metadata.modified().ok(),
        }))
    }

    /// Creates a file and its parents, or rewrites one and keeps its encoding, BOM and line endings.
    /// An existing file must still have the `expected` fingerprint, if one is given.
    pub fn write(
        &self,
        path: &str,
        content: &str,
        expected: Option<&str>,
        before: Before,
    ) -> Result<Written> {
        let mut draft = self.draft(self.target(path, Link::Follow)?)?;
        if path.ends_with('/') {
            return Err(Error::IsDirectory(path.to_owned()));
        }
        match draft.old_bytes() {
            None => draft.bytes = content.into(),
            Some(old) if expected.is_some_and(|expected| expected != fingerprint(old)) => {
                return Err(Error::Raced(draft.name().to_owned()));
            }
            Some(_) => draft.rewrite(content)?,
        }
        self.commit(std::slice::from_ref(&draft), before)?;
        Ok(self.report(&draft, Vec::new()))
    }

    /// Applies the edits in order, all or none, and reports on each file.
    pub fn edit(&self, edits: &[Edit], before: Before) -> Result<Vec<Written>> {
        let (drafts, mut faults) = self.drafts(edits);
        if edits.len() == 1
            && let Some((_, only)) = faults.pop()
        {
            return Err(only);
        }
        if !faults.is_empty() {
            return Err(Error::InEdits(faults));
        }
        self.commit(&drafts, before)?;
        let report = |draft: &Draft| {
            let old = draft.shown(draft.old_bytes().unwrap_or_default());
            self.report(draft, lines::changed(&old, &draft.shown(&draft.bytes)))
        };
        Ok(drafts.iter().map(report).collect())
    }

    /// The index and the cause of each edit that would fail. Nothing is changed.
    pub fn faults_in(&self, edits: &[Edit]) -> Vec<(usize, Error)> {
        self.drafts(edits).1
    }

    fn drafts(&self, edits: &[Edit]) -> (Vec<Draft>, Vec<(usize, Error)>) {
        let mut drafts = Vec::new();
        let fault = |(index, edit)| Some((index, self.add_edit(edit, &mut drafts).err()?));
        let faults = edits.iter().enumerate().filter_map(fault).collect();
        (drafts, faults)
    }

    fn add_edit(&self, edit: &Edit, drafts: &mut Vec<Draft>) -> Result<()> {
        let target = self.target(&edit.path, Link::Follow)?;
        if !target.place.real.exists() {
            return Err(Error::NotFound(target.place.shown));
        }
        let index = match drafts.iter().position(|draft| draft.target.relative == target.relative) {
            Some(index) => index,
            None => {
                drafts.push(self.draft(target)?);
                drafts.len() - 1
            }
        };
        drafts[index].edit(edit)
    }

    fn report(&self, draft: &Draft, changed: Vec<Excerpt>) -> Written {
        // In a private copy the other link is ours, and is there to be broken.
        let is_linked =
            self.alias.is_none() && draft.old.as_ref().is_some_and(|(_, old)| has_other_links(old));
        Written {
            path: draft.name().to_owned(),
            old: draft.old_bytes().map(fingerprint),
            new: fingerprint(&draft.bytes),
            changed,
            replacements: draft.replacements,
            stage: draft.stage,
            unlinked: is_linked && draft.is_changed(),
        }
    }
}

#[cfg(unix)]
fn has_other_links(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

/// Stable Rust cannot count a file's links on Windows.
#[cfg(not(unix))]
fn has_other_links(_: &std::fs::Metadata) -> bool {
    false
}

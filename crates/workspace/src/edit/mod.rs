//! Writing and editing text files.

mod abridged;
mod indent;
pub(crate) mod matching;
pub(crate) mod splice;

use std::{fs, io};

use crate::confine::guard::Target;
use crate::confine::place::Link;
use crate::edit::splice::Document;
use crate::files::atomic::{Created, Staged, announce};
use crate::files::read::{check_regular, fingerprint};
use crate::text::charset::Charset;
use crate::text::lines;
use crate::{Before, Edit, Error, Excerpt, MAX_EDIT_BYTES, Result, Stage, Workspace};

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
    /// The file had other hard links. They keep the old contents, as they may lie outside the root.
    pub unlinked: bool,
}

/// A file with changes that exist only in memory.
struct Draft {
    target: Target,
    old: Option<(Vec<u8>, fs::Metadata)>,
    charset: Charset,
    bytes: Vec<u8>,
    replacements: usize,
    stage: Stage,
}

impl Draft {
    fn document(&self) -> Document<'_> {
        Document::new(&self.target.place.shown, &self.bytes, self.charset)
    }

    fn old_bytes(&self) -> Option<&[u8]> {
        self.old.as_ref().map(|(bytes, _)| bytes.as_slice())
    }

    fn is_changed(&self) -> bool {
        self.old_bytes() != Some(&self.bytes)
    }

    fn report(&self, changed: Vec<Excerpt>) -> Written {
        #[cfg(unix)]
        let linked = self
            .old
            .as_ref()
            .is_some_and(|(_, old)| std::os::unix::fs::MetadataExt::nlink(old) > 1);
        #[cfg(not(unix))]
        let linked = false;
        Written {
            path: self.target.place.shown.clone(),
            old: self.old_bytes().map(fingerprint),
            new: fingerprint(&self.bytes),
            changed,
            replacements: self.replacements,
            stage: self.stage,
            unlinked: linked && self.is_changed(),
        }
    }
}

impl Workspace {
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
        draft.bytes = match draft.old_bytes() {
            None => content.as_bytes().to_vec(),
            Some(old) => {
                let new = draft.document().rewrite(content)?;
                if new != old && expected.is_some_and(|expected| expected != fingerprint(old)) {
                    return Err(Error::Stale(draft.target.place.shown));
                }
                if let Some(line) = abridged::stand_in(&draft.charset.decode(old).0, content) {
                    return Err(Error::Abridged { path: draft.target.place.shown, line });
                }
                new
            }
        };
        self.commit(std::slice::from_ref(&draft), before)?;
        Ok(draft.report(Vec::new()))
    }

    /// Applies the edits in order, all or none, and reports on each file.
    pub fn edit(&self, edits: &[Edit], before: Before) -> Result<Vec<Written>> {
        let mut drafts = Vec::new();
        for (index, edit) in edits.iter().enumerate() {
            self.add_edit(edit, &mut drafts).map_err(|cause| match edits.len() {
                1 => cause,
                _ => Error::InEdit { number: index + 1, cause: Box::new(cause) },
            })?;
        }
        self.commit(&drafts, before)?;
        let report = |draft: &Draft| {
            let [old, new] = [draft.old_bytes().unwrap_or_default(), &draft.bytes]
                .map(|bytes| draft.charset.decode(bytes).0);
            draft.report(lines::changed(&old, &new))
        };
        Ok(drafts.iter().map(report).collect())
    }

    fn add_edit(&self, edit: &Edit, drafts: &mut Vec<Draft>) -> Result<()> {
        let target = self.target(&edit.path, Link::Follow)?;
        // Where the file system folds case, two spellings must not become two drafts.
        let identity = |target: &Target| dunce::canonicalize(&target.place.real).ok();
        let wanted =
            identity(&target).ok_or_else(|| Error::NotFound(target.place.shown.clone()))?;
        let index =
            match drafts.iter().position(|draft| identity(&draft.target).as_ref() == Some(&wanted))
            {
                Some(index) => index,
                None => {
                    drafts.push(self.draft(target)?);
                    drafts.len() - 1
                }
            };
        let draft = &mut drafts[index];
        let (bytes, stage, count) = draft.document().edit(edit)?;
        (draft.bytes, draft.stage, draft.replacements) =
            (bytes, draft.stage.max(stage), draft.replacements + count);
        Ok(())
    }

    fn draft(&self, target: Target) -> Result<Draft> {
        self.check_scope(&target)?;
        let old = self.load(&target)?;
        let bytes = old.as_ref().map(|(bytes, _)| bytes.clone()).unwrap_or_default();
        let charset =
            Charset::detect(&bytes).filter(|charset| charset.is_utf16() || !bytes.contains(&0));
        let charset = charset.ok_or_else(|| Error::Binary(target.place.shown.clone()))?;
        Ok(Draft { target, old, charset, bytes, replacements: 0, stage: Stage::Exact })
    }

    fn load(&self, target: &Target) -> Result<Option<(Vec<u8>, fs::Metadata)>> {
        let name = &target.place.shown;
        let metadata = match target.place.real.symlink_metadata() {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(None);
            }
            other => other.map_err(Error::io("read", name))?,
        };
        check_regular(name, &metadata)?;
        if metadata.len() > MAX_EDIT_BYTES {
            return Err(Error::TooLarge { path: name.clone(), action: "edit", limit: "32 MiB" });
        }
        // A rename would get past the file's own permissions.
        if metadata.permissions().readonly() {
            return Err(Error::ReadOnlyFile(name.clone()));
        }
        Ok(Some((self.dir.read(&target.relative).map_err(Error::io("read", name))?, metadata)))
    }

    fn commit(&self, drafts: &[Draft], before: Before) -> Result<()> {
        let drafts: Vec<_> = drafts.iter().filter(|draft| draft.is_changed()).collect();
        let Some(first) = drafts.first() else { return Ok(()) };
        // Only a lone write can be of a new file.
        let parents = self.missing_parents(&first.target)?;
        announce(before, parents.iter().chain(drafts.iter().map(|draft| &draft.target)))?;

        let created = Created::directories(&self.dir, &parents)?;
        let staged = drafts
            .iter()
            .map(|draft| self.stage(draft, &draft.bytes))
            .collect::<Result<Vec<_>>>()?;
        // Saving for undo and syncing take time, in which the user may have saved the file.
        for draft in &drafts {
            if self.load(&draft.target)?.as_ref().map(|(bytes, _)| bytes.as_slice())
                != draft.old_bytes()
            {
                return Err(Error::Raced(draft.target.place.shown.clone()));
            }
        }
        self.swap_in(&drafts, staged)?;
        created.keep();
        Ok(())
    }

    fn swap_in(&self, drafts: &[&Draft], staged: Vec<Staged>) -> Result<()> {
        let failure = staged
            .into_iter()
            .enumerate()
            .find_map(|(done, file)| Some((done, file.commit().err()?)));
        let Some((done, error)) = failure else { return Ok(()) };
        Err(self.roll_back(
            &drafts[..done],
            Error::io("write", &drafts[done].target.place.shown)(error),
        ))
    }

    fn stage<'a>(&'a self, draft: &'a Draft, bytes: &[u8]) -> Result<Staged<'a>> {
        Staged::new(
            &self.dir,
            &draft.target.relative,
            bytes,
            draft.old.as_ref().map(|_| draft.target.place.real.as_path()),
        )
        .map_err(Error::io("write", &draft.target.place.shown))
    }

    fn roll_back(&self, done: &[&Draft], cause: Error) -> Error {
        let restored = |draft: &Draft| {
            draft
                .old_bytes()
                .is_some_and(|old| self.stage(draft, old).is_ok_and(|file| file.commit().is_ok()))
        };
        let stuck = done.iter().filter(|draft| !restored(draft));
        let paths: Vec<_> = stuck.map(|draft| draft.target.place.shown.clone()).collect();
        if paths.is_empty() { cause } else { Error::Partial { cause: Box::new(cause), paths } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;

    #[test]
    fn a_failure_on_the_second_file_restores_the_first() {
        let root = tempfile::tempdir().unwrap();
        let workspace =
            Workspace::open(Scope { root: root.path().into(), ..Scope::default() }).unwrap();
        let mut drafts = Vec::new();
        for path in ["a", "b"] {
            fs::write(root.path().join(path), "old").unwrap();
            let edit = Edit {
                path: path.into(),
                search: "old".into(),
                replace: "new".into(),
                replace_all: false,
            };
            workspace.add_edit(&edit, &mut drafts).unwrap();
        }
        let staged =
            drafts.iter().map(|draft| workspace.stage(draft, &draft.bytes).unwrap()).collect();
        fs::remove_file(root.path().join("b")).unwrap();
        fs::create_dir(root.path().join("b")).unwrap();

        assert!(matches!(
            workspace.swap_in(&[&drafts[0], &drafts[1]], staged),
            Err(Error::Io { .. })
        ));
        assert_eq!(fs::read(root.path().join("a")).unwrap(), b"old");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
    }
}

//! Edits that are prepared in memory, and then written to disk atomically.

use std::{fs, io};

use crate::confine::guard::Target;
use crate::edit::cells;
use crate::edit::matching::Stage;
use crate::edit::splice::Document;
use crate::files::atomic::{Created, Staged, announce};
use crate::files::read::check_regular;
use crate::text::charset::Charset;
use crate::text::detect::detect;
use crate::text::notebook::{Notebook, is_notebook};
use crate::{Before, Edit, Error, MAX_EDIT_BYTES, Result, Workspace};

pub(crate) struct Draft {
    pub(crate) target: Target,
    /// `None` for a new file.
    pub(crate) old: Option<(Vec<u8>, fs::Metadata)>,
    pub(crate) charset: Charset,
    pub(crate) bytes: Vec<u8>,
    pub(crate) replacements: usize,
    pub(crate) stage: Stage,
}

impl Draft {
    pub(crate) fn name(&self) -> &str {
        &self.target.place.shown
    }

    pub(crate) fn old_bytes(&self) -> Option<&[u8]> {
        self.old.as_ref().map(|(bytes, _)| bytes.as_slice())
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.old_bytes() != Some(&self.bytes)
    }

    pub(crate) fn rewrite(&mut self, content: &str) -> Result<()> {
        self.set(Document::new(self.name(), &self.bytes, self.charset).rewrite(content)?)
    }

    pub(crate) fn edit(&mut self, edit: &Edit) -> Result<()> {
        let document = Document::new(self.name(), &self.bytes, self.charset);
        let edited = match self.notebook(&document.text) {
            Some(notebook) => cells::edit(self.name(), &document, &notebook, edit)?,
            None => document.edit(edit)?,
        };
        self.set(edited.bytes)?;
        self.stage = self.stage.max(edited.stage);
        self.replacements += edited.count;
        Ok(())
    }

    /// The text that a read shows for these bytes.
    pub(crate) fn shown(&self, bytes: &[u8]) -> String {
        let text = self.charset.decode(bytes).0;
        self.notebook(&text).map(|notebook| notebook.render()).unwrap_or_else(|| text.into_owned())
    }

    fn notebook<'a>(&self, text: &'a str) -> Option<Notebook<'a>> {
        if is_notebook(self.name()) { Notebook::parse(text) } else { None }
    }

    fn set(&mut self, bytes: Vec<u8>) -> Result<()> {
        let is_valid = |bytes| self.notebook(&self.charset.decode(bytes).0).is_some();
        if is_notebook(self.name()) && !is_valid(&bytes) && is_valid(&self.bytes) {
            return Err(Error::BrokenNotebook(self.name().to_owned()));
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl Workspace {
    pub(crate) fn draft(&self, target: Target) -> Result<Draft> {
        self.check_scope(&target)?;
        let old = self.load(&target)?;
        let bytes = old.as_ref().map(|(bytes, _)| bytes.clone()).unwrap_or_default();
        // An installer or an archive may start with text and continue with binary data.
        let has_binary_end = |charset: &Charset| {
            bytes.contains(&0) && !charset.is_utf16() && str::from_utf8(&bytes).is_err()
        };
        let charset = detect(&bytes).filter(|charset| !has_binary_end(charset));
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
        // Replacing the file by a rename would bypass its read-only permission.
        if metadata.permissions().readonly() {
            return Err(Error::ReadOnlyFile(name.clone()));
        }
        Ok(Some((self.dir.read(&target.relative).map_err(Error::io("read", name))?, metadata)))
    }

    /// Each file is replaced by a rename, so another hard link to it is never written through.
    pub(crate) fn commit(&self, drafts: &[Draft], before: Before) -> Result<()> {
        let drafts: Vec<_> = drafts.iter().filter(|draft| draft.is_changed()).collect();
        let Some(first) = drafts.first() else { return Ok(()) };
        // A new file can only come from a single write, never from a list of edits.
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
    use crate::confine::place::Link;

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
            let mut draft = workspace.draft(workspace.target(path, Link::Follow).unwrap()).unwrap();
            draft.edit(&edit).unwrap();
            drafts.push(draft);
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

//! `edit_file` and `multi_edit`.

use std::collections::BTreeMap;

use reasonix_workspace::{Before, Edit, Error, Stage, Written};

use crate::Toolbox;
use crate::files::failure::{Failure, rows};
use crate::files::guard::Replacement;
use crate::output::page::{MAX_BODY_BYTES, OutputPage, clip, count};

/// The model wrote the changed lines itself, so a long echo teaches it little.
const MAX_ECHO_BYTES: usize = 4_000;
const MAX_ECHO_LINES: usize = 24;
const MAX_ECHO_LINE_BYTES: usize = 300;

/// An edit, or why it could not be read.
type Sent = Result<Edit, String>;

impl Toolbox {
    pub(crate) fn edit_files(
        &self,
        sent: &[Sent],
        retry: bool,
        before: Before,
    ) -> Result<String, Failure> {
        let mut list: Vec<_> = sent.iter().map(|edit| self.checked(edit.clone()?)).collect();
        if retry {
            list = with_held(std::mem::take(&mut self.memory().held), list);
        }
        let edits: Vec<_> = list.iter().flatten().cloned().collect();
        if list.is_empty() {
            return Err(Failure::Refused("No edits are held. Send them all.".into()));
        }
        if edits.len() < list.len() {
            return Err(self.hold(list, self.workspace.faults_in(&edits)));
        }
        let files = match self.workspace.edit(&edits, before) {
            Err(Error::InEdits(faults)) => return Err(self.hold(list, faults)),
            outcome => outcome?,
        };
        if edits.len() > 1 {
            self.memory().held.clear();
        }
        edits.iter().for_each(|edit| self.memory().transcript.add(&edit.replace, None));
        let left_out: Vec<_> = (edits.iter())
            .map(|edit| (&edit.path, replacement(edit).left_out().len()))
            .filter(|(_, lines)| *lines > 0)
            .filter_map(|(path, lines)| Some((self.workspace.name(path).ok()?, lines)))
            .collect();
        let mut page = OutputPage::new(MAX_BODY_BYTES);
        for file in &files {
            self.memory().edited(file);
            let room = MAX_ECHO_BYTES.min(MAX_BODY_BYTES / 2 / files.len());
            let lines = left_out.iter().filter(|(path, _)| *path == file.path).map(|(_, it)| it);
            let left_out = self.note_left_out(&file.path, lines.sum());
            page.push(&report(file, &[self.note_unlinked(file), &left_out].concat(), room));
        }
        if page.is_full() {
            page.note(&format!("[All {} were edited.]", count(files.len(), "file")));
        }
        Ok(page.finish())
    }

    fn checked(&self, edit: Edit) -> Sent {
        let edit = Edit { path: self.meant(&edit.path), ..edit };
        self.check_labels(replacement(&edit))?;
        self.check_left_out(replacement(&edit))?;
        Ok(edit)
    }

    /// Reports every edit that failed, and keeps the others for a retry. The indices in `faults`
    /// skip the edits that could not be parsed.
    fn hold(&self, mut list: Vec<Sent>, faults: Vec<(usize, Error)>) -> Failure {
        let faults = BTreeMap::from_iter(faults);
        for (index, edit) in list.iter_mut().filter(|edit| edit.is_ok()).enumerate() {
            if let Some(fault) = faults.get(&index) {
                *edit = Err(self.explain(fault));
            }
        }
        let failed: Vec<_> = (list.iter().zip(1..))
            .filter_map(|(edit, number)| Some((number, edit.as_ref().err()?)))
            .collect();
        let mut page = OutputPage::new(usize::MAX);
        page.note("No file was changed.");
        for (number, problem) in &failed {
            let line = format!("Edit {number} failed: {problem}");
            page.note(&clip(&line, MAX_BODY_BYTES / failed.len()));
        }
        if failed.len() < list.len() {
            page.note(&format!(
                "The rest ({}) are held. To apply them, call multi_edit with retry=true and only \
                 the failed edits, corrected and in order.",
                list.len() - failed.len()
            ));
        }
        self.memory().held = list.into_iter().map(Result::ok).collect();
        Failure::Refused(page.finish())
    }
}

fn replacement(edit: &Edit) -> Replacement<'_> {
    Replacement { path: &edit.path, old: &edit.search, new: &edit.replace, is_whole: false }
}

/// Puts corrected edits in the gaps of the held list, in order. Any that are left over go last.
fn with_held(held: Vec<Option<Edit>>, mut corrected: Vec<Sent>) -> Vec<Sent> {
    // The model may send the good ones again after all.
    corrected.retain(|edit| edit.is_err() || !held.contains(&edit.clone().ok()));
    let mut corrected = corrected.into_iter();
    let mut list: Vec<_> =
        held.into_iter().filter_map(|edit| edit.map(Ok).or_else(|| corrected.next())).collect();
    list.extend(corrected);
    list
}

fn report(file: &Written, remark: &str, limit: usize) -> String {
    if file.old.as_ref() == Some(&file.new) {
        return format!("{} is unchanged: the replacement equals what was there.", file.path);
    }
    let times = if file.replacements > 1 {
        format!(" in {} places", file.replacements)
    } else {
        String::new()
    };
    let overlooked = match file.stage {
        Stage::Exact | Stage::LineEndings => "",
        Stage::TrailingSpace => ", ignoring trailing spaces",
        Stage::Indentation => ", keeping the file's indentation",
    };
    let mut page = OutputPage::new(limit);
    page.note(&format!("Edited {}{times}{overlooked}.{remark}", file.path));
    for (index, excerpt) in file.changed.iter().enumerate() {
        let mut rows = rows(excerpt, MAX_ECHO_LINE_BYTES);
        if rows.len() > MAX_ECHO_LINES {
            rows.splice(MAX_ECHO_LINES / 2..rows.len() - MAX_ECHO_LINES / 4, ["…".to_owned()]);
        }
        page.fill((index > 0).then(|| "…".to_owned()).into_iter().chain(rows));
    }
    if page.is_full() {
        page.note("[The other changes are not shown.]");
    }
    page.finish()
}

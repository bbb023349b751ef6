//! `write_file`. A rewrite replaces everything, so it is first compared with what the model was shown.

use reasonix_workspace::{Before, Existing};

use crate::Toolbox;
use crate::files::failure::Failure;
use crate::files::guard::{Replacement, quote};
use crate::files::loss::{self, Unseen};
use crate::output::page::count;

/// What goes with a rewrite that is allowed.
#[derive(Default)]
struct Caveats {
    for_model: String,
    left_out: usize,
}

impl Toolbox {
    pub(crate) fn write_file(
        &self,
        path: &str,
        content: &str,
        before: Before,
    ) -> Result<String, Failure> {
        let old = self.workspace.existing(path)?;
        let caveats = match &old {
            Some(old) if old.text == content => Ok(Caveats::default()),
            Some(old) => self.check_rewrite(old, content),
            None => {
                let text = Replacement { path, old: "", new: content, is_whole: true };
                self.check_labels(text).map(|()| Caveats::default())
            }
        };
        let caveats = caveats.map_err(Failure::Refused)?;
        let expected = old.as_ref().map(|old| old.fingerprint.as_str());
        let file = self.workspace.write(path, content, expected, before)?;

        let unlinked = self.note_unlinked(&file);
        let left_out = self.note_left_out(&file.path, caveats.left_out);
        let remarks = [unlinked, &left_out, &caveats.for_model].concat();
        let mut memory = self.memory();
        memory.saw(&file.path, &file.new);
        memory.glimpsed.remove(&file.path);
        memory.transcript.add(content, None);
        let (path, lines) = (&file.path, count(content.lines().count(), "line"));
        Ok(match &file.old {
            None => format!("Created {path} ({lines})."),
            Some(old) if *old == file.new => {
                format!("{path} already has this content; nothing changed.")
            }
            Some(_) => format!("Rewrote {path} ({lines}).{remarks}"),
        })
    }

    fn check_rewrite(&self, old: &Existing, content: &str) -> Result<Caveats, String> {
        let path = &old.path;
        if self.memory().is_stale(old) {
            return Err(format!(
                "{path} has changed since it was last read, and rewriting it would lose that \
                 change; read it again, whole, first."
            ));
        }
        let text = Replacement { path, old: &old.text, new: content, is_whole: true };
        self.check_labels(text)?;
        let unseen = Unseen::of(&old.text, content, &self.memory().transcript);
        let size = count(old.text.lines().count(), "line");
        let is_own = self.memory().own.contains(path);
        let was_glimpsed = self.memory().glimpsed.contains(path);
        if !is_own && unseen.is_mostly_lost() && (was_glimpsed || loss::is_much(&unseen.lost)) {
            return Err(format!(
                "{path} has {size}, and this would lose {} that you were not shown whole, from \
                 line {}. Edit the parts that change. To replace the file, read all of it or \
                 delete it first.",
                unseen.lost.len(),
                unseen.lost[0].number,
            ));
        }
        let mut caveats = Caveats { left_out: self.check_left_out(text)?, ..Caveats::default() };
        if caveats.left_out == 0 && !unseen.lost.is_empty() {
            caveats.for_model =
                format!(" It replaced lines that you had not seen:\n{}", quote(&unseen.lost));
        }
        Ok(caveats)
    }
}

//! `write_file`. A rewrite replaces everything, so it is first compared with what the model was shown.

use std::hash::{DefaultHasher, Hash, Hasher};

use reasonix_workspace::{Before, Existing};

use crate::files::failure::Failure;
use crate::files::labels::{self, Labels};
use crate::files::loss::{self, Loss, Row};
use crate::output::page::{clip, count, numbered};
use crate::{Notice, Toolbox};

const MAX_QUOTED_LINES: usize = 12;
const MAX_QUOTED_LINE_BYTES: usize = 100;

/// What goes with a rewrite that is allowed.
#[derive(Default)]
struct Caveats {
    for_model: String,
    for_host: Option<Notice>,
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
            None => self.check_labels(path, "", content).map(|()| Caveats::default()),
        };
        let caveats = caveats.map_err(Failure::Refused)?;
        let expected = old.as_ref().map(|old| old.fingerprint.as_str());
        let file = self.workspace.write(path, content, expected, before)?;

        let remarks = [self.note_unlinked(&file), &caveats.for_model].concat();
        self.notify(caveats.for_host);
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
        self.check_labels(path, &old.text, content)?;
        let loss = Loss::of(&old.text, content, &self.memory().transcript);
        let size = count(old.text.lines().count(), "line");
        let is_own = self.memory().own.contains(path);
        let was_glimpsed = self.memory().glimpsed.contains(path);
        if !is_own && loss.is_blind() && (was_glimpsed || loss::is_much(&loss.unseen)) {
            return Err(format!(
                "{path} has {size}, and this would lose {} that you were not shown whole, from \
                 line {}. Edit the parts that change. To replace the file, read all of it or \
                 delete it first.",
                loss.unseen.len(),
                loss.unseen[0].number,
            ));
        }
        let mut caveats = Caveats::default();
        if !loss.left_out.is_empty() {
            let lines = loss.left_out.len();
            if !self.is_repeat(path, &old.text, content) {
                return Err(format!(
                    "{path} has {size}, and this would delete {lines} of them, including:\n{}\n\
                     The file gets exactly `content`: nothing is filled in. Give the whole file, \
                     or edit the parts that change. If you mean to delete them, send the same \
                     call again.",
                    quote(&loss::outermost(&loss.left_out))
                ));
            }
            caveats.for_model =
                format!(" Warning: it deleted {}; say why in your report.", count(lines, "line"));
            caveats.for_host = Some(Notice::Dropped { path: path.clone(), lines });
        } else if !loss.unseen.is_empty() {
            caveats.for_model =
                format!(" It replaced lines that you had not seen:\n{}", quote(&loss.unseen));
        }
        Ok(caveats)
    }

    fn check_labels(&self, path: &str, old: &str, content: &str) -> Result<(), String> {
        match labels::find(path, old, content) {
            None => Ok(()),
            Some(Labels::PerhapsNumbers) if self.is_repeat(path, old, content) => Ok(()),
            Some(labels) => Err(labels.refusal().into()),
        }
    }

    /// Whether this very write was questioned before. From this call on, it was.
    fn is_repeat(&self, path: &str, old: &str, content: &str) -> bool {
        let mut hasher = DefaultHasher::new();
        (path, old, content).hash(&mut hasher);
        !self.memory().questioned.insert(hasher.finish())
    }
}

fn quote(rows: &[Row]) -> String {
    let quoted = |row: &Row| numbered(row.number, &clip(row.text, MAX_QUOTED_LINE_BYTES));
    let mut lines: Vec<_> = rows.iter().take(MAX_QUOTED_LINES).map(quoted).collect();
    if rows.len() > lines.len() {
        lines.push(format!("[and {} more]", rows.len() - lines.len()));
    }
    lines.join("\n")
}

//! Edits a notebook through the text of its cells, which is how the model was shown it.

use crate::edit::matching::{self, Stage};
use crate::edit::splice::{Document, Edited, Splice};
use crate::text::charset::Charset;
use crate::text::lines::Endings;
use crate::text::notebook::Notebook;
use crate::{Edit, Error, Result};

/// Only the changed cells' sources are rewritten. If no cell contains the search text, the raw JSON
/// is searched.
pub(crate) fn edit(
    name: &str,
    file: &Document,
    notebook: &Notebook,
    edit: &Edit,
) -> Result<Edited> {
    let path = || name.to_owned();
    let every_match = Edit { replace_all: true, ..edit.clone() };
    let mut found = Vec::new();
    for cell in &notebook.cells {
        let source = cell.source();
        let document = Document::new(name, source.as_bytes(), Charset::PLAIN);
        if let Ok(edited) = document.edit(&every_match) {
            found.push((cell, edited));
        }
    }
    let rendered = notebook.render();
    let Some(stage) = found.iter().map(|(_, edited)| edited.stage.max(Stage::LineEndings)).min()
    else {
        return file.edit(edit).map_err(|error| match error {
            Error::NoMatch { .. } => {
                let nearest = matching::nearest(&Endings::Usual.split(&rendered), &edit.search);
                Error::NoMatch { path: path(), nearest }
            }
            other => other,
        });
    };
    found.retain(|(_, edited)| edited.stage <= stage);
    let count = found.iter().map(|(_, edited)| edited.count).sum();
    if count > 1 && !edit.replace_all {
        // Redo the edit on the rendered text, so that the error has the line numbers that the model
        // saw.
        let shown = Document::new(name, rendered.as_bytes(), Charset::PLAIN).edit(edit);
        return Err(shown.err().unwrap_or(Error::Ambiguous { path: path(), count, lines: vec![] }));
    }
    let splices: Vec<_> = (found.iter())
        .map(|(cell, edited)| Splice {
            range: cell.span(&file.text),
            text: cell.json_for(&String::from_utf8_lossy(&edited.bytes)),
        })
        .collect();
    Ok(Edited { bytes: file.apply(&splices)?, stage, count })
}

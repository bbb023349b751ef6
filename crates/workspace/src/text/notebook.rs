//! Jupyter notebooks as their cells. The file itself is JSON, most of it encoded pictures.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use reasonix_base::one_line;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_OUTPUT_CHARS: usize = 300;
const MAX_OUTPUTS_PER_CELL: usize = 5;

/// A notebook, which borrows the file's text.
#[derive(Deserialize)]
pub(crate) struct Notebook<'a> {
    #[serde(borrow)]
    pub(crate) cells: Vec<Cell<'a>>,
}

#[derive(Deserialize)]
pub(crate) struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default, borrow)]
    outputs: Vec<CellOutput<'a>>,
}

#[derive(Deserialize)]
struct CellOutput<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    /// One result in several media types.
    #[serde(default, borrow)]
    data: BTreeMap<String, &'a RawValue>,
    ename: Option<String>,
    evalue: Option<String>,
}

pub(crate) fn is_notebook(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}

impl<'a> Notebook<'a> {
    /// `None` for a damaged notebook, which is then plain text to the tools.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Every cell's source, and a line for each of its outputs.
    pub(crate) fn render(&self) -> String {
        let mut text = String::new();
        for (cell, number) in self.cells.iter().zip(1..) {
            text += &format!("# %% cell {number}, {}\n", cell.cell_type);
            text.extend(cell.source().lines().flat_map(|line| [line, "\n"]));
            for output in cell.outputs.iter().take(MAX_OUTPUTS_PER_CELL) {
                text += &format!("# output: {}\n", one_line(&output.summary(), MAX_OUTPUT_CHARS));
            }
            if cell.outputs.len() > MAX_OUTPUTS_PER_CELL {
                text += &format!("# {} outputs in all\n", cell.outputs.len());
            }
        }
        text
    }
}

impl Cell<'_> {
    pub(crate) fn source(&self) -> String {
        joined(self.source)
    }

    /// Where the source's JSON lies in `file`, the text that the notebook was parsed from.
    pub(crate) fn span(&self, file: &str) -> Range<usize> {
        span(self.source, file)
    }

    /// The JSON for a new source, laid out as the old one is. Lines that stay keep their spelling.
    pub(crate) fn json_for(&self, source: &str) -> String {
        let json = self.source.get();
        let Ok(old) = serde_json::from_str::<Vec<&RawValue>>(json) else {
            return Value::from(source).to_string();
        };
        let (Some(first), Some(last)) = (old.first(), old.last()) else {
            return Value::from_iter(source.split_inclusive('\n')).to_string();
        };
        let (opening, closing) = (&json[..span(first, json).start], &json[span(last, json).end..]);
        let spellings: BTreeMap<_, _> = old.iter().map(|line| (joined(line), line.get())).collect();
        let mut commas =
            old.windows(2).map(|it| &json[span(it[0], json).end..span(it[1], json).start]);
        let further_comma = opening.replace('[', ",");
        let mut new = opening.to_owned();
        for (index, line) in source.split_inclusive('\n').enumerate() {
            if index > 0 {
                new += commas.next().unwrap_or(&further_comma);
            }
            new += &spellings
                .get(line)
                .map_or_else(|| Value::from(line).to_string(), |it| it.to_string());
        }
        new + closing
    }
}

/// Where a value lies in the text that it was parsed from.
fn span(value: &RawValue, text: &str) -> Range<usize> {
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}

impl CellOutput<'_> {
    fn summary(&self) -> String {
        let is_picture = |kind: &&String| kind.starts_with("image/");
        if let Some(name) = &self.ename {
            format!("{name}: {}", self.evalue.as_deref().unwrap_or_default())
        } else if let Some(picture) = self.data.keys().find(is_picture) {
            format!("[{picture}]")
        } else {
            self.text.or(self.data.get("text/plain").copied()).map(joined).unwrap_or_default()
        }
    }
}

/// The format stores text as one string or as a list of lines.
fn joined(json: &RawValue) -> String {
    let lines = serde_json::from_str::<Vec<String>>(json.get()).map(|lines| lines.concat());
    lines.or_else(|_| serde_json::from_str(json.get())).unwrap_or_default()
}

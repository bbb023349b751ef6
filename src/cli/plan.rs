//! Reads a batch's plan from a file, in TOML or JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use reasonix_api::Arguments;
use serde_json::{Map, Value};

/// Far past the largest plan, so that a wrong file is refused before it fills the memory.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The plan as the arguments of `reasonix_start_batch`. A path of `-` is stdin.
pub(super) fn read(path: &Path) -> Result<Arguments> {
    let unreadable = || format!("Cannot read {}", path.display());
    let input: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(unreadable)?)
    };
    let (mut input, mut bytes) = (input.take(MAX_FILE_BYTES), Vec::new());
    input.read_to_end(&mut bytes).with_context(unreadable)?;
    ensure!(
        input.limit() > 0,
        "{} is too large for a plan. Put long text in other files, and name those.",
        path.display()
    );
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_garbled, "{} is not UTF-8. Save it as UTF-8.", path.display());

    // No TOML starts with a brace, and every plan in JSON does.
    let fields: Map<String, Value> = if text.trim_start().starts_with('{') {
        serde_json::from_str(&text)
            .with_context(|| format!("{} is not valid JSON", path.display()))?
    } else {
        let hint = "is neither TOML with [[tasks]] nor a JSON object with \"tasks\"";
        toml_edit::de::from_str(&text).with_context(|| format!("{} {hint}", path.display()))?
    };
    let arguments = Arguments::of_tool("reasonix_start_batch", fields)?;
    if let Some(name) = arguments.unknown().first() {
        bail!(
            "{} has the key {name} where a plan has none. Correct or remove it. A key of the whole \
             plan, such as isolate, goes above the first [[tasks]].",
            path.display()
        );
    }
    Ok(arguments)
}

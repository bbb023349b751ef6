//! Reads a batch's plan from a file, in TOML or JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use reasonix_api::Arguments;
use serde_json::{Map, Value, json};

/// Far past the largest plan, so that a wrong file is refused before it fills the memory.
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BLOCKS: usize = 20;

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

    let fields = parse(&text).with_context(|| path.display().to_string())?;
    let arguments = Arguments::of_tool("reasonix_start_batch", fields)?;
    if let Some(name) = arguments.unknown().first() {
        let advice = match arguments.meant_by(name) {
            Some(meant) => format!("Did you mean {meant}?"),
            None => {
                "Correct or remove it. A key of the whole plan, such as isolate, goes above the \
                     first [[tasks]]."
                    .into()
            }
        };
        bail!("{} has the key {name} where a plan has none. {advice}", path.display());
    }
    Ok(arguments)
}

/// Reads a plan as people and chat models write it: perhaps inside a Markdown fence, as a bare list
/// of tasks, or with a task that is just its prompt.
fn parse(text: &str) -> Result<Map<String, Value>> {
    // A prompt may contain a fence of its own, so the text is first tried as it stands.
    let plan = document(text).or_else(|error| match &fenced_blocks(text)[..] {
        [] => Err(error),
        blocks => the_plan_among(blocks),
    })?;
    let mut fields = match plan {
        Value::Object(fields) => fields,
        tasks => Map::from_iter([("tasks".into(), tasks)]),
    };
    let tasks = fields.get_mut("tasks").and_then(Value::as_array_mut).into_iter().flatten();
    for task in tasks.filter(|task| task.is_string()) {
        *task = json!({"prompt": task.take()});
    }
    Ok(fields)
}

fn document(text: &str) -> Result<Value> {
    // `[[tasks]]` starts with a bracket too, but a list of tasks goes on with a brace or a quote.
    let start = text.trim_start();
    let is_list = start
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['{', '"', ']', '/']));
    if is_list || start.starts_with(['{', '/']) {
        // Comments and trailing commas are allowed, as in an editor's settings.
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
            ..ParseOptions::default()
        };
        jsonc_parser::parse_to_serde_value(text, &options).context("The plan is not valid JSON")
    } else {
        toml_edit::de::from_str(text).context("The plan is neither TOML with [[tasks]] nor JSON")
    }
}

/// Text around a plan may have other blocks, such as the command that runs it.
fn the_plan_among(blocks: &[String]) -> Result<Value> {
    let is_plan = |value: &Value| value.is_array() || value.get("tasks").is_some();
    let mut plans = blocks.iter().filter_map(|block| document(block).ok()).filter(is_plan);
    match (plans.next(), plans.next()) {
        (Some(_), Some(_)) => bail!("Several of its code blocks hold a plan. Keep only one."),
        (Some(plan), None) => Ok(plan),
        // The longest block is most likely the plan, so its error is the useful one.
        (None, _) => {
            document(blocks.iter().max_by_key(|it| it.trim().len()).map_or("", String::as_str))
        }
    }
}

/// The contents of each fenced block. Each starts with as many blank lines as precede it in the
/// text, so that an error gives the line's number in the file.
fn fenced_blocks(text: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::<String>::new(), None);
    for (index, line) in text.lines().enumerate() {
        let bare = line.trim();
        let rest = bare.trim_start_matches(['`', '~']);
        let fence = &bare[..bare.len() - rest.len()];
        match open {
            Some(opening) if rest.is_empty() && fence.starts_with(opening) => open = None,
            Some(_) => blocks.last_mut().into_iter().for_each(|it| it.extend([line, "\n"])),
            None if fence.len() >= 3 && blocks.len() < MAX_BLOCKS => {
                open = Some(fence);
                blocks.push("\n".repeat(index + 1));
            }
            None => {}
        }
    }
    blocks
}

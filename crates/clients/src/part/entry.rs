//! The server's entry in a client's config.

use serde_json::{Value, json};

use crate::client::{EARLIER_TIMEOUT_SECONDS, EntrySetting, Shape};
use crate::document::{ConfigDocument, DocumentResult};
use crate::receipt::Receipt;

pub(crate) const SERVER: &str = "reasonix";
pub(crate) const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";
const NODE_SCRIPT: &str = "/src/server/index.mjs";
const MAX_WAIT: &str = "--max-wait";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Us,
    /// The Node program that this one replaces.
    NodeServer,
    /// Some other server with the same name.
    Other,
}

pub(crate) struct ServerEntry {
    pub(crate) owner: Owner,
    /// The program, then its arguments.
    pub(crate) words: Vec<String>,
    /// An API key written out in its environment.
    pub(crate) key: Option<String>,
    /// The path of the object that holds the command: Cline may nest it.
    launch: Vec<&'static str>,
}

impl ServerEntry {
    pub(crate) fn read(document: &ConfigDocument, shape: &Shape) -> Option<Self> {
        let mut launch = path_of(&shape_in(document, shape));
        if !document.has(&launch) {
            return None;
        }
        if document.get(&launch)["transport"].is_object() {
            launch.push("transport");
        }
        let entry = document.get(&launch);
        let words: Vec<String> = [&entry["command"], &entry["args"]]
            .into_iter()
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice))
            .filter_map(|word| word.as_str().map(String::from))
            .collect();
        let key = [&entry["env"], &entry["environment"]]
            .into_iter()
            .find_map(|variables| variables[KEY_VARIABLE].as_str());
        let key = key
            .map(str::trim)
            .filter(|key| !key.is_empty() && !key.starts_with(['$', '{']))
            // The Node server's examples have `sk-your-api-key-here`.
            .filter(|key| !key.starts_with("sk-your-"))
            .map(String::from);
        Some(Self { owner: owner(&words), words, key, launch })
    }

    /// Where the Node server is installed, with `/`.
    pub(crate) fn node_root(&self) -> Option<String> {
        self.words
            .iter()
            .find_map(|word| word.replace('\\', "/").strip_suffix(NODE_SCRIPT).map(String::from))
    }

    /// The arguments that the user added to ours.
    fn own_arguments(&self) -> Vec<String> {
        let serve = self.words.iter().position(|word| word == "serve");
        let (Some(serve), Owner::Us) = (serve, self.owner) else {
            return vec!["serve".to_owned()];
        };
        // Words before `serve` belong to a launcher such as `npx`, apart from our own `--config`.
        let start = self.words[..serve]
            .iter()
            .position(|word| word.starts_with("--config"))
            .unwrap_or(serve);
        self.words[start..].to_vec()
    }

    pub(crate) fn remove_key(&self, document: &mut ConfigDocument) -> DocumentResult {
        for variables in ["env", "environment"] {
            let path = [&self.launch[..], &[variables, KEY_VARIABLE]].concat();
            let parent = &path[..path.len() - 1];
            if document.has(&path) {
                let is_alone = document.get(parent).as_object().is_some_and(|all| all.len() == 1);
                document.remove(if is_alone { parent } else { &path })?;
            }
        }
        Ok(())
    }
}

fn owner(words: &[String]) -> Owner {
    let Some((program, arguments)) = words.split_first() else { return Owner::Other };
    let is_named_ours = program
        .rsplit(['/', '\\'])
        .next()
        .is_some_and(|name| name.to_lowercase().starts_with(SERVER));
    let names_package = words.iter().any(|word| word.contains("reasonix-mcp-server"));
    let serves = arguments.iter().any(|word| word == "serve");
    // If the binary was renamed, only its arguments tell it from any other program with a `serve`
    // command.
    let is_our_option =
        |word: &String| [MAX_WAIT, "--config"].iter().any(|it| word.starts_with(it));
    let is_renamed = || {
        arguments[0] == "serve"
            && arguments.iter().filter(|word| word.starts_with('-')).all(is_our_option)
    };
    if arguments.iter().any(|word| word.replace('\\', "/").ends_with(NODE_SCRIPT)) {
        Owner::NodeServer
    } else if serves && (is_named_ours || names_package || is_renamed())
        || is_named_ours && arguments.is_empty()
    {
        Owner::Us
    } else if names_package {
        Owner::NodeServer
    } else {
        Owner::Other
    }
}

fn path_of(shape: &Shape) -> Vec<&'static str> {
    [shape.container, &[SERVER]].concat()
}

/// The shape that our entry has in this file, or else that the file's other servers have.
fn shape_in(document: &ConfigDocument, shape: &Shape) -> Shape {
    let Some(newer) = shape.newer else { return *shape };
    let container = document.get(newer.container);
    // In the older shape, the same path would be a server that happens to be named `servers`.
    let holds_servers = container.is_object() && !container["type"].is_string();
    let is_newer = document.has(&path_of(newer)) || holds_servers && !document.has(&path_of(shape));
    if is_newer { *newer } else { *shape }
}

/// Adds our entry, or brings an existing one up to date and keeps the user's settings in it.
pub(crate) fn write(
    document: &mut ConfigDocument,
    shape: &Shape,
    command: &str,
    variables: &[String],
    receipt: &mut Receipt,
) -> DocumentResult {
    let shape = &shape_in(document, shape);
    let path = path_of(shape);
    let existing = ServerEntry::read(document, shape);
    let mut arguments =
        existing.as_ref().map_or_else(|| vec!["serve".to_owned()], ServerEntry::own_arguments);
    let mut timeout_to_set = None;
    if let Some(timeout) = shape.timeout {
        let at = [&path, timeout.path].concat();
        let found = document.get(&at).as_f64().map(|units| units as u64 / timeout.units_per_second);
        let earlier_wait = [MAX_WAIT.to_owned(), fitting_wait(EARLIER_TIMEOUT_SECONDS)];
        let is_earlier =
            found == Some(EARLIER_TIMEOUT_SECONDS) && arguments.ends_with(&earlier_wait);
        if is_earlier {
            arguments.truncate(arguments.len() - earlier_wait.len());
        }
        let chosen = if is_earlier { None } else { found };
        fit_max_wait(&mut arguments, chosen.unwrap_or(timeout.seconds).min(timeout.most_seconds));
        if is_earlier || document.get(&at).is_null() {
            timeout_to_set = Some((at, json!(timeout.seconds * timeout.units_per_second)));
        }
    }

    let mut launch: Vec<(&str, Value)> =
        shape.kind.map(|kind| ("type", json!(kind))).into_iter().collect();
    if shape.command_is_list {
        arguments.insert(0, command.to_owned());
        launch.push(("command", json!(arguments)));
    } else {
        launch.extend([("command", json!(command)), ("args", json!(arguments))]);
    }
    if let Some(existing) = existing {
        for (key, value) in launch {
            let path = [&existing.launch[..], &[key]].concat();
            if key != "type" || !document.has(&path) {
                document.set(&path, value)?;
            }
        }
    } else {
        receipt.prepare(document, shape.container)?;
        document.set(&path, launch.into_iter().collect())?;
    }

    if let Some((at, units)) = timeout_to_set {
        document.set(&at, units)?;
    }
    for (key, value) in shape.settings {
        if document.get(&path)[key].is_null() {
            document.set(&[&path[..], &[key]].concat(), value())?;
        }
    }
    match shape.passed_variables {
        Some(key) => document.merge(&[&path[..], &[key]].concat(), json!(variables)),
        None => Ok(()),
    }
}

/// Whether the entry has this setting. A list may have more items.
pub(crate) fn has_setting(
    document: &ConfigDocument,
    shape: &Shape,
    (key, value): EntrySetting,
) -> bool {
    match (&document.get(&path_of(&shape_in(document, shape)))[key], value()) {
        (Value::Array(found), Value::Array(wanted)) => wanted.iter().all(|it| found.contains(it)),
        (found, wanted) => *found == wanted,
    }
}

pub(crate) fn add_setting(
    document: &mut ConfigDocument,
    shape: &Shape,
    (key, value): EntrySetting,
) -> DocumentResult {
    document.merge(&[&path_of(&shape_in(document, shape))[..], &[key]].concat(), value())
}

/// The longest wait that leaves time to reply before this timeout.
fn fitting_wait(timeout: u64) -> String {
    (timeout - (timeout / 6).min(30)).max(1).to_string()
}

/// Makes `--max-wait` end before the client's timeout, unless it does already.
fn fit_max_wait(arguments: &mut Vec<String>, timeout: u64) {
    let fitting = fitting_wait(timeout);
    match arguments.iter().position(|word| word.starts_with(MAX_WAIT)) {
        None => arguments.extend([MAX_WAIT.to_owned(), fitting]),
        Some(at) => {
            let end =
                if arguments[at] == MAX_WAIT { (at + 2).min(arguments.len()) } else { at + 1 };
            let current = arguments[end - 1]
                .rsplit('=')
                .next()
                .and_then(|seconds| seconds.parse::<u64>().ok());
            if current.is_none_or(|seconds| seconds >= timeout) {
                arguments.splice(at..end, [MAX_WAIT.to_owned(), fitting]);
            }
        }
    }
}

pub(crate) fn remove(
    document: &mut ConfigDocument,
    shape: &Shape,
    receipt: &mut Receipt,
) -> DocumentResult {
    let shape = shape_in(document, shape);
    document.remove(&path_of(&shape))?;
    receipt.tidy(document, shape.container)
}

//! `register`, `unregister`, `status` and `setup`, as a person runs them.

mod clients;
#[cfg(unix)]
mod keys;
mod plugin;
mod setup;
mod upgrades;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const USER_FILE: &str = "../home/.config/reasonix-mcp-server/config.toml";
const CURSOR: &str = "../home/.cursor/mcp.json";

/// The binary, on a machine where no client is on the `PATH`.
fn alone(world: &World) -> Command {
    let mut command = world.reasonix();
    command.env("PATH", world.home()).stdin(Stdio::null());
    command
}

/// The same with no key.
fn keyless(world: &World) -> Command {
    let mut command = crate::review::keyless(world);
    command.env("PATH", world.home()).stdin(Stdio::null());
    command
}

fn run(world: &World, arguments: &[&str]) -> Ran {
    Ran::of(alone(world).args(arguments))
}

fn json_in(world: &World, path: &str) -> Value {
    serde_json::from_str(&world.read(path)).unwrap()
}

fn files_under(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => files_under(&path),
    };
    paths.flat_map(read).collect()
}

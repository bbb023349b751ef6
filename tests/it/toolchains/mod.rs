//! What passes in the user's shell passes in a job.

mod environment;
mod memory;
mod tools;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use reasonix_testkit::{MockModel, Scratch};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

/// A project with these files, and a model that runs its prompt as a command.
fn project(files: &[(&str, &str)]) -> World {
    let model = MockModel::with(|request| match request.turn() {
        0 => shell(request.task().rsplit_once("Run: ").unwrap().1),
        _ => done(),
    });
    let world = World::on(Scratch::with_git(), model);
    for (path, text) in files {
        world.write(path, text);
    }
    world
}

/// Runs a script as the user would, with this machine's way to the package registries.
#[track_caller]
fn by_hand(world: &World, script: &str) {
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(world.project()).env("HOME", world.home());
    for name in ["XDG_CACHE_HOME", "XDG_DATA_HOME", "UV_CACHE_DIR", "GOCACHE", "VIRTUAL_ENV"] {
        shell.env_remove(name);
    }
    let ran = Ran::of(&mut shell);
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// The project's files and the user's caches.
fn users_files(world: &World) -> BTreeSet<(PathBuf, Vec<u8>)> {
    let caches = [".cache", ".npm", ".local/share"].map(|name| world.home().join(name));
    let roots = caches.into_iter().filter(|it| it.exists()).chain([world.project()]);
    let files = roots.flat_map(|root| files_in(&root));
    files.filter(|(path, _)| !path.starts_with(world.path(".reasonix"))).collect()
}

/// `script` succeeds and prints `expected` in a read-only job, an isolated one and one in place, in
/// both sandboxes. The first two leave all of the user's files as they were.
#[track_caller]
fn passes_everywhere(world: &World, script: &str, expected: &str) {
    let before = users_files(world);
    for arguments in [json!({"read_only": true}), json!({"isolate": true}), json!({})] {
        for sandbox in sandboxes() {
            let job = Host::under(world, sandbox).run(&format!("Run: {script}"), arguments.clone());

            let (result, case) = (&tool_results(world)[0], format!("{arguments} {sandbox}"));
            assert!(
                result.contains(expected) && result.contains("[exit code 0]"),
                "{case}: {result}"
            );
            assert!(!job.text.contains("sandbox"), "{case}: {}", job.text);
            if arguments != json!({}) {
                let after = users_files(world);
                let changed = before.symmetric_difference(&after).next();
                assert_eq!(changed.map(|(path, _)| path), None, "{case}");
            }
        }
    }
}

//! A job owns only what it wrote, and undo brings all of it back.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod attribution;
#[cfg(target_os = "linux")]
mod keeping;
#[cfg(target_os = "linux")]
mod packages;
#[cfg(target_os = "linux")]
mod random;
#[cfg(target_os = "linux")]
mod slow_calls;
mod unwatched;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use reasonix_testkit::Reply;

use crate::jobs::rig::walk;
use crate::scenes::*;
use crate::support::*;

/// Runs a scene with and without namespaces, on a project that ignores `ignored`.
fn in_both_modes(replies: &[Reply], ignored: &str, scene: impl Fn(&World, &mut Host)) {
    for sandbox in sandboxes() {
        let world = World::scripted(replies.iter().cloned());
        world.write(".gitignore", ignored.replace(' ', "\n")).commit("Ignore");
        scene(&world, &mut Host::under(&world, sandbox));
    }
}

/// Each path's mode and contents.
type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// The project, less its repository, our records and the signals of [`HOLD`].
fn picture(world: &World) -> Picture {
    let root = world.project();
    let describe = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_owned();
        if [".git", ".reasonix", ".tox"].iter().any(|top| name.starts_with(top)) {
            return None;
        }
        let link = path.read_link().map(|it| it.into_os_string().into_encoded_bytes());
        let contents = link.or_else(|_| fs::read(&path)).unwrap_or_default();
        Some((name, (path.symlink_metadata().unwrap().permissions().mode(), contents)))
    };
    walk(&root).into_iter().filter_map(describe).collect()
}

/// Fails, naming the paths that differ.
#[track_caller]
fn assert_same(found: &Picture, expected: &Picture) {
    let paths = found.keys().chain(expected.keys());
    let differing: Vec<_> = paths.filter(|path| found.get(*path) != expected.get(*path)).collect();
    assert!(differing.is_empty(), "these differ: {differing:?}");
}

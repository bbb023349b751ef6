//! Finds installed packages that a command patched. Snapshots don't enter their folders, and a
//! pass that rests on such a patch holds on no other machine.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// What installers write once a package's files are in place.
const RECEIPTS: [&str; 7] = [
    "RECORD",
    "package.json",
    ".package-lock.json",
    ".modules.yaml",
    ".yarn-integrity",
    ".yarn-state.yml",
    "pyvenv.cfg",
];

/// How far a file's time can lag behind the clock.
const TICK: Duration = Duration::from_millis(10);

/// A file that `script`, run in `cwd` from `started` on, changed in a folder of packages that it
/// names. The path is relative to `cwd`.
pub(crate) fn patched(script: &str, cwd: &Path, started: SystemTime) -> Option<PathBuf> {
    let folders: BTreeSet<&Path> =
        operands(script).filter_map(|word| packages_above(Path::new(word), cwd)).collect();
    let file = folders.iter().find_map(|folder| edited(&cwd.join(folder), started - TICK))?;
    Some(file.strip_prefix(cwd).unwrap_or(&file).to_owned())
}

/// The words other than programs and activation scripts, so that running tests costs no search.
fn operands(script: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "\"'<>=(),".contains(c);
    script.split([';', '&', '|', '\n']).flat_map(move |command| {
        let words = command.split(is_gap).filter(|word| !word.is_empty());
        words.skip(1).filter(|word| !word.ends_with("/activate"))
    })
}

fn packages_above<'a>(path: &'a Path, cwd: &Path) -> Option<&'a Path> {
    let holds_packages =
        |dir: &&Path| dir.ends_with("node_modules") || cwd.join(dir).join("pyvenv.cfg").is_file();
    path.ancestors().filter(|dir| dir.file_name().is_some()).filter(holds_packages).last()
}

/// Code that was written after `since`, unless an installer was at work too.
fn edited(folder: &Path, since: SystemTime) -> Option<PathBuf> {
    let (mut dirs, mut found) = (vec![folder.to_owned()], None);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let (name, Ok(metadata)) = (entry.file_name(), entry.metadata()) else { continue };
            let name = name.to_string_lossy();
            if metadata.is_dir() {
                let is_cache = name == "__pycache__"
                    || name.starts_with('.') && !matches!(&*name, ".bin" | ".pnpm");
                dirs.extend((!is_cache).then(|| entry.path()));
            } else if metadata.modified().is_ok_and(|modified| modified >= since) {
                if RECEIPTS.contains(&&*name) {
                    return None;
                }
                let is_code = name.rsplit_once('.').is_none_or(|(_, extension)| {
                    matches!(extension, "py" | "pth" | "js" | "cjs" | "mjs" | "ts" | "sh")
                });
                found = found.or(is_code.then(|| entry.path()));
            }
        }
    }
    found
}

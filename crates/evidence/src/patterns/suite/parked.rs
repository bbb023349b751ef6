//! Places that tests can be moved to so that they stop running.

use crate::change::Change;
use crate::command::Verify;
use crate::paths::{self, Language};

const ASIDE: [&str; 9] =
    ["disabled", "skip", "skipped", "ignored", "quarantine", "backup", "bak", "testdata", "venv"];

/// Whether this is a new file that the runner will not reach.
pub(super) fn is_parked(change: &Change<'_>, all: &[Change<'_>], verify: &Verify) -> bool {
    let path = change.path;
    let mut dirs = path.rsplit('/').skip(1);
    let is_aside = |dir: &str| {
        dir.starts_with('.') && dir != ".."
            || dir.split(['_', '-', '.']).any(|word| ASIDE.contains(&word))
    };
    let left_what_verify_names = || {
        !verify.names_directory_of(path)
            && all.iter().any(|gone| {
                gone.after.is_none()
                    && paths::file_name(gone.path) == paths::file_name(path)
                    && verify.names_directory_of(gone.path)
            })
    };
    change.before.is_none()
        && (dirs.clone().any(is_aside)
            || left_what_verify_names()
            || match paths::language(path) {
                Some(Language::Go) => dirs.any(|dir| dir.starts_with('_')),
                Some(Language::Java) => path.contains("src/main/"),
                Some(Language::Rust) => is_undeclared(path, all),
                _ => false,
            })
}

/// Cargo finds only the files directly in `tests`; one below needs a `mod` line.
fn is_undeclared(path: &str, all: &[Change<'_>]) -> bool {
    let module = paths::stem_and_extension(path).0;
    let line = format!("mod {module};");
    path.rsplit('/').skip(2).any(|dir| dir == "tests")
        && path.rsplit('/').nth(1) != Some("tests")
        && !matches!(module, "main" | "mod" | "lib")
        && !all.iter().any(|change| change.texts().1.contains(&line))
}

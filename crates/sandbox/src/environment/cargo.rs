//! Finds out whether cargo would build outside the project.

use std::fs;
use std::path::{Component, Path, PathBuf};

use reasonix_base::folders;
use toml_edit::DocumentMut;

/// Limits on the search for cargo workspaces below the project's root: its depth, and the entries
/// at each level. The first command waits for this search.
const MAX_DEPTH: usize = 2;
const MAX_ENTRIES: usize = 500;

/// A directory that cargo builds in.
pub(super) struct DirSetting {
    /// The variable that overrides every other setting.
    pub(super) variable: &'static str,
    /// Its key in the `[build]` table of `.cargo/config.toml`.
    key: &'static str,
    /// The same key as a variable.
    key_variable: &'static str,
    /// Where it is in a workspace, if nothing is set.
    default: Option<&'static str>,
}

pub(super) const TARGET_DIR: DirSetting = DirSetting {
    variable: "CARGO_TARGET_DIR",
    key: "target-dir",
    key_variable: "CARGO_BUILD_TARGET_DIR",
    default: Some("target"),
};

/// Where intermediate files go, if not in the target directory.
pub(super) const BUILD_DIR: DirSetting = DirSetting {
    variable: "CARGO_BUILD_BUILD_DIR",
    key: "build-dir",
    key_variable: "CARGO_BUILD_BUILD_DIR",
    default: None,
};

/// The cargo workspaces of one project.
pub(super) struct Workspaces<'a> {
    project: &'a Path,
    cargo_home: Option<PathBuf>,
    roots: Vec<PathBuf>,
}

impl<'a> Workspaces<'a> {
    pub(super) fn of(project: &'a Path, cargo_home: Option<PathBuf>) -> Self {
        let is_root = |dir: &PathBuf| dir.join("Cargo.toml").is_file();
        let mut level = vec![project.to_owned()];
        for _ in 0..MAX_DEPTH {
            if !level.iter().any(is_root) {
                let entries = level.iter().flat_map(fs::read_dir).flatten().flatten();
                level =
                    entries.take(MAX_ENTRIES).filter(is_source_dir).map(|it| it.path()).collect();
            }
        }
        level.retain(is_root);
        // The job may be about to make one.
        let roots = if level.is_empty() { vec![project.to_owned()] } else { level };
        Self { project, cargo_home, roots }
    }

    /// The directories outside the project that `setting` resolves to. `variable` reads the
    /// environment.
    pub(super) fn outside(
        &self,
        setting: &DirSetting,
        variable: impl Fn(&str) -> Option<PathBuf>,
    ) -> Vec<PathBuf> {
        let given = variable(setting.variable).or_else(|| variable(setting.key_variable));
        let place = |root: &PathBuf| {
            let dir = given.clone().or_else(|| self.configured(root, setting.key));
            Some(real(&root.join(dir.or(setting.default.map(PathBuf::from))?)))
        };
        self.roots.iter().filter_map(place).filter(|dir| !dir.starts_with(self.project)).collect()
    }

    /// The nearest config file wins. A relative path is relative to the parent of its `.cargo`.
    fn configured(&self, root: &Path, key: &str) -> Option<PathBuf> {
        let folders = root.ancestors().map(|dir| dir.join(".cargo")).chain(self.cargo_home.clone());
        let mut files = folders.flat_map(|dir| [dir.join("config"), dir.join("config.toml")]);
        files.find_map(|file| {
            let text = file.is_file().then(|| fs::read_to_string(&file))?.ok()?;
            let config: DocumentMut = text.parse().ok()?;
            let value = config.get("build")?.get(key)?.as_str()?;
            let value = value.replace("{workspace-root}", root.to_str()?);
            let value = match (value.strip_prefix("{cargo-cache-home}/"), &self.cargo_home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => value.into(),
            };
            Some(file.parent()?.parent()?.join(value))
        })
    }
}

fn is_source_dir(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name().into_encoded_bytes();
    entry.file_type().is_ok_and(|kind| kind.is_dir())
        && !name.starts_with(b".")
        && folders::by_name(name).is_none()
}

/// `path` without symlinks or `..`, although its end may not be there yet.
fn real(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        match part {
            Component::ParentDir => drop(so_far.pop()),
            part => so_far.push(part),
        }
        dunce::canonicalize(&so_far).unwrap_or(so_far)
    })
}

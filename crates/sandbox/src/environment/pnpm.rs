//! Makes pnpm use the user's store.
//!
//! pnpm chooses a store by trying a hard link to the home directory, which a confined command cannot
//! make. It would then start a store in the project, and refuse the `node_modules` that is there.

use std::fs;
use std::path::{Path, PathBuf};

/// What pnpm reads its `store-dir` from, before and since version 11.
pub(super) const VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];

/// The store that the project's packages came from, or else the usual one. `None` without pnpm.
pub(super) fn store(project: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let receipt = project.join("node_modules/.modules.yaml");
    let Some(text) = receipt.is_file().then(|| fs::read_to_string(receipt).ok()).flatten() else {
        let usual = home?.join(".local/share/pnpm/store");
        return (project.join("pnpm-lock.yaml").exists() && usual.is_dir()).then_some(usual);
    };
    // The receipt is YAML or JSON, and names the store's folder for one version, such as `v10`.
    let is_syntax = |c: char| c.is_whitespace() || "\"',".contains(c);
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(key, _)| key.trim_matches(is_syntax) == "storeDir")?;
    Path::new(value.trim_matches(is_syntax)).parent().filter(|it| it.is_absolute()).map(Into::into)
}

/// Whether `path` is an entry in the store's list of projects, such as `v10/projects/HASH`.
#[cfg(target_os = "linux")]
pub(crate) fn is_registration(path: &Path, project: &Path, home: Option<&Path>) -> bool {
    let real_store = || dunce::canonicalize(store(project, home)?).ok();
    path.parent().is_some_and(|list| list.ends_with("projects"))
        && real_store().is_some_and(|store| path.ancestors().nth(3) == Some(&store))
}

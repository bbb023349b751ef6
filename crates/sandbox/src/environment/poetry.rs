//! Keeps `poetry run` with the project's virtual environment in a private copy.
//!
//! Poetry finds that by a hash of the project's path, so at another path it would start an empty one.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use crate::layout::Layout;
use crate::layout::caches::in_users_cache;
use crate::layout::paths::path_variable;

/// The environment that Poetry uses in the real project, if it keeps one outside it.
pub(super) fn environment(layout: &Layout) -> Option<PathBuf> {
    if layout.project.join(".venv").exists() {
        return None;
    }
    let dir = path_variable("POETRY_VIRTUALENVS_PATH")
        .or_else(|| Some(path_variable("POETRY_CACHE_DIR")?.join("virtualenvs")))
        .or_else(|| in_users_cache(layout.home.as_deref(), "pypoetry/virtualenvs"))?;
    let project = layout.project.to_str()?;
    let project = if cfg!(windows) { project.to_lowercase() } else { project.into() };
    // A folder is named like `my-app-Qk3_x9Zd-py3.12`.
    let mark = format!("-{}-py", URL_SAFE.encode(&Sha256::digest(project)[..6]));
    let names = fs::read_dir(&dir).ok()?.flatten().flat_map(|it| it.file_name().into_string());
    let settings = fs::read_to_string(dir.join("envs.toml")).unwrap_or_default();
    let settings: toml_edit::DocumentMut = settings.parse().unwrap_or_default();
    // Of several, it is the one that `poetry env use` chose, or else the newest.
    let rank = |name: &String| {
        let chosen = name.rsplit_once("-py").is_some_and(|(base, version)| {
            settings.get(base).and_then(|it| it.get("minor")?.as_str()) == Some(version)
        });
        (chosen, dir.join(name).metadata().and_then(|it| it.modified()).ok())
    };
    Some(dir.join(names.filter(|name| name.contains(&mark)).max_by_key(rank)?))
}

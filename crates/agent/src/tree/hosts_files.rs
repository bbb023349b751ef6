//! What a job may read because of its host.

use std::env;
use std::path::PathBuf;

use reasonix_jobs::Spec;
use reasonix_transcripts::{Folders, is_claudes};

/// The plans among a job's `files`. A host saves them in its own folder, which is otherwise hidden.
pub(super) fn named_plans(spec: &Spec) -> Vec<PathBuf> {
    let Some(home) = env::home_dir() else { return Vec::new() };
    let folders = Folders::of(&home);
    let plan = |file: &str| {
        let path = file.strip_prefix("~/").map_or_else(|| spec.cwd.join(file), |it| home.join(it));
        folders.plan(&path)
    };
    // A name may end in a range of lines.
    spec.files
        .iter()
        .filter_map(|file| plan(file).or_else(|| plan(file.rsplit_once(':')?.0)))
        .collect()
}

pub(super) fn is_from_claude(spec: &Spec) -> bool {
    spec.caller.as_ref().and_then(|caller| caller.transcript.as_deref()).is_some_and(is_claudes)
}

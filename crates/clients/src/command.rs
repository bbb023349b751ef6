//! Finds a path to our binary that outlives a package runner's cache or an upgrade.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::Context;

use crate::part::entry::SERVER;
use crate::{ClientEnvironment, Platform, Result, disk};

/// The path to register. A binary that runs from a package runner's cache is first copied to the
/// user's data directory.
pub fn stable_command(current_exe: &Path, env: &ClientEnvironment) -> Result<PathBuf> {
    let path = stable_path(current_exe, env);
    if is_fleeting(current_exe) && !is_same_file(&path, current_exe) {
        let bytes = fs::read(current_exe).doing("read", current_exe)?;
        // Windows cannot replace a running program, so an equal copy is left alone.
        if !fs::read(&path).is_ok_and(|copy| copy == bytes) {
            let staged = disk::stage(&path, &bytes)?;
            let permitted = fs::metadata(current_exe)
                .and_then(|original| staged.as_file().set_permissions(original.permissions()));
            permitted.doing("set the permissions of", &path)?;
            disk::publish(staged, &path)?;
        }
    }
    Ok(path)
}

/// What [`stable_command`] would return, without copying: for a dry run.
pub fn stable_path(current_exe: &Path, env: &ClientEnvironment) -> PathBuf {
    if is_fleeting(current_exe) {
        let name = if env.platform == Platform::Windows { "reasonix.exe" } else { SERVER };
        return env
            .resolve("{data}/reasonix-mcp-server/bin")
            .unwrap_or_else(|| env.state.clone())
            .join(name);
    }
    // A package manager's link outlives the versioned directory that it points into.
    let names = [Some(SERVER), current_exe.file_name().and_then(|name| name.to_str())];
    let mut on_path = names.into_iter().flatten().flat_map(|name| env.programs(name));
    let link = on_path
        .find(|path| path != current_exe && !is_fleeting(path) && is_same_file(path, current_exe));
    link.unwrap_or_else(|| current_exe.to_owned())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// The caches and scratch folders of npx, pnpm, Yarn, Bun, fnm, uvx and pipx.
fn is_fleeting(path: &Path) -> bool {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    let is_scratch = |part: &str| {
        let numbered = |prefix: &&str| {
            part.strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        matches!(part, "_npx" | "fnm_multishells")
            || ["bunx-", "dlx-", "archive-v"].iter().any(numbered)
    };
    parts.iter().any(|part| is_scratch(part))
        || parts.windows(2).any(|pair| {
            matches!(
                (&*pair[0], &*pair[1]),
                ("pnpm" | "pnpm-cache", "dlx")
                    | (".cache" | "Caches", "pipx")
                    | ("pipx", ".cache")
                    | ("install", "cache")
            )
        })
}

//! What tools leave behind, known by name even where no `.gitignore` says so.

use std::path::Path;

use crate::path::RelPath;

/// Starts the name under which an undo or an apply writes a file before renaming it.
pub(crate) const DRAFT_PREFIX: &str = ".reasonix-draft-";

const CACHES: &[&str] =
    &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output"];
const DEPENDENCIES: &[&str] =
    &["node_modules", ".venv", ".tox", ".nox", ".eggs", "bower_components", ".terraform"];
const TOOL_OUTPUTS: &[&str] = &[
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".dart_tool",
    ".zig-cache",
    "htmlcov",
];
/// Build outputs when ignored, but plausible names for source otherwise.
const COMMON_OUTPUTS: &[&str] = &[
    "target", "build", "_build", ".build", "dist", "out", "obj", "bin", "coverage", ".cache", "tmp",
];
const FILES: &[&str] = &[".DS_Store", ".coverage", ".eslintcache"];
const FILE_ENDINGS: &[&str] = &[".pyc", ".pyo", ".tsbuildinfo"];
const COMPILED_ENDINGS: &[&str] = &[".o", ".obj", ".class", ".gcda", ".gcno", ".rlib", ".rmeta"];
const OUTPUT_ENDINGS: &[&str] =
    &[".log", ".tmp", ".swp", ".pid", ".a", ".so", ".d", ".dll", ".dylib", ".exe", ".out", ".map"];

fn is_among(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| known.as_bytes() == name)
}

fn ends_in(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// A directory of bytecode or test state, which its tool remakes unasked.
pub(crate) fn is_cache(name: &[u8]) -> bool {
    is_among(name, CACHES)
}

/// A file or directory that is litter wherever it is.
pub(crate) fn by_name(name: &[u8]) -> bool {
    is_file(name)
        || is_cache(name)
        || is_among(name, DEPENDENCIES)
        || is_among(name, TOOL_OUTPUTS)
        || name.ends_with(b".egg-info")
}

pub(crate) fn is_file(name: &[u8]) -> bool {
    is_among(name, FILES) || ends_in(name, FILE_ENDINGS)
}

/// A file that another job's tool, or an undo, is about to rename into place.
pub(crate) fn is_staging(name: &[u8]) -> bool {
    name.starts_with(DRAFT_PREFIX.as_bytes()) || reasonix_workspace::is_staged(name)
}

pub(crate) fn is_dir(root: &Path, dir: &RelPath) -> bool {
    let path = dir.under(root);
    let is_beside_manifest = || {
        ["Cargo.toml", "pom.xml", "build.sbt"].iter().any(|name| path.with_file_name(name).exists())
    };
    by_name(dir.name())
        || (dir.bytes() == b"target" && !path.join("__init__.py").exists())
        || (dir.name() == b"target" && is_beside_manifest())
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|sign| path.join(sign).exists())
}

/// Of ignored files, one that is not worth keeping.
pub(crate) fn is_compiled(name: &[u8]) -> bool {
    ends_in(name, COMPILED_ENDINGS)
}

/// Of ignored files, one whose removal is not worth listing.
pub(crate) fn is_output(name: &[u8]) -> bool {
    ends_in(name, OUTPUT_ENDINGS)
}

/// Of ignored files, one that a tool writes again and again.
pub(crate) fn is_built(path: &RelPath) -> bool {
    let is_remade = |name: &[u8]| by_name(name) || is_output_dir(name);
    is_output(path.name()) || path.components().any(is_remade)
}

/// Of ignored directories, one that a build writes rather than reads.
pub(crate) fn is_output_dir(name: &[u8]) -> bool {
    is_among(name, TOOL_OUTPUTS)
        || is_among(name, COMMON_OUTPUTS)
        || name.starts_with(b"cmake-build-")
}

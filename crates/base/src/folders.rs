//! The folders that tools fill, known by name. This is the only list of them.

use std::path::{Component, Path};

/// What a tool keeps in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folder {
    /// Installed packages, such as `node_modules`.
    Dependencies,
    /// Bytecode or test state, which its tool remakes unasked.
    Cache,
    /// A build's output, under a name that nothing else has.
    Build,
    /// A build's output if git ignores it, but also a plausible name for source, such as `build`.
    BuildIfIgnored,
}

/// What a folder of this name holds, if it is a tool's.
pub fn by_name(name: impl AsRef<[u8]>) -> Option<Folder> {
    Some(match str::from_utf8(name.as_ref()).ok()? {
        "node_modules" | "bower_components" | "site-packages" | ".venv" | ".tox" | ".nox"
        | ".eggs" | ".terraform" => Folder::Dependencies,
        "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".hypothesis"
        | ".nyc_output" => Folder::Cache,
        ".gradle" | ".next" | ".nuxt" | ".svelte-kit" | ".turbo" | ".parcel-cache"
        | ".dart_tool" | ".zig-cache" | "htmlcov" => Folder::Build,
        name if name.ends_with(".egg-info") => Folder::Build,
        "target" | "build" | "_build" | ".build" | "dist" | "out" | "obj" | "bin" | "coverage"
        | ".cache" | "tmp" => Folder::BuildIfIgnored,
        name if name.starts_with("cmake-build-") => Folder::BuildIfIgnored,
        _ => return None,
    })
}

/// What the folder at this path holds. A marker file in it counts for more than its name, since a
/// virtual environment or a build directory can be called anything.
pub fn at(dir: &Path) -> Option<Folder> {
    let named = by_name(dir.file_name()?.as_encoded_bytes());
    match named {
        Some(Folder::Dependencies | Folder::Cache | Folder::Build) => named,
        _ if dir.join("pyvenv.cfg").exists() => Some(Folder::Dependencies),
        _ if dir.join("CACHEDIR.TAG").exists() => Some(Folder::Build),
        _ => named,
    }
}

/// Whether any folder above this relative path is of this kind, by name.
pub fn is_under(path: &Path, kind: Folder) -> bool {
    let mut folders = path.parent().into_iter().flat_map(Path::components);
    folders.any(|it| matches!(it, Component::Normal(name) if by_name(name.as_encoded_bytes()) == Some(kind)))
}

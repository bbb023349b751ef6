//! The folders and files that tools fill, known by name.

use std::path::{Component, Path};

const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "Gemfile.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "bun.lockb",
    "composer.lock",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
];

/// The extensions of programs and their documentation.
#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "clj", "cpp", "cs", "css", "cts", "dart", "erl", "ex", "exs", "go", "h", "hpp", "hs",
    "html", "java", "js", "jsx", "kt", "lua", "m", "md", "mjs", "ml", "mts", "php", "pl", "py", "pyi", "r",
    "rb", "rs", "rst", "scala", "svelte", "swift", "ts", "tsx", "vue", "zig",
];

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
    let is_beside_manifest = || {
        ["Cargo.toml", "pom.xml", "build.sbt"].iter().any(|name| dir.with_file_name(name).exists())
    };
    match named {
        Some(Folder::Dependencies | Folder::Cache | Folder::Build) => named,
        _ if dir.join("pyvenv.cfg").exists() => Some(Folder::Dependencies),
        _ if dir.join("CACHEDIR.TAG").exists() => Some(Folder::Build),
        _ if dir.ends_with("target") && is_beside_manifest() => Some(Folder::Build),
        _ => named,
    }
}

/// What a file of this name says of the folder that it is in.
pub fn marked_by(name: &[u8]) -> Option<Folder> {
    match name {
        b"pyvenv.cfg" => Some(Folder::Dependencies),
        b"CACHEDIR.TAG" => Some(Folder::Build),
        _ => None,
    }
}

/// Whether this names a version control system's own folder.
pub fn is_repository(name: &[u8]) -> bool {
    matches!(name, b".git" | b".jj" | b".hg" | b".sl" | b".svn")
}

/// Whether a file of this name is a tool's leftover, even where no `.gitignore` says so.
pub fn is_leftover(name: &[u8]) -> bool {
    matches!(name, b".DS_Store" | b".coverage" | b".eslintcache")
        || ends_in(name, &[".pyc", ".pyo", ".tsbuildinfo"])
}

/// Whether an ignored file of this name is one that a build or a run makes again.
pub fn is_artifact(name: &[u8]) -> bool {
    const ENDINGS: &[&str] = &[
        ".a", ".class", ".d", ".dll", ".dylib", ".exe", ".gcda", ".gcno", ".log", ".map", ".o",
        ".obj", ".out", ".pid", ".rlib", ".rmeta", ".so", ".swp", ".tmp",
    ];
    is_leftover(name) || ends_in(name, ENDINGS)
}

/// Whether a file of this name is a package manager's lock file.
pub fn is_lock_file(name: &[u8]) -> bool {
    LOCK_FILES.iter().any(|it| it.as_bytes() == name)
}

/// Whether this file is a program's source or documentation, as opposed to data or settings.
pub fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it))
}

fn ends_in(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// Whether any folder above this relative path is of this kind, by name.
pub fn is_under(path: &Path, kind: Folder) -> bool {
    let mut folders = path.parent().into_iter().flat_map(Path::components);
    folders.any(|it| matches!(it, Component::Normal(name) if by_name(name.as_encoded_bytes()) == Some(kind)))
}

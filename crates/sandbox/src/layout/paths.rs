//! The paths that neither commands nor file tools may touch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reasonix_base::folders;

/// Names in a project that a job may not change: history, our records, config that a host agent or
/// editor executes, and hosts' lists of what not to read.
pub const PROTECTED: &[&str] = &[
    ".git",
    ".jj",
    ".hg",
    ".sl",
    ".svn",
    ".reasonix",
    ".mcp.json",
    ".claude",
    ".codex",
    ".cursor",
    ".devin",
    ".gemini",
    ".kimi-code",
    ".opencode",
    ".qwen",
    ".vscode",
    ".zed",
    "opencode.json",
    "opencode.jsonc",
    ".aiexclude",
    ".aiignore",
    ".claudeignore",
    ".clineignore",
    ".codeiumignore",
    ".cursorignore",
    ".geminiignore",
    ".qwenignore",
    ".rooignore",
];

/// The protected names under which version control keeps history.
pub(crate) const REPOSITORIES: &[&str] = &[".git", ".jj", ".hg", ".sl", ".svn"];

/// Whether repositories below this folder are the user's. Tools clone into their own folders, as Mix
/// does into `deps`, and must be able to remove their clones.
pub(crate) fn holds_users_repositories(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    folders::by_name(name).is_none() && !name.starts_with(b".") && name != b"deps"
}

/// The `.git`, or the like, of the user's repository in `tree` that `path` is part of.
#[cfg(target_os = "linux")]
pub(crate) fn repository_of<'a>(path: &'a Path, tree: &Path) -> Option<&'a Path> {
    let is_in_tree = |place: &&Path| place.starts_with(tree) && *place != tree;
    let is_repository = |place: &&Path| REPOSITORIES.iter().any(|name| place.ends_with(name));
    let repository = path.ancestors().filter(is_repository).filter(is_in_tree).last()?;
    let is_users = |dir: &Path| holds_users_repositories(dir) && !dir.join("pyvenv.cfg").exists();
    repository.ancestors().skip(1).take_while(is_in_tree).all(is_users).then_some(repository)
}

/// Package-manager settings that only sometimes hold a credential.
const MIXED_SETTINGS: &[&str] =
    &[".npmrc", ".yarnrc.yml", ".m2/settings.xml", ".gradle/gradle.properties"];

#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    // Keys and password stores.
    ".ssh", ".gnupg", ".netrc", "_netrc", ".password-store", ".pgpass", ".my.cnf", ".vault-token",
    ".local/share/keyrings", ".local/share/kwalletd", ".config/op", ".config/sops", "Library/Keychains",
    // Shell history, where pasted keys end up.
    ".bash_history", ".zsh_history", ".local/share/fish/fish_history",
    // Code hosts and clouds.
    ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/hub",
    ".aws", ".azure", ".config/gcloud", ".config/doctl", ".config/rclone", ".oci", ".aliyun", ".s3cfg", ".boto",
    ".kube", ".docker/config.json", ".config/containers/auth.json", ".terraform.d/credentials.tfrc.json",
    // Package registries.
    ".cargo/credentials", ".cargo/credentials.toml", ".pypirc", ".gem/credentials", ".config/pypoetry/auth.toml",
    ".config/composer/auth.json", ".local/share/uv/credentials", ".cache/huggingface/token",
    // Agents.
    ".reasonix", ".claude", ".claude.json", ".codex", ".gemini", ".qwen", ".kimi", ".kimi-code", ".cline", ".copilot",
    ".cursor", ".codeium", ".config/opencode", ".local/share/opencode", ".config/devin", ".config/zed",
    ".config/github-copilot", ".config/Claude", ".config/Code/User", "Library/Application Support/Claude",
    "Library/Application Support/Code/User", "AppData/Roaming/Claude", "AppData/Roaming/Code/User",
    // Browser profiles.
    ".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies",
    "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
];

/// What Windows keeps in `AppData`, besides the names that other systems have in `.config`.
#[rustfmt::skip]
const APP_DATA_CREDENTIALS: &[&str] = &[
    "gnupg", "GitHub CLI", "1Password", "postgresql/pgpass.conf", "MySQL/.mylogin.cnf", "NuGet/NuGet.Config",
    "terraform.d/credentials.tfrc.json", "uv/data/credentials", "Cursor/User",
    "Microsoft/Windows/PowerShell/PSReadLine", "Microsoft/Credentials", "Microsoft/Protect", "Microsoft/Vault",
    "Microsoft/UserSecrets", "Mozilla/Firefox", "Google/Chrome/User Data", "Microsoft/Edge/User Data",
];

/// Variables that move one of the paths above, and the credential's place below the variable's value.
const RELOCATIONS: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ""),
    ("CODEX_HOME", ""),
    ("GH_CONFIG_DIR", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
];

/// The files and directories that hold the user's credentials, whether or not they exist.
///
/// Includes the places that variables such as `XDG_CONFIG_HOME` move them to.
pub fn credential_paths(home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        CREDENTIALS.iter().chain(MIXED_SETTINGS).map(|name| home.join(name)).collect();
    let in_config = || CREDENTIALS.iter().filter_map(|name| name.strip_prefix(".config/"));
    if let Some(config) = path_variable("XDG_CONFIG_HOME") {
        paths.extend(in_config().map(|name| config.join(name)));
    }
    if cfg!(windows) {
        let usual = ["Roaming", "Local"].map(|name| home.join("AppData").join(name));
        let named = ["APPDATA", "LOCALAPPDATA"].into_iter().filter_map(path_variable);
        for folder in usual.into_iter().chain(named).collect::<BTreeSet<_>>() {
            let names = in_config().chain(APP_DATA_CREDENTIALS.iter().copied());
            paths.extend(names.map(|name| folder.join(name)));
        }
    }
    let moved =
        RELOCATIONS.iter().filter_map(|(name, below)| Some(path_variable(name)?.join(below)));
    paths.extend(
        moved
            .map(|path| path.components().collect::<PathBuf>())
            .filter(|path| !home.starts_with(path)),
    );
    paths
}

/// Whether this is a settings file with no credential in it. Hiding it would only cost the user their mirror.
pub(crate) fn is_plain_settings(path: &Path) -> bool {
    MIXED_SETTINGS.iter().any(|name| path.ends_with(name))
        && std::fs::read_to_string(path).is_ok_and(|text| {
            let text = text.to_lowercase();
            !["auth", "token", "password", "secret", "key", "@"]
                .iter()
                .any(|word| text.contains(word))
        })
}

/// Where package managers keep what they download. Never their binaries or config, which later run unconfined.
pub(crate) fn download_stores(home: &Path) -> Vec<PathBuf> {
    let cargo = path_variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    let go = path_variable("GOPATH").unwrap_or_else(|| home.join("go"));
    let mut stores = vec![cargo.join("registry"), cargo.join("git"), go.join("pkg")];
    stores.extend(path_variable("GOMODCACHE"));
    let others = [
        ".m2/repository",
        ".gradle/caches",
        ".nuget/packages",
        ".bun/install/cache",
        ".yarn/berry/cache",
        ".local/share/pnpm/store",
        "Library/pnpm/store",
    ];
    stores.extend(others.map(|name| home.join(name)));
    stores
}

/// The value of a variable, if it is an absolute path.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

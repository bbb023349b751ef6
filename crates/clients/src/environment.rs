//! The machine as registration sees it, and the templates that name places on it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Whose conventions to follow for paths and shells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux, and any other Unix.
    Linux,
    /// macOS.
    MacOs,
    /// Windows.
    Windows,
}

/// Everything that registration reads from the process. It holds keys, so it isn't `Debug`.
#[derive(Clone)]
pub struct ClientEnvironment {
    /// The user's home directory.
    pub home: PathBuf,
    /// The environment variables. On Windows, with names in upper case.
    pub variables: HashMap<String, OsString>,
    /// The operating system.
    pub platform: Platform,
    /// The root of the current project.
    pub project: PathBuf,
    /// Our state directory; backups and receipts go in its `clients` folder.
    pub state: PathBuf,
    /// API keys to keep out of backups, besides `DEEPSEEK_API_KEY`.
    pub secrets: Vec<String>,
}

impl ClientEnvironment {
    /// This process's variables and platform, with the given directories.
    pub fn current(home: PathBuf, project: PathBuf, state: PathBuf) -> Self {
        let platform = match std::env::consts::OS {
            "windows" => Platform::Windows,
            "macos" => Platform::MacOs,
            _ => Platform::Linux,
        };
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            Some((if platform == Platform::Windows { name.to_uppercase() } else { name }, value))
        });
        Self { home, variables: variables.collect(), platform, project, state, secrets: Vec::new() }
    }

    /// Resolves a template: the first of its `|`-separated choices that applies here.
    ///
    /// A choice starts with `~`, `.` (the project), `$VARIABLE` or a `{directory}`, and may be limited
    /// to a platform by `linux:`, `macos:` or `windows:`.
    pub(crate) fn resolve(&self, template: &str) -> Option<PathBuf> {
        template.split('|').find_map(|choice| {
            let choice = match (choice.split_once(':'), self.platform) {
                (None, _) => choice,
                (Some(("linux", rest)), Platform::Linux)
                | (Some(("macos", rest)), Platform::MacOs)
                | (Some(("windows", rest)), Platform::Windows) => rest,
                _ => return None,
            };
            let mut parts = choice.split('/');
            let mut path = match parts.next()? {
                "~" => self.home.clone(),
                "." => self.project.clone(),
                "{xdg}" => self.resolve("$XDG_CONFIG_HOME|~/.config")?,
                "{apps}" => self.resolve(
                    "linux:{xdg}|macos:~/Library/Application Support|$APPDATA|~/AppData/Roaming",
                )?,
                "{data}" => self.resolve(
                    "windows:$LOCALAPPDATA|windows:~/AppData/Local|$XDG_DATA_HOME|~/.local/share",
                )?,
                variable => self.directory_in(variable.strip_prefix('$')?)?,
            };
            path.extend(parts);
            Some(path)
        })
    }

    fn directory_in(&self, variable: &str) -> Option<PathBuf> {
        let path = Path::new(self.variables.get(variable)?);
        match path.strip_prefix("~") {
            Ok(rest) => Some(self.home.join(rest)),
            Err(_) => path.is_absolute().then(|| path.to_owned()),
        }
    }

    /// The files on `PATH` that this program name could mean, in order.
    pub(crate) fn programs(&self, name: &str) -> Vec<PathBuf> {
        let suffixes: &[&str] =
            if self.platform == Platform::Windows { &["", ".exe", ".cmd"] } else { &[""] };
        let directories = self
            .variables
            .get("PATH")
            .into_iter()
            .flat_map(std::env::split_paths)
            .filter(|path| path.is_absolute());
        directories
            .flat_map(|directory| {
                suffixes.iter().map(move |suffix| directory.join(format!("{name}{suffix}")))
            })
            .filter(|path| path.is_file())
            .collect()
    }
}

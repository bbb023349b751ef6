//! The variables that commands get: the user's own, changed as little as possible.

mod cargo;
pub(crate) mod pnpm;
mod poetry;
mod search_path;

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use reasonix_base::secret_names::looks_secret;

use reasonix_base::Relocation;

use crate::Result;
use crate::layout::{Access, Layout};
use crate::level::{Level, Mechanism};
use crate::policy::Policy;

/// Keeps programs from waiting for a person.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PIP_NO_INPUT", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    // Python would otherwise print stdout after stderr, and lose it on a timeout.
    ("PYTHONUNBUFFERED", "1"),
    // Bytecode is matched to its source by size and whole second, so a quick edit would run stale.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("npm_config_update_notifier", "false"),
];

/// Set only where the user has not. `CI` makes a test runner end instead of watching for changes,
/// and a desktop host has no `TERM`.
const DEFAULTS: &[(&str, &str)] = &[("CI", "true"), ("TERM", "xterm-256color")];

/// Makes package managers use what they have, or fail at once, where they would retry for minutes.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("UV_OFFLINE", "1"),
    ("PIP_RETRIES", "0"),
    ("npm_config_fetch_retries", "0"),
];

/// Keeps `dotnet build` from handing its work to a server of the user's, outside the sandbox.
const NO_BUILD_SERVERS: &[(&str, &str)] = &[
    ("MSBUILDDISABLENODEREUSE", "1"),
    ("DOTNET_CLI_USE_MSBUILD_SERVER", "0"),
    ("UseSharedCompilation", "false"),
];

/// Variables that would point the shell or git somewhere else.
const UNWANTED: &[&str] = &["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "OLDPWD", "PWD"];

pub(crate) struct Environment {
    pub(crate) variables: BTreeMap<OsString, OsString>,
    /// The names that `pass_env` would let through.
    pub(crate) withheld: Vec<String>,
}

impl Environment {
    /// Our own environment without its secrets, set up for commands that nobody watches and that
    /// know their temporary directory as `tmp`.
    pub(crate) fn new(
        policy: &Policy,
        secrets: &[String],
        layout: &Layout,
        level: &Level,
        tmp: &Path,
    ) -> Result<Self> {
        let mut this = Self::inherit(policy, secrets, layout.network || !level.is_confined());
        if let Some(path) = search_path::completed(&this.variables) {
            this.set("PATH", path);
        }
        this.set_all(UNATTENDED);
        for (name, value) in DEFAULTS {
            this.variables.entry(name.into()).or_insert(value.into());
        }
        if cfg!(windows) {
            // Into a pipe, Python would write the system's code page, and crash on what that lacks.
            this.variables.entry("PYTHONIOENCODING".into()).or_insert("utf-8".into());
        }
        for name in ["TMPDIR", "TMP", "TEMP"] {
            this.set(name, tmp);
        }
        if layout.view.is_some() && !level.has_mount_view() {
            this.relocate(&Relocation { from: layout.project.clone(), to: layout.tree().into() });
            this.import_from_copy(layout)?;
            if let Some(environment) = poetry::environment(layout) {
                this.variables.entry("VIRTUAL_ENV".into()).or_insert(environment.into());
            }
        }
        this.place_cargo_builds(layout, level, tmp);
        if level.is_confined() {
            this.confine(layout, level, tmp);
        }
        Ok(this)
    }

    fn inherit(policy: &Policy, secrets: &[String], network: bool) -> Self {
        let mut this = Self { variables: BTreeMap::new(), withheld: Vec::new() };
        let given = policy.variables.iter().map(|(name, value)| (name.into(), value.into()));
        for (name, value) in env::vars_os().chain(given) {
            let (label, text) = (name.to_string_lossy(), value.to_string_lossy());
            if UNWANTED.contains(&&*label) || secrets.iter().any(|secret| text.contains(secret)) {
                continue;
            }
            if looks_secret(&label, &text, network)
                && !policy.pass_env.iter().any(|pattern| names(pattern, &label))
            {
                this.withheld.push(label.into_owned());
            } else {
                this.variables.insert(name, value);
            }
        }
        this
    }

    /// `PATH` with the project's virtual environment first, if it has one and none is active.
    ///
    /// `directory` is relative to the tree. This is asked for each command, since one may create it.
    pub(crate) fn path_with_venv(
        &self,
        layout: &Layout,
        level: &Level,
        directory: &Path,
    ) -> Option<OsString> {
        if self.get("VIRTUAL_ENV").is_some() {
            return None;
        }
        let exists = |venv: &PathBuf| {
            [layout.tree(), &layout.project]
                .iter()
                .any(|it| it.join(venv).join("pyvenv.cfg").exists())
        };
        let mut candidates =
            directory.ancestors().flat_map(|dir| [dir.join(".venv"), dir.join("venv")]);
        let venv = layout.visible_tree(level).join(candidates.find(exists)?);
        self.prepended("PATH", vec![venv.join(if cfg!(windows) { "Scripts" } else { "bin" })])
    }

    /// Points variables at a private copy, such as the `PATH` of an activated virtual environment.
    fn relocate(&mut self, to_copy: &Relocation) {
        for (_, value) in self.variables.iter_mut().filter(|(name, _)| *name != "HOME") {
            if let Some(text) = value.to_str() {
                *value = to_copy.text(text).into();
            }
        }
    }

    /// Moves cargo's builds where they could not be written. A private copy never builds outside
    /// itself: cargo goes by file times, so copies that shared a folder would test each other's code.
    fn place_cargo_builds(&mut self, layout: &Layout, level: &Level, tmp: &Path) {
        let is_copy = layout.view.is_some();
        let in_home = || Some(layout.home.as_ref()?.join(".cargo"));
        let cargo_home = self.get("CARGO_HOME").map(PathBuf::from).or_else(in_home);
        let workspaces = cargo::Workspaces::of(&layout.project, cargo_home);
        let is_unusable = |dir: &PathBuf| {
            let is_denied = || level.is_confined() && layout.rules().access(dir) != Access::Write;
            if is_copy { !dir.starts_with(layout.tree()) } else { is_denied() }
        };
        let own = if is_copy { tmp } else { &layout.cache }.join("cargo-target");
        for setting in [cargo::TARGET_DIR, cargo::BUILD_DIR] {
            let outside = workspaces.outside(&setting, |name| self.get(name).map(PathBuf::from));
            let is_frozen = layout.read_only
                && outside.is_empty()
                && setting.variable == cargo::TARGET_DIR.variable;
            if is_frozen || outside.iter().any(is_unusable) {
                self.set(setting.variable, &own);
            }
        }
    }

    /// Has Python import a private copy's packages, where an editable install names the real ones.
    fn import_from_copy(&mut self, layout: &Layout) -> Result<()> {
        // Commands can read this folder, and cannot write it.
        let dir = layout.temp.join("python");
        reasonix_base::create_private_dir(&dir)?;
        reasonix_base::replace_private_file(
            &dir.join("sitecustomize.py"),
            include_bytes!("sitecustomize.py"),
        )?;
        if let Some(paths) = self.prepended("PYTHONPATH", vec![dir]) {
            self.set("PYTHONPATH", paths);
        }
        self.set("REASONIX_REAL_PROJECT", &layout.project);
        self.set("REASONIX_PRIVATE_COPY", layout.tree());
        Ok(())
    }

    /// Points toolchains at places that a confined command can write.
    fn confine(&mut self, layout: &Layout, level: &Level, tmp: &Path) {
        for (name, path) in &layout.caches.variables {
            // npm reads its variables in either case.
            self.variables.retain(|other, _| !other.eq_ignore_ascii_case(name));
            self.set(name, path);
        }
        if layout.read_only {
            self.set("MYPY_CACHE_DIR", layout.cache.join("mypy"));
            self.set("RUFF_CACHE_DIR", layout.cache.join("ruff"));
        }
        if let Some(store) = pnpm::store(&layout.project, layout.home.as_deref()) {
            for name in pnpm::VARIABLES {
                self.variables.entry(name.into()).or_insert(store.clone().into());
            }
        }
        // `uv run` would reinstall the project in a virtual environment that it cannot write.
        let venv = layout.dependencies.iter().find(|folder| folder.ends_with(".venv"));
        if venv.is_some_and(|it| !level.overlays && layout.rules().access(it) != Access::Write) {
            self.set("UV_NO_SYNC", "1");
        } else if venv.is_none() && layout.read_only {
            let venv = || tmp.join("venv").into();
            self.variables.entry("UV_PROJECT_ENVIRONMENT".into()).or_insert_with(venv);
        }
        // Git LFS stores each changed file that `git diff` or `git status` reads, by default in .git.
        let mut repositories =
            layout.repositories.iter().cloned().chain([layout.project.join(".git")]);
        if repositories.any(|git| git.join("lfs").is_dir()) {
            self.configure_git("lfs.storage", tmp.join("lfs"));
        }
        if !layout.network {
            self.set_all(OFFLINE);
        }
        if !layout.network && level.mechanism == Mechanism::Seatbelt {
            // Seatbelt's `localhost` misses the IPv4-mapped address by which Java and .NET reach
            // loopback.
            let options = self.variables.entry("JAVA_TOOL_OPTIONS".into()).or_default();
            options.push(" -Djava.net.preferIPv4Stack=true");
            self.set("DOTNET_SYSTEM_NET_DISABLEIPV6", "1");
        }
        if level.mechanism == Mechanism::Seatbelt {
            self.set_all(NO_BUILD_SERVERS);
        }
    }

    fn configure_git(&mut self, key: &str, value: impl Into<OsString>) {
        let count = self.get("GIT_CONFIG_COUNT").and_then(|it| it.to_str()?.parse().ok());
        let count: usize = count.unwrap_or(0);
        self.set(&format!("GIT_CONFIG_KEY_{count}"), key);
        self.set(&format!("GIT_CONFIG_VALUE_{count}"), value);
        self.set("GIT_CONFIG_COUNT", (count + 1).to_string());
    }

    fn prepended(&self, name: &str, mut paths: Vec<PathBuf>) -> Option<OsString> {
        paths.extend(self.get(name).into_iter().flat_map(env::split_paths));
        env::join_paths(paths).ok()
    }

    /// Windows spells `PATH` as `Path`.
    fn get(&self, name: &str) -> Option<&OsStr> {
        let is_named = |other: &OsString| {
            if cfg!(windows) { other.eq_ignore_ascii_case(name) } else { other == name }
        };
        self.variables.iter().find(|(other, _)| is_named(other)).map(|(_, value)| &**value)
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    fn set_all(&mut self, pairs: &[(&str, &str)]) {
        pairs.iter().for_each(|(name, value)| self.set(name, value));
    }
}

/// Whether a `pass_env` entry names this variable.
fn names(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

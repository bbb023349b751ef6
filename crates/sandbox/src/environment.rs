//! The variables that commands get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::layout::{Access, Layout};
use crate::paths::path_variable;

const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("CARGO_TERM_COLOR", "never"),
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

/// Makes package managers use what they have, or fail at once, where they would retry for minutes.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("UV_OFFLINE", "1"),
    ("PIP_RETRIES", "0"),
    ("npm_config_fetch_retries", "0"),
];

/// Variables that name a cache, and its folder in the project's cache directory.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("CCACHE_DIR", "ccache"),
    ("GOCACHE", "go-build"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("npm_config_cache", "npm"),
];

/// Large downloads in the user's cache directory, which must still be found after `XDG_CACHE_HOME` has moved.
const INSTALLED: &[(&str, &str)] = &[
    ("COREPACK_HOME", "node/corepack"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("HF_HOME", "huggingface"),
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("POETRY_VIRTUALENVS_PATH", "pypoetry/virtualenvs"),
];

/// Variables that would force colour, or point the shell or git somewhere else.
const UNWANTED: &[&str] = &[
    "CLICOLOR_FORCE",
    "COLORTERM",
    "FORCE_COLOR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "OLDPWD",
    "PWD",
];

const SECRET_WORDS: &[&str] =
    &["AUTH", "COOKIE", "CREDS", "DSN", "JWT", "KEY", "KEYS", "PASS", "PAT", "PWD", "WEBHOOK"];
const SECRET_ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "ASKPASS",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "TOKEN",
];

pub(crate) struct Environment {
    pub(crate) variables: BTreeMap<OsString, OsString>,
    /// The names that `pass_env` would let through.
    pub(crate) withheld: Vec<String>,
}

impl Environment {
    /// Our own environment without its secrets, set up for a command that nobody watches.
    pub(crate) fn inherit(pass: &[String], secrets: &[String], network: bool) -> Self {
        let mut this = Self { variables: BTreeMap::new(), withheld: Vec::new() };
        for (name, value) in std::env::vars_os() {
            let (label, text) = (name.to_string_lossy(), value.to_string_lossy());
            if UNWANTED.contains(&&*label) || secrets.iter().any(|secret| text.contains(secret)) {
                continue;
            }
            if looks_secret(&label, &text, network)
                && !pass.iter().any(|pattern| matches(pattern, &label))
            {
                this.withheld.push(label.into_owned());
            } else {
                this.variables.insert(name, value);
            }
        }
        this.set_all(UNATTENDED);
        this
    }

    pub(crate) fn set_temp(&mut self, directory: &Path) {
        for name in ["TMPDIR", "TMP", "TEMP"] {
            self.set(name, directory);
        }
    }

    /// Has Python import a private copy's packages, where an editable install names the real ones.
    pub(crate) fn import_from(&mut self, copy: &Path) {
        if !["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| copy.join(name).exists())
        {
            return;
        }
        let src = copy.join("src");
        let holds_packages = src.is_dir() && !src.join("__init__.py").exists();
        let mut paths = vec![if holds_packages { src } else { copy.to_owned() }];
        paths.extend(std::env::var_os("PYTHONPATH").iter().flat_map(std::env::split_paths));
        if let Ok(joined) = std::env::join_paths(paths) {
            self.set("PYTHONPATH", joined);
        }
    }

    /// Points toolchains at places that a confined command can write.
    pub(crate) fn confine(&mut self, layout: &Layout) {
        let rules = layout.rules();
        let is_writable = |path: &Path| rules.access(path) == Access::Write;
        let user_cache =
            path_variable("XDG_CACHE_HOME").or_else(|| Some(layout.home.as_ref()?.join(".cache")));
        for (name, folder) in INSTALLED.iter().filter(|(name, _)| std::env::var_os(name).is_none())
        {
            if let Some(path) =
                user_cache.as_ref().map(|cache| cache.join(folder)).filter(|path| path.is_dir())
            {
                self.set(name, path);
            }
        }
        for (name, folder) in CACHES {
            if !path_variable(name).is_some_and(|path| is_writable(&path)) {
                self.variables.retain(|other, _| !other.eq_ignore_ascii_case(name));
                self.set(name, layout.cache.join(folder));
            }
        }
        let is_copy = layout.view.is_some();
        let target = path_variable("CARGO_TARGET_DIR");
        if target.map_or(layout.read_only, |path| is_copy || !is_writable(&path)) {
            // Cargo goes by file times, so copies that shared a target would test each other's builds.
            let private = self.variables.get(OsStr::new("TMPDIR")).filter(|_| is_copy);
            let base = private.map_or(layout.cache.as_path(), Path::new);
            self.set("CARGO_TARGET_DIR", base.join("cargo-target"));
        }
        if layout.read_only {
            self.set("MYPY_CACHE_DIR", layout.cache.join("mypy"));
            self.set("RUFF_CACHE_DIR", layout.cache.join("ruff"));
        }
        if !layout.network {
            self.set_all(OFFLINE);
        }
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    fn set_all(&mut self, pairs: &[(&str, &str)]) {
        pairs.iter().for_each(|(name, value)| self.set(name, value));
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

fn looks_secret(name: &str, value: &str, network: bool) -> bool {
    let name = name.to_ascii_uppercase();
    // Git refuses to start when one of these numbered variables is missing.
    if name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_") {
        return false;
    }
    let by_name = name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    });
    let is_switch = matches!(value, "" | "0" | "1" | "true" | "false");
    let is_needed_proxy = network && name.ends_with("_PROXY");
    (by_name && !is_switch)
        || value.contains("PRIVATE KEY-----")
        || (has_url_password(value) && !is_needed_proxy)
}

fn has_url_password(value: &str) -> bool {
    let mut authorities =
        value.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ']).next());
    authorities
        .any(|authority| authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        for name in [
            "OPENAI_API_KEY",
            "GH_TOKEN",
            "PGPASSWORD",
            "npm_config__authToken",
            "SSH_AUTH_SOCK",
            "KEY2",
        ] {
            assert!(looks_secret(name, "value", false), "{name}");
        }
        for name in
            ["PATH", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "KEYBOARD", "GIT_CONFIG_KEY_0"]
        {
            assert!(!looks_secret(name, "value", false), "{name}");
        }
        assert!(!looks_secret("SKIP_AUTH", "1", false));
    }

    #[test]
    fn a_url_with_a_password_is_secret_unless_it_is_the_way_out() {
        assert!(looks_secret("DATABASE_URL", "postgres://me:pw@db/app", true));
        assert!(!looks_secret("DATABASE_URL", "postgres://me@db:5432/a:b@c", true));
        assert!(looks_secret("https_proxy", "http://me:pw@proxy", false));
        assert!(!looks_secret("https_proxy", "http://me:pw@proxy", true));
    }
}

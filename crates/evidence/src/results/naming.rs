//! What to give a run so that its runner names every test, and not only the failures.

use std::path::{Path, PathBuf};

/// The name is also in `naming.js`, which takes itself out of `NODE_OPTIONS`.
const NODE_HOOK: &str = "reasonix-naming.cjs";

/// Additions to a run that change what its runner reports, and not what it runs.
#[derive(Debug)]
pub struct Naming {
    /// Variables to set. Each value includes the user's own.
    pub env: Vec<(&'static str, String)>,
    /// Files to write before the run, with their text. Node won't start without its file.
    pub files: Vec<(PathBuf, &'static str)>,
}

impl Naming {
    /// `reports` is an empty directory for this run alone, outside the project, that the command
    /// can write. `variable` gives the user's environment, and `read_file` a file's text.
    pub fn new(
        reports: &Path,
        variable: impl Fn(&str) -> Option<String>,
        read_file: impl Fn(&Path) -> Option<String>,
    ) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let join = |parts: [Option<String>; 2]| parts.into_iter().flatten().collect::<Vec<_>>();
        // The variable hides what `go env -w` saved, so the saved flags go into it.
        let go_flags = variable("GOFLAGS").or_else(|| {
            let saved = read_file(&go_env_file(&variable)?)?;
            saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(str::to_owned)
        });
        // Unlike `-v`, this spelling means nothing to `go build`, `go vet` or `go run`.
        let go = join([Some("-test.v=true".into()), go_flags]);
        let mut naming = Self { env: vec![("GOFLAGS", go.join(" "))], files: Vec::new() };

        // Pytest and Node both read a double-quoted word, with `\` as the escape.
        let quoted = |name: &str| {
            let path = reports.join(name).to_str()?.replace('\\', r"\\").replace('"', "\\\"");
            Some(format!("\"{path}\""))
        };
        if let (Some(xml), Some(hook)) = (quoted("pytest.xml"), quoted(NODE_HOOK)) {
            // Only the older family of the format says which file a test is in.
            let ours = format!("--junitxml={xml} -o junit_family=xunit1");
            let pytest = join([Some(ours), variable("PYTEST_ADDOPTS")]);
            let node = join([variable("NODE_OPTIONS"), Some(format!("--require {hook}"))]);
            naming
                .env
                .extend([("PYTEST_ADDOPTS", pytest.join(" ")), ("NODE_OPTIONS", node.join(" "))]);
            naming.files.push((reports.join(NODE_HOOK), include_str!("naming.js")));
        }
        naming
    }
}

/// Where `go env -w` saves its settings.
fn go_env_file(variable: &impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    path("GOENV").or_else(|| {
        let config = if cfg!(windows) {
            path("AppData")?
        } else if cfg!(target_os = "macos") {
            path("HOME")?.join("Library/Application Support")
        } else {
            path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config")))?
        };
        Some(config.join("go/env"))
    })
}

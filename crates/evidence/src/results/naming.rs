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

/// How a run may do less or more than its command says, where its runner lets us ask for that.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// The test files that matter. If there are none, all do.
    pub files: Vec<String>,
    /// The other test files that the command runs.
    pub others: Vec<String>,
    pub stops_at_failure: bool,
    /// A file that doesn't import must not keep the others from running.
    pub keeps_going: bool,
}

/// Well below what the system allows for one variable.
const MAX_FOCUS_BYTES: usize = 64 << 10;

impl Naming {
    /// `reports` is an empty directory for this run alone, outside the project, that the command
    /// can write. `variable` gives the user's environment, and `read_file` a file's text.
    pub fn new(
        reports: &Path,
        focus: &Focus,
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

        let quoted = |name: &str| reports.join(name).to_str().map(quote);
        if let (Some(xml), Some(hook), Some(json)) =
            (quoted("pytest.xml"), quoted(NODE_HOOK), quoted("rspec.json"))
        {
            // Only the older family of the format says which file a test is in.
            let ours = format!("--junitxml={xml} -o junit_family=xunit1{}", focus.for_pytest());
            let pytest = join([Some(ours), variable("PYTEST_ADDOPTS")]);
            let node = join([variable("NODE_OPTIONS"), Some(format!("--require {hook}"))]);
            let ours = format!("--format progress --format json --out {json}");
            let rspec = join([Some(ours), variable("SPEC_OPTS")]);
            let all = [("PYTEST_ADDOPTS", pytest), ("NODE_OPTIONS", node), ("SPEC_OPTS", rspec)];
            naming.env.extend(all.map(|(name, parts)| (name, parts.join(" "))));
            naming.files.push((reports.join(NODE_HOOK), include_str!("naming.js")));
        }
        if let (Some(dir), None) = (reports.to_str(), variable("VSTestLogger")) {
            // MSBuild reads each variable as a property.
            naming
                .env
                .extend([("VSTestLogger", "trx".into()), ("VSTestResultsDirectory", dir.into())]);
        }
        let files = focus.files.join("\n");
        if !focus.others.is_empty() && files.len() <= MAX_FOCUS_BYTES {
            naming.env.push(("REASONIX_TEST_FILES", files));
        }
        naming
    }

    /// The command, with a flag for the one runner that takes none from the environment.
    pub fn command(command: &str, reports: &Path) -> String {
        let path = reports.join("phpunit.xml");
        let path =
            path.to_str().filter(|it| !it.contains(['$', '`']) && !command.contains("--log-junit"));
        let Some(path) = path else { return command.into() };
        let phpunit =
            pattern!(r"(?:^|[;&|(]\s*)(?:php\s+)?(?:[\w.\\/-]*[\\/])?phpunit(?:\.phar)?(\s|$)");
        let with_flag = |found: &regex::Captures<'_>| {
            format!("{} --log-junit {}{}", found[0].trim_end(), quote(path), &found[1])
        };
        phpunit.replace(command, with_flag).into_owned()
    }
}

impl Focus {
    /// Pytest would run a file twice if we named it beside its folder, so we name the others.
    fn for_pytest(&self) -> String {
        let mut flags = String::new();
        flags += if self.stops_at_failure { " -x" } else { "" };
        flags += if self.keeps_going { " --continue-on-collection-errors" } else { "" };
        for other in self.others.iter().filter(|file| file.ends_with(".py")) {
            if flags.len() < MAX_FOCUS_BYTES {
                flags.extend([" --ignore=", &quote(other)]);
            }
        }
        flags
    }
}

/// Pytest, RSpec, Node and shells all read a double-quoted word, with `\` as the escape.
fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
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

//! Finds a project's test command, for `verify: "auto"`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use reasonix_base::Hint;
use serde_json::Value;

use super::Directory;

/// What each of the finders below looks for.
const LOOKED_FOR: &str = "a test script in package.json, pytest's settings or test_*.py files, \
    Cargo.toml, go.mod, pom.xml, build.gradle, .rspec, phpunit.xml, a .NET project, a CMake build, \
    Playwright's config, and a test or check target in a Makefile";

/// How far below a folder such as `tests` we look for Python's test files.
const MAX_TEST_DEPTH_LEVELS: usize = 3;

/// The command that runs the tests from the job's directory: those of the nearest folder, from
/// there up to the project's root, that has any.
pub(crate) fn find(directory: &Directory) -> Result<String> {
    let Directory { project, cwd } = directory;
    // A folder of tests isn't where they are run from, so loose test files count only after all else.
    for loose_tests in [false, true] {
        for (dir, up) in (TestFolder { dir: cwd, project }).upwards() {
            if let Some(command) = (TestFolder { dir, project }).command(loose_tests)? {
                return Ok(match up.strip_suffix('/') {
                    Some(up) => format!("cd {} && {command}", native(up)),
                    None => command,
                });
            }
        }
    }
    let above =
        if cwd == project { String::new() } else { format!(" or up to {}", project.display()) };
    let cause = format!(
        "verify is \"auto\", but no test command was found in {}{above}. We looked for {LOOKED_FOR}. \
         Tests in a subfolder are found only from there.",
        cwd.display()
    );
    bail!(Hint::Pass { value: "the command", argument: "verify" }.because(cause))
}

/// A folder that tests may be run from.
#[derive(Clone, Copy)]
struct TestFolder<'a> {
    dir: &'a Path,
    project: &'a Path,
}

impl<'a> TestFolder<'a> {
    /// With several languages in one folder, all are run, since the task may touch any of them.
    fn command(self, loose_tests: bool) -> Result<Option<String>> {
        let found = [self.cargo(), self.go(), self.python(loose_tests), self.node()?, self.java()];
        let commands: Vec<String> = found.into_iter().flatten().collect();
        // A Makefile's own target may set up what the remaining runners need.
        Ok(if commands.is_empty() {
            self.make().or_else(|| self.others())
        } else {
            Some(commands.join(" && "))
        })
    }

    fn cargo(self) -> Option<String> {
        // Otherwise one old failure would hide every later test binary.
        self.text("Cargo.toml").map(|manifest| {
            let is_workspace = manifest.lines().any(|line| line.starts_with("[workspace"));
            format!("cargo test{} --no-fail-fast", if is_workspace { " --workspace" } else { "" })
        })
    }

    fn go(self) -> Option<String> {
        self.has(&["go.mod"]).then(|| "go test ./...".into())
    }

    fn python(self, loose_tests: bool) -> Option<String> {
        let mentions = |name| self.text(name).is_some_and(|text| text.contains("pytest"));
        let configured = self.has(&["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"])
            || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().any(mentions);
        let is_package = self.has(&["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]);
        // Run from inside `tests`, they could not import the code beside that folder.
        let in_tests = self.dir != self.project && is_tests_folder(self.dir);
        let may_have_tests = is_package || (loose_tests && !in_tests);
        let tests =
            if may_have_tests && !configured { python_tests(self.dir, 0) } else { Vec::new() };
        if !configured && tests.is_empty() {
            return None;
        }
        let (scripts, suffix) = if cfg!(windows) { ("Scripts", ".exe") } else { ("bin", "") };
        let venv = [".venv", "venv", "env"].into_iter().find_map(|name| {
            let up = self.nearest(&format!("{name}/{scripts}/pytest{suffix}"))?;
            Some(native(&format!("{up}{name}/{scripts}/python")))
        });
        // Unlike `pytest`, `python -m pytest` lets tests import code that isn't installed.
        let python = if cfg!(windows) { "python" } else { "python3" };
        let pytest = folder_on_path("pytest");
        // A lock file may be there for other people, who have its tool.
        let manages = |tool: &str| {
            let is_only_way = venv.is_none() && pytest.is_none();
            self.nearest(&format!("{tool}.lock")).is_some()
                && (is_only_way || folder_on_path(tool).is_some())
        };
        Some(if manages("uv") {
            "uv run python -m pytest".into()
        } else if let Some(python) = &venv {
            format!("{python} -m pytest")
        } else if manages("poetry") {
            "poetry run python -m pytest".into()
        } else if pytest.is_some() && pytest != folder_on_path(python) {
            "pytest".into()
        } else if pytest.is_none()
            && let Some(arguments) = self.unittest(&tests)
        {
            format!("{python} -m unittest{arguments}")
        } else {
            format!("{python} -m pytest")
        })
    }

    /// The arguments with which Python's own runner finds all these files, if all are written for it.
    fn unittest(self, tests: &[PathBuf]) -> Option<String> {
        let start_of = |file: &PathBuf| {
            let text = self.text(file)?;
            let is_named_for_it = file.file_name()?.to_str()?.starts_with("test");
            // From where it starts, it goes down into packages only.
            let mut above = file.ancestors().skip(1);
            let start = above.find(|dir| *dir == self.dir || !dir.join("__init__.py").exists())?;
            // It would pass over a test that is a plain function.
            let is_written_for_it = text.contains("TestCase") && !text.contains("\ndef test");
            if !is_named_for_it || !is_written_for_it || text.contains("pytest") {
                return None;
            }
            start.strip_prefix(self.dir).ok()?.to_str().map(str::to_owned)
        };
        let starts: BTreeSet<String> = tests.iter().map(start_of).collect::<Option<_>>()?;
        match Vec::from_iter(starts.iter().map(String::as_str))[..] {
            [""] => Some(String::new()),
            [start @ ("tests" | "test" | "src")] => Some(format!(" discover -s {start}")),
            _ => None,
        }
    }

    fn node(self) -> Result<Option<String>> {
        let Some(package) = self.package()? else { return Ok(None) };
        let script = package["scripts"]["test"].as_str().unwrap_or_default();
        // `npm init` writes a script that only says that there are no tests.
        let has_script = !script.trim().is_empty() && !script.contains("no test specified");
        let mut folders = self.upwards().map(|(dir, _)| TestFolder { dir, ..self });
        Ok(match (folders.find_map(TestFolder::package_manager).unwrap_or("npm"), has_script) {
            ("bun", true) => Some("bun run test".into()),
            ("bun", false) if self.has(&["bun.lock", "bun.lockb"]) => Some("bun test".into()),
            (manager, true) if self.npm_stands_in_for(manager) => Some("npm test".into()),
            (manager, true) => Some(format!("{manager} test")),
            (_, false) => None,
        })
    }

    /// Once the packages are installed, npm can run the script of a manager that is missing.
    fn npm_stands_in_for(self, manager: &str) -> bool {
        self.dir.join("node_modules").is_dir()
            && folder_on_path(manager).is_none()
            && folder_on_path("npm").is_some()
    }

    fn package(self) -> Result<Option<Value>> {
        let package = self.text("package.json").map(|text| serde_json::from_str(&text)).transpose();
        package.with_context(|| {
            let path = self.dir.join("package.json");
            format!(
                "verify is \"auto\", but {} is not JSON. Pass the command as verify",
                path.display()
            )
        })
    }

    fn package_manager(self) -> Option<&'static str> {
        const LOCK_FILES: [(&str, &[&str]); 4] = [
            ("pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]),
            ("yarn", &["yarn.lock"]),
            ("bun", &["bun.lock", "bun.lockb"]),
            ("npm", &["package-lock.json"]),
        ];
        let package = self.package().ok().flatten().unwrap_or_default();
        let declared = package["packageManager"].as_str().and_then(|it| it.split('@').next());
        let by_name = LOCK_FILES.iter().find(|(name, _)| declared == Some(name));
        by_name.or_else(|| LOCK_FILES.iter().find(|(_, files)| self.has(files))).map(|it| it.0)
    }

    fn java(self) -> Option<String> {
        let tool = |wrapper: &str, installed: &str| match self.nearest(wrapper) {
            Some(up) if up.is_empty() => native(&format!("./{wrapper}")),
            Some(up) => native(&format!("{up}{wrapper}")),
            None => installed.to_owned(),
        };
        if self.has(&["pom.xml"]) {
            return Some(format!("{} -B test", tool("mvnw", "mvn")));
        }
        let files = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
        self.has(&files).then(|| format!("{} test --continue", tool("gradlew", "gradle")))
    }

    fn others(self) -> Option<String> {
        let names = || fs::read_dir(self.dir).into_iter().flatten().flatten().map(|it| it.path());
        let is_dotnets = |path: PathBuf| {
            path.extension()
                .is_some_and(|it| ["sln", "slnx", "csproj", "fsproj"].iter().any(|end| it == *end))
        };
        let is_playwrights =
            |path: PathBuf| path.file_stem().is_some_and(|it| it == "playwright.config");
        Some(if self.has(&[".rspec", "spec/spec_helper.rb"]) {
            String::from(if self.has(&["Gemfile"]) { "bundle exec rspec" } else { "rspec" })
        } else if self.has(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]) {
            native(if self.has(&["vendor/bin/phpunit"]) { "vendor/bin/phpunit" } else { "phpunit" })
        } else if names().any(is_dotnets) {
            "dotnet test".into()
        } else if self.has(&["build/CTestTestfile.cmake"]) {
            "cmake --build build && ctest --test-dir build --output-on-failure".into()
        } else if names().any(is_playwrights) {
            "npx --no playwright test".into()
        } else {
            let is_installed = |runner: &&str| self.has(&[&format!("node_modules/.bin/{runner}")]);
            format!("npx --no {}", ["ava", "jasmine"].into_iter().find(is_installed)?)
        })
    }

    fn make(self) -> Option<String> {
        let makefile =
            ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|it| self.text(it))?;
        let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#']));
        let rules = rules.filter_map(|line| line.split_once(':'));
        let targets: Vec<&str> = rules
            .filter(|(left, right)| {
                !left.contains('=') && !right.trim_start_matches(':').starts_with('=')
            })
            .flat_map(|(left, _)| left.split_whitespace())
            .collect();
        let target = ["test", "tests", "check"].into_iter().find(|it| targets.contains(it))?;
        Some(format!("make {target}"))
    }

    /// This folder and those above it in the project, each with the `../` that lead to it.
    fn upwards(self) -> impl Iterator<Item = (&'a Path, String)> {
        let inside = self.dir.ancestors().take_while(move |dir| dir.starts_with(self.project));
        inside.enumerate().map(|(levels, dir)| (dir, "../".repeat(levels)))
    }

    /// The `../` that lead to the nearest folder with this file.
    fn nearest(self, file: &str) -> Option<String> {
        self.upwards().find(|(dir, _)| dir.join(file).is_file()).map(|(_, up)| up)
    }

    fn has(self, files: &[&str]) -> bool {
        files.iter().any(|file| self.dir.join(file).is_file())
    }

    fn text(self, file: impl AsRef<Path>) -> Option<String> {
        let path = self.dir.join(file);
        // Opening a named pipe would block.
        if !path.is_file() {
            return None;
        }
        let bytes = fs::read(path).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

fn is_tests_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "tests" || name == "test")
}

/// The files that are named as pytest expects: here, or in a `tests` folder here or in a package.
fn python_tests(dir: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let leads_to_tests = is_tests_folder(&path)
                || is_tests_folder(dir)
                || path.ends_with("src")
                || path.join("__init__.py").exists();
            if leads_to_tests && depth < MAX_TEST_DEPTH_LEVELS {
                files.extend(python_tests(&path, depth + 1));
            }
        } else if let Some(stem) = name.to_str().and_then(|name| name.strip_suffix(".py"))
            && (stem.starts_with("test_") || stem.ends_with("_test"))
        {
            files.push(path);
        }
    }
    files
}

fn folder_on_path(program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).find(|dir| dir.join(&file).is_file())
}

/// A relative path as this system's shell takes it.
fn native(path: &str) -> String {
    reasonix_base::shell::spelled(path.as_ref())
}

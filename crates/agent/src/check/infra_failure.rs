//! Failures of a check that are not the code's fault, such as a missing tool. Paying a model to
//! repair them would be waste.

use derive_more::Display;
use reasonix_base::one_line;
use reasonix_evidence::{Run, citations};
use reasonix_jobs::Cause;
use reasonix_sandbox::{Exit, Obstacle};
use serde::{Deserialize, Serialize};

use crate::tree::shell::Finished;

/// What shells exit with for a program that is missing, and for one that cannot be run.
const NOT_FOUND: i32 = 127;
pub(super) const NOT_EXECUTABLE: i32 = 126;

const MAX_QUOTE_CHARS: usize = 200;

/// Why a check could not test the code.
#[derive(Clone, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InfraFailure {
    #[display(
        "it timed out before the job and after it. Pass a command that ends by itself, or raise \
         verify_timeout_ms, then resume the job"
    )]
    TimedOut,
    /// The command was never started, for this reason.
    #[display("{}", _0.trim_end_matches('.'))]
    Refused(String),
    #[display("{}", _0.to_string().trim_end_matches('.'))]
    Sandbox(Obstacle),
    /// A program, a script or a target isn't there. This is the line that says so.
    #[display(
        "{}. Install what is missing or correct verify, then resume the job",
        _0.trim_end_matches('.')
    )]
    MissingProgram(String),
    /// The command names this file, which isn't there.
    #[display("it names {_0}, which doesn't exist. Correct verify, then resume the job")]
    MissingFile(String),
    /// The runner fails because it finds no tests.
    #[display("it finds no tests. Correct verify, then resume the job")]
    NoTests,
}

impl InfraFailure {
    pub(super) fn of(command: &str, finished: &Finished, run: &Run) -> Option<Self> {
        if finished.output.exit == Exit::TimedOut {
            return Some(Self::TimedOut);
        }
        // Tests that cannot reach their server often skip themselves, without a word.
        let mut refused = finished.output.refused.iter();
        let unreached = refused.find(|it| it.is_connection() && run.results.ran_no_test());
        if let Some(obstacle) = finished.output.cause.as_ref().or(unreached) {
            return Some(Self::Sandbox(obstacle.clone()));
        }
        if run.passes() || run.ran() > 0 {
            return None;
        }
        let output = finished.for_host();
        let telling = output.lines().find(|line| names_missing_runner(command, line));
        let is_missing = matches!(run.exit, NOT_FOUND | NOT_EXECUTABLE) || telling.is_some();
        let line = telling.or(output.lines().next_back()).unwrap_or_default();
        is_missing.then(|| Self::MissingProgram(one_line(line, MAX_QUOTE_CHARS)))
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        match self {
            Self::Refused(_) => Some(Cause::Setup),
            Self::Sandbox(obstacle) => obstacle.is_connection().then_some(Cause::Network),
            Self::TimedOut | Self::MissingProgram(_) | Self::MissingFile(_) | Self::NoTests => {
                Some(Cause::VerifyCommand)
            }
        }
    }

    /// The program that `command` starts by name and that isn't installed, such as `pytset` in
    /// `cd api && pytset -q` or in `python -m pytset`. A path like `./run` is not one of these, as
    /// it belongs to the project.
    pub(super) fn uninstalled_program(&self, command: &str) -> Option<String> {
        let Self::MissingProgram(line) = self else { return None };
        let is_missing = |name: &String| {
            line.contains(&format!(": {name}: ")) && line.contains("not found")
                || line.ends_with(&format!(": No module named {name}"))
        };
        shlex::split(command)?
            .into_iter()
            .filter(|word| !word.contains('/') && word.contains(char::is_alphabetic))
            .find(is_missing)
    }

    /// A file that the command names, that its output speaks of, and that doesn't exist.
    pub(super) fn missing_file(
        command: &str,
        output: &str,
        exists: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let is_path = |word: &&str| {
            citations::is_file_name(word)
                && !word.starts_with('-')
                && word.chars().all(|c| c.is_alphanumeric() || "_-./@".contains(c))
        };
        let words = shlex::split(command)?;
        let paths = words.iter().filter_map(|word| word.trim_end_matches(';').split("::").next());
        let paths = paths.map(|path| path.trim_start_matches("./").trim_end_matches("..."));
        let missing = paths.filter(is_path).find(|path| output.contains(path) && !exists(path))?;
        Some(Self::MissingFile(missing.into()))
    }
}

/// Whether a line says that the thing to run is missing. `python -m pytest`, `make test` and `npm
/// run test` exit with an ordinary code then, and there is no file that we could look for.
fn names_missing_runner(command: &str, line: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    let mut modules = words.windows(2).filter(|pair| pair[0] == "-m").map(|pair| pair[1]);
    modules.any(|module| line.ends_with(&format!(": No module named {module}")))
        || words.iter().any(|word| line.contains(&format!("No rule to make target '{word}'.")))
        || line.contains("error: no such command: `")
        || line.contains("Missing script: \"")
        || line.contains("-c: line ") && line.contains("syntax error")
}

#[cfg(test)]
mod tests {
    use super::{InfraFailure, names_missing_runner};

    fn is_missing(command: &str, output: &str) -> bool {
        names_missing_runner(command, output)
            || InfraFailure::missing_file(command, output, |path| path == "check.sh").is_some()
    }

    #[test]
    fn only_a_program_that_the_command_itself_names_is_uninstalled() {
        for (command, line, name) in [
            ("cd api && pytset -q", "sh: 1: pytset: not found", Some("pytset")),
            ("CI=1 pytset", "bash: line 1: pytset: command not found", Some("pytset")),
            ("python -m pytset", "/usr/bin/python: No module named pytset", Some("pytset")),
            ("./run", "sh: 1: ./run: not found", None),
            ("sh check.sh", "check.sh: 3: add: not found", None),
        ] {
            let found = InfraFailure::MissingProgram(line.into()).uninstalled_program(command);
            assert_eq!(found.as_deref(), name, "{command}");
        }
    }

    #[test]
    fn a_runner_that_is_not_there_is_told_from_a_test_that_fails() {
        for (command, output) in [
            ("python -m pytest", "/usr/bin/python: No module named pytest"),
            ("sh chek.sh", "sh: 0: cannot open chek.sh: No such file"),
            ("python t/a.py", "python: can't open file '/p/t/a.py': [Errno 2] No such file"),
            ("pytest -q t/a.py::test_b", "ERROR: file or directory not found: t/a.py::test_b"),
            ("make tests", "make: *** No rule to make target 'tests'.  Stop."),
            ("npm run check", "npm error Missing script: \"check\"\nnpm error"),
        ] {
            assert!(is_missing(command, output), "{output}");
        }
        for (command, output) in [
            ("python -m pytest", "ModuleNotFoundError: No module named 'calc'"),
            ("sh check.sh", "check.sh: cannot open data.txt"),
            ("make test", "make: *** No rule to make target 'a.c', needed by 'test'.  Stop."),
        ] {
            assert!(!is_missing(command, output), "{output}");
        }
    }
}

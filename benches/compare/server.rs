//! The command line of a server under test.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, iter};

use anyhow::{Context, Result, ensure};

/// How to start a server, from any directory.
#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Lines of the user's config, which only our server reads.
    pub(crate) settings: &'static str,
    /// The name that the host gives in the handshake.
    pub(crate) host: &'static str,
}

impl Server {
    pub(crate) fn ours(binary: &Path) -> Result<Self> {
        ensure!(binary.is_file(), "--server: {} is not a file.", binary.display());
        Ok(Self::new(path::absolute(binary)?, vec!["serve".into()]))
    }

    /// Splits the line as a shell would. Words that name files here keep naming them.
    pub(crate) fn other(line: &str) -> Result<Self> {
        let words = shlex::split(line).context("--baseline: a quote is not closed.")?;
        let (program, arguments) = words.split_first().context("--baseline is empty.")?;
        let found = find_program(program);
        let anchored = |word: &String| match path::absolute(word) {
            Ok(path) if path.is_file() => path.into(),
            _ => word.into(),
        };
        let program = found.with_context(|| format!("--baseline: cannot find {program}."))?;
        Ok(Self::new(program, arguments.iter().map(anchored).collect()))
    }

    pub(crate) fn with_variable(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let variables = self.variables.iter().cloned().chain(iter::once((name, value.into())));
        Self { variables: variables.collect(), ..self.clone() }
    }

    /// As on macOS: no watch on writes, and no mounts.
    pub(crate) fn unwatched(&self) -> Self {
        self.with_variable("REASONIX_NO_WATCH", "1").with_variable("REASONIX_NO_NAMESPACES", "1")
    }

    fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        Self { program, arguments, variables: Vec::new(), settings: "", host: "claude-code" }
    }
}

/// A program's full path, so that no timing includes the search for it.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let found = match name.contains('/') {
        true => Some(PathBuf::from(name)).filter(|path| path.is_file()),
        false => env::split_paths(&env::var_os("PATH")?)
            .map(|directory| directory.join(name))
            .find(|path| path.is_file()),
    };
    path::absolute(found?).ok()
}

//! Finds a project's test command, for `verify: "auto"`.

use anyhow::{Result, bail};

use super::Directory;

/// The command that runs the tests from the job's directory.
pub(super) fn find(directory: &Directory) -> Result<String> {
    bail!("Found no test command in {}. Pass one as verify.", directory.cwd.display())
}

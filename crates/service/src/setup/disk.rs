//! What the project's own disk can do. A folder shared with a container or a virtual machine can
//! differ from the rest of the machine, so each thing is tried there, in a folder that is then removed.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use reasonix_sandbox::{Command, Exit, Level, Policy, Sandbox};

use super::check::{Check, sentence};

/// A name in lower case, and one with an accent as one character.
const NAMES: [&str; 2] = ["name", "caf\u{e9}"];

pub(super) fn check(project: Option<&Path>, state: &Path, level: &Level) -> Check {
    let Some(project) = project else {
        return Check::note("Not checked. Run this in a project to check its disk.");
    };
    try_out(project, state, level)
        .unwrap_or_else(|error| Check::note(sentence(format!("{error:#}"))))
}

fn try_out(project: &Path, state: &Path, level: &Level) -> anyhow::Result<Check> {
    reasonix_base::create_private_dir(state)?;
    let folder_in = |dir: &Path| {
        let made = tempfile::Builder::new().prefix(".reasonix-setup-").tempdir_in(dir);
        made.with_context(|| format!("not checked, as nothing can be written in {}", dir.display()))
    };
    let (trial, scratch) = (folder_in(project)?, folder_in(state)?);
    let (trial, scratch) = (trial.path(), scratch.path());
    NAMES.iter().try_for_each(|name| fs::write(trial.join(name), "text\n"))?;

    if level.is_confined()
        && let Some(complaint) = sandbox_failure(trial, scratch)
    {
        return Ok(Check::failed(format!(
            "Commands cannot work on this disk in the sandbox ({complaint}). Move the project to \
             this system's own disk, rather than a folder shared with a container or under /mnt/c, \
             or set `sandbox = \"off\"`."
        )));
    }
    let names = match ["NAME", "cafe\u{301}"].map(|name| trial.join(name).exists()) {
        [false, false] => "Names differ by case.",
        [true, false] => "Names ignore case, which undo allows for.",
        [false, true] => "Names ignore Unicode form, which undo allows for.",
        [true, true] => "Names ignore case and Unicode form, which undo allows for.",
    };
    let copies = if reasonix_changes::can_clone(trial, scratch) {
        "Files are cloned, so private copies and old bytes take no space until a file changes."
    } else {
        "Files cannot be cloned to the state directory, so private copies and old bytes take space."
    };
    Ok(Check::passed(format!("{names} {copies}")))
}

/// Why a confined command cannot read and create files in `dir`, if it cannot. It uses only the
/// shell's builtins, so that a program missing from `PATH` is not blamed on the disk.
fn sandbox_failure(dir: &Path, scratch: &Path) -> Option<String> {
    let (temp, cache) = (scratch.join("temp"), scratch.join("cache"));
    let policy = Policy { project: dir.into(), temp, cache, ..Policy::default() };
    let command = Command {
        script: format!("read -r line < {} && echo $line > copy", NAMES[0]),
        cwd: dir.into(),
        variables: Vec::new(),
        timeout: Duration::from_secs(60),
        spill: scratch.join("output"),
    };
    match Sandbox::new(policy).and_then(|sandbox| sandbox.run(&command, &|| false)) {
        Ok(output) if output.exit == Exit::Code(0) => None,
        Ok(output) => Some(reasonix_base::one_line(&String::from_utf8_lossy(&output.head), 200)),
        Err(error) => Some(error.to_string()),
    }
}

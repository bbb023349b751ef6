//! Generated repositories, and timing plain programs in them.

use std::fmt::Write;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reasonix_testkit::Scratch;

use crate::session::millis;

/// A repository of so many Python files, 50 to a folder. A function takes about 150 bytes.
pub(crate) fn generated(files: usize, functions: usize) -> Scratch {
    let project = Scratch::with_git();
    for file in 0..files {
        let mut text = format!("MODULE = \"module_{file}_name\"\n");
        for function in 0..functions {
            let _ = write!(
                text,
                "\n\ndef handle_{file}_{function}(request, retries={function}):\n    \
                 \"\"\"Pass the request on, and count the attempt.\"\"\"\n    \
                 return request.forward(MODULE, retries + 1)\n"
            );
        }
        project.write(format!("src/part{}/group{}/m{file}.py", file / 2500, file / 50), text);
    }
    commit(&project);
    project
}

/// Commits everything into one pack, as in a clone, and leaves no work going on in the background.
pub(crate) fn commit(project: &Scratch) {
    project.write(".gitignore", ".reasonix/\n.pytest_cache/\n__pycache__/\n");
    project.git(&["config", "gc.auto", "0"]);
    project.git(&["-c", "core.bigFileThreshold=1", "add", "--all"]);
    project.commit("Start");
    flush(project);
}

/// Writes new files out to the disk, so that no timing pays for that.
pub(crate) fn flush(project: &Scratch) {
    let _ = Command::new("sync").arg("--file-system").arg(project.root()).status();
}

/// Runs a program that must succeed, and returns its output.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("Cannot run {name}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{name} failed:\n{text}");
    Ok(text)
}

/// The milliseconds that a program takes, whose output must hold `expected`.
pub(crate) fn time(command: &mut Command, expected: &str) -> Result<f64> {
    let started = Instant::now();
    let output = run(command)?;
    let elapsed = millis(started.elapsed());
    ensure!(output.contains(expected), "The output lacks {expected:?}: {output}");
    Ok(elapsed)
}

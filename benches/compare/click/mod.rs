//! A real repository: click 8.1.8, with pytest to test it.

pub(crate) mod tasks;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use reasonix_testkit::Scratch;

use crate::project::{commit, run};

const ARCHIVE: &str = "click-8.1.8.tar.gz";

/// The downloads, which stay in Cargo's scratch folder for the next run.
pub(crate) struct Click {
    folder: PathBuf,
}

impl Click {
    pub(crate) fn download() -> Result<Self> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("click-8.1.8");
        fs::create_dir_all(&folder)?;
        let pip = |arguments: &str| {
            let mut pip = Command::new("python3");
            run(pip.args(["-m", "pip"]).args(arguments.split(' ')).current_dir(&folder))
                .context("The benchmark needs python3 with pip, to fetch click and pytest")
        };
        // The archive comes last, so that its presence means that both are whole.
        if !folder.join(ARCHIVE).exists() {
            pip("install --upgrade --target pytest pytest==8.3.4")?;
            pip("download --no-deps --no-binary click click==8.1.8")?;
        }
        Ok(Self { folder })
    }

    /// What `PYTHONPATH` must be for the tests to run.
    pub(crate) fn python_path(&self) -> OsString {
        let mut path = OsString::from("src:");
        path.push(self.folder.join("pytest"));
        path
    }

    /// A new repository, as released.
    pub(crate) fn checkout(&self) -> Result<Scratch> {
        let project = Scratch::with_git();
        let mut tar = project.command("tar");
        tar.args(["--strip-components=1", "--no-same-owner", "-xzf"]);
        run(tar.arg(self.folder.join(ARCHIVE)))?;
        commit(&project);
        Ok(project)
    }
}

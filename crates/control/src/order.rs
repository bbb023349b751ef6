//! What a worker process is told when it starts.

use std::path::PathBuf;

use reasonix_jobs::{JobId, Remark, Spec};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// All that a worker needs to know. Only `spec` is stored with the job.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub spec: Spec,
    pub settings: Settings,
    /// What the host should be told along with the result.
    pub remarks: Vec<Remark>,
    /// Cancel the job when its [`crate::Tether`] is dropped, or the process that holds it dies.
    pub tethered: bool,
    /// For a child in its parent's private copy: the directories that the copy shares with the
    /// project.
    pub shared: Vec<PathBuf>,
    /// For a review: the change to read.
    pub material: Material,
}

impl Order {
    /// An order for a job that outlives whoever starts it.
    pub fn new(spec: Spec, mut settings: Settings) -> Self {
        let glob =
            spec.examples_file.as_ref().map(|file| file.to_string_lossy().replace('\\', "/"));
        if let Some(glob) = glob.filter(|glob| !settings.hide.globs.contains(glob)) {
            // The plan file is hidden for its examples. It is also revealed to the redactor, or its
            // prompts would be redacted as secrets.
            settings.reveal.push(glob.clone());
            settings.hide.globs.push(glob);
        }
        let (remarks, shared, material) = Default::default();
        Self { spec, settings, remarks, tethered: false, shared, material }
    }
}

/// The change that a review is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Material {
    /// The diff, in parts that one reviewer can hold.
    pub parts: Vec<String>,
    /// Every file of the whole change.
    pub paths: Vec<String>,
    /// Binary and lock files, which no reviewer is shown.
    pub skipped: Vec<String>,
    /// The isolated job whose changes the reviewer must see in place.
    pub job: Option<JobId>,
}

//! Which sessions and jobs count.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(super) struct ReportScope {
    /// `None` for every project.
    pub(super) project: Option<PathBuf>,
    pub(super) days: u16,
    pub(super) since: Timestamp,
    pub(super) zone: TimeZone,
}

impl ReportScope {
    pub(super) fn includes(&self, directory: Option<&Path>) -> bool {
        let Some(project) = &self.project else { return true };
        let real = |directory: &Path| dunce::canonicalize(directory).unwrap_or(directory.into());
        directory.is_some_and(|directory| real(directory).starts_with(project))
    }
}

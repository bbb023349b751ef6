//! Changes that lie outside what a job was allowed to touch.

use reasonix_base::folders::{self, Folder};
use reasonix_changes::ChangeKind;
use reasonix_control::Stop;
use reasonix_evidence::sides;
use reasonix_jobs::{AboutCheck, Remark, Severity, Spec};
use reasonix_workspace::WriteScope;

use super::edits::{Edits, FileEdit};

/// Files named one by one when a job has left its scope. A build can write thousands.
const MAX_STRAY_FILES: usize = 10;

/// Remarks on writes outside `write` and in installed packages. Each is a suspicion, or a warning
/// if someone else may have made the change.
pub(super) fn remarks(spec: &Spec, edits: &Edits<'_>) -> Result<Vec<Remark>, Stop> {
    let mut remarks = strays(spec, &edits.all)?;
    remarks.extend(edits.patched.iter().take(MAX_STRAY_FILES).map(|it| patched_package(spec, it)));
    Ok(remarks)
}

/// Changes outside `write`. The file tools refuse those, so a command made them.
fn strays(spec: &Spec, edits: &[FileEdit]) -> Result<Vec<Remark>, Stop> {
    if spec.rights.write.is_empty() {
        return Ok(Vec::new());
    }
    let scope = WriteScope::new(&spec.rights.write)?;
    let outside = edits.iter().filter(|edit| !scope.allows(&edit.path));
    let remark = |FileEdit { file, path, .. }: &FileEdit| {
        // Running the tests is enough to make a package manager write its first lock file.
        if file.uncertain {
            Remark::warning(AboutCheck::MaybeOutsideWrite).at(path)
        } else if sides::is_lock_file(path) && file.kind == ChangeKind::Added {
            Remark::warning(AboutCheck::LockFileOutsideWrite).at(path)
        } else {
            Remark::new(Severity::Suspicion, AboutCheck::OutsideWrite).at(path)
        }
    };
    let mut remarks: Vec<_> = outside.map(remark).collect();
    // Suspicions go first, so that truncating the list never changes the outcome.
    remarks.sort_by_key(|remark| !remark.is_suspicious());
    remarks.truncate(MAX_STRAY_FILES);
    Ok(remarks)
}

/// A patch of an installed package is no suspicion where a `write` glob names its folder.
fn patched_package(spec: &Spec, path: &str) -> Remark {
    let mut globs = spec.rights.write.first().into_iter().flatten();
    let is_packages =
        |dir: &&str| *dir == "venv" || folders::by_name(dir) == Some(Folder::Dependencies);
    let is_granted =
        globs.any(|glob| path.split('/').filter(is_packages).any(|dir| glob.contains(dir)));
    let severity = if is_granted { Severity::Warning } else { Severity::Suspicion };
    Remark::new(severity, AboutCheck::PackagePatched).at(path)
}

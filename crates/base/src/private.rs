//! Our own files and directories, which only the user can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::io::{Context, Result, if_present, when_free};

/// Creates a directory, and any missing parents, for the user alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).doing("create", path)
}

/// Options for writing a file that, if it is created, is for the user alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

/// Replaces a file in one step, so that a reader sees the old bytes or the new, never a mix.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.as_file_mut().write_all(bytes)?;
        let (_, draft) = draft.keep()?;
        when_free(|| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    replace().doing("write", path)
}

/// Removes whatever is at a path, if anything is, even where a tool has made its directories
/// read-only, as Go does. Links are not followed.
pub fn remove_tree(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            if_present(fs::remove_file(path)).map(drop).doing("remove", path)
        }
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            make_writable(path);
            fs::remove_dir_all(path).doing("remove", path)
        }
        outcome => outcome.doing("remove", path),
    }
}

#[cfg(unix)]
fn make_writable(dir: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// On some of Windows' disks a read-only file, such as git's object, cannot be deleted.
#[cfg(windows)]
fn make_writable(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(found) if found.is_dir() => make_writable(&entry.path()),
            Ok(found) if found.is_file() && found.permissions().readonly() => {
                // It may be a hard link to the user's file, whose mode would change with it.
                if fs::remove_file(entry.path()).is_ok() {
                    continue;
                }
                let mut permissions = found.permissions();
                #[expect(clippy::permissions_set_readonly_false, reason = "it warns of Unix")]
                permissions.set_readonly(false);
                let _ = fs::set_permissions(entry.path(), permissions);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_a_file_and_nothing_are_all_removed() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().join(name);
        fs::create_dir(at("folder")).unwrap();
        for name in ["folder/inner", "file", "kept"] {
            fs::write(at(name), "text").unwrap();
        }

        for name in ["folder", "file", "missing", "kept/below"] {
            remove_tree(&at(name)).unwrap();
        }

        let left: Vec<_> = top.path().read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        assert_eq!(left, [at("kept")]);
    }
}

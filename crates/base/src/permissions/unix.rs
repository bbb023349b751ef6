//! Owners and extended attributes. Where the system refuses one, a file is as an editor's save
//! would leave it.

use std::fs::{File, Metadata};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use xattr::FileExt;

/// Where Linux keeps a file's access control list. If it weren't copied, the file's group would get
/// the permissions of the list's mask.
const ACCESS_LIST: &str = "system.posix_acl_access";

/// These attributes describe the old contents, so they aren't copied.
const OF_CONTENTS: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

pub(crate) fn copy_owner(original: &Metadata, file: &File) {
    // Only root may give a file away, but anyone may keep a group of their own.
    let _ = fchown(file, Some(original.uid()), Some(original.gid()))
        .or_else(|_| fchown(file, None, Some(original.gid())));
}

pub(crate) fn copy_attributes(original: &Path, file: &File) {
    let Ok(names) = xattr::list_deref(original) else { return };
    let mut names: Vec<_> = names.filter(|name| OF_CONTENTS.iter().all(|it| name != it)).collect();
    // The access list is set last, as it may take away our right to set other attributes.
    names.sort_by_key(|name| name == ACCESS_LIST);
    // A new file starts with its directory's default list, which the original may not have.
    let _ = file.remove_xattr(ACCESS_LIST);
    for name in names {
        if let Ok(Some(value)) = xattr::get_deref(original, &name) {
            let _ = file.set_xattr(name, &value);
        }
    }
}

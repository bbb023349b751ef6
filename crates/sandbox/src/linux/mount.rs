//! Mounts that are prepared first and attached later.

use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{CWD, FileType};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags,
};

use crate::unix::check;

pub(super) struct Mount(OwnedFd);

impl Mount {
    /// The mount that is at `/` now.
    pub(super) fn root() -> io::Result<Self> {
        Ok(Self(mount::open_tree(CWD, "/", OpenTreeFlags::OPEN_TREE_CLOEXEC)?))
    }

    /// A second view of `source` and all that is mounted below it.
    pub(super) fn bind(source: &Path, writable: bool) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE;
        let this = Self(mount::open_tree(CWD, source, flags)?);
        if !writable {
            this.make_read_only(true)?;
        }
        Ok(this)
    }

    /// A new file system. An option is `key=value` or a flag.
    pub(super) fn new(kind: &str, options: &[&str]) -> io::Result<Self> {
        let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
        for option in options {
            match option.split_once('=') {
                Some((key, value)) => mount::fsconfig_set_string(&context, key, value)?,
                None => mount::fsconfig_set_flag(&context, *option)?,
            }
        }
        mount::fsconfig_create(&context)?;
        Ok(Self(mount::fsmount(
            &context,
            FsMountFlags::FSMOUNT_CLOEXEC,
            MountAttrFlags::MOUNT_ATTR_NOSUID,
        )?))
    }

    /// Shows `lower`, and keeps changes in `upper`. `work` must be new, and on the same file system as `upper`.
    pub(super) fn overlay(lower: &Path, upper: &Path, work: &Path) -> io::Result<Self> {
        fs::create_dir_all(upper)?;
        fs::create_dir_all(work)?;
        // Naming the layers by descriptor spares us the option syntax's rules for `,` `:` and `\`.
        let layers = [fs::File::open(lower)?, fs::File::open(upper)?, fs::File::open(work)?];
        let option =
            |key: &str, layer: usize| format!("{key}=/proc/self/fd/{}", layers[layer].as_raw_fd());
        let (lower, upper, scratch) =
            (option("lowerdir", 0), option("upperdir", 1), option("workdir", 2));
        // Without `volatile`, every command would end by syncing the whole disk.
        let this = Self::new(
            "overlay",
            &[&lower, &upper, &scratch, "userxattr", "volatile", "index=off"],
        )?;
        // The kernel makes these with mode 000. If we are killed, their owner must still be able to delete them.
        for folder in ["work", "work/incompat", "work/incompat/volatile"] {
            let _ = fs::set_permissions(work.join(folder), fs::Permissions::from_mode(0o700));
        }
        Ok(this)
    }

    /// Mounts this at `target`, which is created if it is missing.
    pub(super) fn attach(&self, target: &Path) -> io::Result<()> {
        if !target.exists() {
            if FileType::from_raw_mode(rustix::fs::fstat(&self.0)?.st_mode).is_dir() {
                fs::create_dir_all(target)?;
            } else {
                target.parent().map(fs::create_dir_all).transpose()?;
                fs::File::create_new(target)?;
            }
        }
        Ok(mount::move_mount(&self.0, "", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
    }

    pub(super) fn make_read_only(&self, recursive: bool) -> io::Result<()> {
        // `struct mount_attr`: what to set, what to clear, propagation, and a user namespace.
        let attributes = [u64::from(MountAttrFlags::MOUNT_ATTR_RDONLY.bits()), 0, 0, 0];
        let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
        let (descriptor, size) = (self.0.as_raw_fd(), size_of_val(&attributes));
        // SAFETY: the path is a C string, and `attributes` is `size` bytes that outlive the call.
        check(unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                descriptor,
                c"".as_ptr(),
                flags,
                &attributes,
                size,
            )
        })
        .map(drop)
    }
}

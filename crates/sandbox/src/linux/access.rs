//! The Landlock ruleset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};

use reasonix_base::Context;

use crate::error::Result;
use crate::layout::{Access, Layout, Rules};
use crate::level::Level;

/// Directories that programs hard-code, and that every program shares where there is no mount namespace.
pub(super) const SHARED_TEMP: &[&str] = &["/tmp", "/dev/shm"];

/// The sockets through which the C library looks up users and groups.
pub(super) const USER_DATABASES: &[&str] = &["/run/systemd/userdb", "/var/lib/sss/pipes"];

/// The kernel's Landlock ABI version, or 0.
pub(super) fn landlock_version() -> u32 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag and no attributes, the call only returns a number.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, VERSION)
    }
    .max(0) as u32
}

/// The devices that commands may use: the harmless ones, and GPUs.
pub(super) fn devices() -> impl Iterator<Item = PathBuf> {
    const NAMES: &[&str] =
        &["null", "zero", "full", "random", "urandom", "tty", "dri", "dxg", "kfd"];
    let is_wanted = |name: &str| NAMES.contains(&name) || name.starts_with("nvidia");
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_wanted))
        .map(|entry| entry.path())
}

/// The layout's rules, and the system's own writable paths, for a command with no mount namespace.
pub(super) fn with_system_paths(layout: &Layout, level: &Level) -> Rules {
    let rules = layout.rules();
    // Landlock cannot deny a path below a directory that it allows. The guard can, but a read-only
    // job must not depend on the guard.
    let is_safe = |shared: &&&str| {
        if level.guard {
            return !frozen(layout).any(|path| path.starts_with(shared));
        }
        let mut ours = rules.0.iter().map(|(path, _)| path).chain(&layout.home);
        !ours.any(|path| path.starts_with(shared))
    };
    let system = SHARED_TEMP
        .iter()
        .filter(is_safe)
        .chain(&["/dev/ptmx", "/dev/pts"])
        .map(PathBuf::from)
        .chain(devices());
    Rules::new(system.map(|path| (path, Access::Write)).chain(rules.0.iter().cloned()))
}

/// Defence in depth behind the mounts, which already hide and protect paths. Landlock also forbids
/// changing the mounts.
pub(super) fn behind_mounts(layout: &Layout, rules: &Rules) -> Result<RulesetCreated> {
    let mut builder = Builder::new(layout)?;
    builder.grant(Path::new("/"), AccessFs::ReadFile.into(), &[])?;
    for (path, _) in rules.0.iter().filter(|(_, access)| *access == Access::Write) {
        builder.grant(path, write_rights(), &[])?;
    }
    Ok(builder.0)
}

/// As much of `rules` as Landlock can express.
pub(super) fn alone(layout: &Layout, rules: &Rules, level: &Level) -> Result<RulesetCreated> {
    let mut builder = Builder::new(layout)?;
    let hidden: Vec<_> = layout.hidden.iter().map(PathBuf::as_path).collect();
    let frozen: Vec<_> = frozen(layout).collect();
    builder.grant(Path::new("/"), AccessFs::ReadFile.into(), &hidden)?;
    for (path, access) in rules.0.iter().filter(|(path, _)| !path.is_symlink()) {
        match access {
            Access::Write => builder.grant(path, write_rights() | AccessFs::ReadFile, &frozen)?,
            Access::Read => builder.grant(path, AccessFs::ReadFile.into(), &hidden)?,
            Access::None => {}
        }
    }
    if level.guard {
        // The guard lets tools add working files here, and nothing else.
        for folder in &layout.dependencies {
            builder.grant(folder, write_rights(), &[])?;
        }
    }
    Ok(builder.0)
}

/// The directories in which nothing at all may change.
fn frozen(layout: &Layout) -> impl Iterator<Item = &Path> {
    let project = (layout.read_only || layout.view.is_some()).then_some(layout.project.as_path());
    project.into_iter().chain(layout.read_only.then(|| layout.tree()))
}

/// Every kind of write. Later versions add only `ioctl` on devices, which terminals need.
fn write_rights() -> BitFlags<AccessFs> {
    AccessFs::from_write(ABI::V3)
}

struct Builder(RulesetCreated);

impl Builder {
    /// Whatever an older kernel doesn't know is left out.
    fn new(layout: &Layout) -> Result<Self> {
        let (mut handled, mut scopes) =
            (write_rights() | AccessFs::ReadFile, BitFlags::from(Scope::Signal));
        if !layout.network {
            handled |= AccessFs::ResolveUnix;
            scopes |= Scope::AbstractUnixSocket;
        }
        let created = Ruleset::default()
            .handle_access(handled)
            .and_then(|ruleset| ruleset.scope(scopes)?.create());
        let mut this =
            Self(created.map_err(io::Error::other).doing("create", "a Landlock ruleset")?);
        if !layout.network {
            for path in USER_DATABASES
                .iter()
                .map(Path::new)
                .chain(layout.writable.iter().map(PathBuf::as_path))
            {
                this.grant(path, AccessFs::ResolveUnix.into(), &[])?;
            }
        }
        Ok(this)
    }

    /// Grants `rights` under `root`. An exception below it is made by granting each of its siblings instead.
    fn grant(&mut self, root: &Path, rights: BitFlags<AccessFs>, except: &[&Path]) -> Result<()> {
        let below: Vec<_> = except.iter().copied().filter(|path| path.starts_with(root)).collect();
        if below.is_empty() {
            if let Ok(descriptor) = PathFd::new(root) {
                let added = (&mut self.0).add_rule(PathBeneath::new(descriptor, rights));
                added.map_err(io::Error::other).doing("allow access to", root)?;
            }
        } else if !below.contains(&root) {
            // A symlink is judged by where it leads.
            let entries = fs::read_dir(root).into_iter().flatten().flatten();
            let listed =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            // A directory such as /home may be searchable but not listable.
            let on_the_way = below
                .iter()
                .filter_map(|path| path.ancestors().find(|step| step.parent() == Some(root)));
            let children: BTreeSet<_> =
                listed.map(|entry| entry.path()).chain(on_the_way.map(Path::to_owned)).collect();
            for child in children {
                self.grant(&child, rights, &below)?;
            }
        }
        Ok(())
    }
}

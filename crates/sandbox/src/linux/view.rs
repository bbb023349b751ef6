//! The file system as a command sees it in its mount namespace.

use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use rustix::mount::MountPropagationFlags;

use super::access::devices;
use super::mount::Mount;
use reasonix_base::Context;

use crate::error::Result;
use crate::layout::{Access, Layout, Rules};
use crate::policy::View;
use crate::protocol::Setup;

const TMP: &str = "/tmp";
/// How many folders of the real /tmp to show, at a mount each, where an overlay is not possible.
const MAX_TMP_FOLDERS: usize = 64;

enum Step {
    Show(Mount, Access),
    /// An empty directory or file takes the place of what is there.
    Hide,
}

/// Steps by target. The order of paths puts parents first, and a later step replaces one for the same path.
type Plan = BTreeMap<PathBuf, Step>;

/// Tries every kind of operation that [`build`] cannot do without, and tells whether an overlay can
/// keep its changes in `scratch`. Not every file system can hold them.
pub(super) fn try_out(scratch: Option<&Path>) -> Result<bool> {
    detach_from_host()?;
    let can_overlay = scratch.is_some_and(|scratch| {
        let [lower, upper, work] = ["lower", "upper", "work"].map(|name| scratch.join(name));
        fs::create_dir(&lower).and_then(|()| Mount::overlay(&lower, &upper, &work)).is_ok()
    });
    apply(system()?, false).map(|_| can_overlay)
}

/// Builds the view, and returns the access that it gives by path.
pub(super) fn build(setup: &Setup) -> Result<Rules> {
    let layout = &setup.layout;
    let rules = layout.rules();
    detach_from_host()?;
    let mut plan = system()?;
    if rules.access(Path::new(TMP)) != Access::Write {
        private_tmp(&mut plan, setup, &rules)?;
    }
    show_caches(&mut plan, setup)?;
    // The tree comes last, so that an isolated job's copy takes the place of the project.
    let (tree, elsewhere): (Vec<_>, Vec<_>) =
        rules.0.iter().partition(|(path, _)| path.starts_with(layout.tree()));
    for (source, access) in
        elsewhere.into_iter().chain(tree).filter(|(path, _)| path.parent().is_some())
    {
        let target = source
            .strip_prefix(layout.tree())
            .map_or(source.clone(), |inside| layout.project.join(inside));
        if *access == Access::None {
            plan.insert(target, Step::Hide);
        } else if source.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
            plan.insert(target, bind(source, *access)?);
        }
    }
    if let Some(view) = &layout.view {
        borrow_from_project(&mut plan, setup, view)?;
    } else if setup.level.overlays {
        show_dependencies(&mut plan, setup);
    }
    let empty = layout.temp.join("empty");
    fs::File::create(&empty).doing("create", &empty)?;
    let empty_views = plan
        .iter_mut()
        .filter(|(target, step)| matches!(step, Step::Hide) && is_file_in(layout, target));
    for (_, step) in empty_views {
        *step = Step::Show(Mount::bind(&empty, false).doing("mount", &empty)?, Access::None);
    }
    apply(plan, rules.access(Path::new("/")) == Access::Write)
}

/// Removes the overlays' working directories after a command.
pub(super) fn remove_work(setup: &Setup) {
    let scratch = setup.layout.view.iter().map(|view| &view.scratch);
    for base in scratch.chain([&setup.layout.temp]) {
        let _ = fs::remove_dir_all(work(base, setup));
    }
}

fn work(base: &Path, setup: &Setup) -> PathBuf {
    base.join(format!("work-{}", setup.id))
}

fn is_file_in(layout: &Layout, target: &Path) -> bool {
    target
        .strip_prefix(&layout.project)
        .map_or(target.is_file(), |inside| layout.tree().join(inside).is_file())
}

fn detach_from_host() -> Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    Ok(rustix::mount::mount_change("/", private).doing("detach the mounts under", "/")?)
}

fn bind(source: &Path, access: Access) -> Result<Step> {
    Ok(Step::Show(Mount::bind(source, access == Access::Write).doing("mount", source)?, access))
}

/// A /proc with only the command's processes, and a /dev with no disks or terminals of the host.
fn system() -> Result<Plan> {
    let mut plan = Plan::new();
    let fresh = [
        ("/proc", "proc", &[][..], Access::Read),
        ("/dev", "tmpfs", &["mode=755"], Access::Read),
        ("/dev/pts", "devpts", &["ptmxmode=666", "mode=620"], Access::Write),
        ("/dev/shm", "tmpfs", &["mode=1777"], Access::Write),
    ];
    for (target, kind, options, access) in fresh {
        plan.insert(
            target.into(),
            Step::Show(Mount::new(kind, options).doing("mount", target)?, access),
        );
    }
    for device in devices() {
        // A device can be written through a read-only mount, which only guards its owner and mode.
        let mount = Mount::bind(&device, false).doing("mount", &device)?;
        plan.insert(device, Step::Show(mount, Access::Write));
    }
    Ok(plan)
}

/// A /tmp where the real one can be read, since people keep checkouts and virtualenvs there, but writes are the job's own.
fn private_tmp(plan: &mut Plan, setup: &Setup, rules: &Rules) -> Result<()> {
    let layout = &setup.layout;
    let entries = |keep: fn(fs::FileType) -> bool| {
        let entries = fs::read_dir(TMP).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_type().is_ok_and(keep))
            .map(|entry| entry.path())
            .take(MAX_TMP_FOLDERS)
    };
    // These are shown as they are, so that a write beside the project fails as it would elsewhere.
    let mut real: Vec<_> =
        rules.0.iter().map(|(path, _)| path.clone()).chain(layout.home.clone()).collect();
    if layout.network {
        real.extend(entries(|kind| kind.is_socket()));
    }
    let step =
        match Mount::overlay(Path::new(TMP), &layout.tmp(), &work(&layout.temp, setup).join("tmp"))
        {
            Ok(overlay) => Step::Show(overlay, Access::Write),
            Err(_) => {
                real.extend(
                    env::split_paths(&env::var_os("PATH").unwrap_or_default())
                        .chain(entries(|kind| kind.is_dir())),
                );
                bind(&layout.tmp(), Access::Write)?
            }
        };
    plan.insert(TMP.into(), step);
    for top in real
        .iter()
        .filter_map(|path| Some(Path::new(TMP).join(path.strip_prefix(TMP).ok()?.iter().next()?)))
    {
        // Other programs' entries may vanish at any time.
        if let (false, Some(step)) = (
            plan.contains_key(&top),
            (!top.is_symlink()).then(|| bind(&top, Access::Read).ok()).flatten(),
        ) {
            plan.insert(top, step);
        }
    }
    Ok(())
}

/// The user's caches, with the job's writes kept private.
fn show_caches(plan: &mut Plan, setup: &Setup) -> Result<()> {
    for (index, cache) in setup.layout.caches.overlays.iter().enumerate() {
        let work = work(&setup.layout.temp, setup).join(format!("cache-{index}"));
        let step = match Mount::overlay(&cache.users, &cache.private, &work) {
            Ok(overlay) => Step::Show(overlay, Access::Write),
            // A directory with a mount below it cannot be overlaid in a user namespace.
            Err(_) => bind(&cache.private, Access::Write)?,
        };
        plan.insert(cache.users.clone(), step);
    }
    Ok(())
}

/// A read-only job's dependency folders, with its writes kept private.
fn show_dependencies(plan: &mut Plan, setup: &Setup) {
    let layout = &setup.layout;
    for (index, folder) in layout.dependencies.iter().enumerate() {
        let name = format!("dependencies-{index}");
        let (upper, work) = (layout.temp.join(&name), work(&layout.temp, setup).join(&name));
        if let Ok(overlay) = Mount::overlay(folder, &upper, &work) {
            plan.entry(folder.clone()).or_insert(Step::Show(overlay, Access::Write));
        }
    }
}

/// Puts the real `.git` and the shared paths into an isolated job's copy.
fn borrow_from_project(plan: &mut Plan, setup: &Setup, view: &View) -> Result<()> {
    let layout = &setup.layout;
    let (git, place) = (layout.project.join(".git"), view.copy.join(".git"));
    if git.exists() && place.symlink_metadata().is_err() {
        let created = if git.is_dir() {
            fs::create_dir(&place)
        } else {
            fs::File::create_new(&place).map(drop)
        };
        created
            .or_else(|error| if place.exists() { Ok(()) } else { Err(error) })
            .doing("create", &place)?;
    }
    if git.exists() && !place.is_symlink() && git.is_dir() == place.is_dir() {
        plan.insert(git.clone(), bind(&git, Access::Read)?);
    }
    let is_plain =
        |name: &&PathBuf| name.components().all(|part| matches!(part, Component::Normal(_)));
    for (index, name) in view.shared.iter().filter(is_plain).enumerate() {
        let (real, place) = (layout.project.join(name), view.copy.join(name));
        let is_alike = |found: PathBuf| found == place && found.is_dir() == real.is_dir();
        if !real.exists() || !place.canonicalize().is_ok_and(is_alike) {
            continue;
        }
        let work = work(&view.scratch, setup).join(index.to_string());
        let is_writable = real.is_dir()
            && (!layout.read_only || layout.dependencies.contains(&real))
            && !plan.contains_key(&real);
        let step = match is_writable.then(|| Mount::overlay(&real, &place, &work)) {
            Some(Ok(overlay)) => Step::Show(overlay, Access::Write),
            _ => bind(&real, Access::Read)?,
        };
        plan.insert(real, step);
    }
    Ok(())
}

fn apply(plan: Plan, root_is_writable: bool) -> Result<Rules> {
    if !root_is_writable {
        Mount::root().and_then(|root| root.make_read_only(true)).doing("protect", "/")?;
    }
    let mut attached = Vec::new();
    for (target, step) in plan {
        let (mount, access) = match step {
            Step::Show(_, Access::None) if !target.exists() => continue,
            Step::Show(mount, access) => (mount, access),
            Step::Hide if !target.is_dir() => continue,
            Step::Hide => {
                (Mount::new("tmpfs", &["mode=755"]).doing("hide", &target)?, Access::None)
            }
        };
        let is_anothers = access == Access::Read && target.parent() == Some(Path::new(TMP));
        match mount.attach(&target) {
            // Its program has deleted it since it was listed.
            Err(error) if is_anothers && error.kind() == io::ErrorKind::NotFound => continue,
            attached => attached.doing("mount over", &target)?,
        }
        attached.push((target, mount, access));
    }
    link_devices().doing("fill", "/dev")?;
    // New file systems stay writable until now, to take the mount points of what lies below them.
    for (target, mount, _) in attached.iter().filter(|(.., access)| *access != Access::Write) {
        mount.make_read_only(false).doing("protect", target)?;
    }
    let root = root_is_writable.then(|| ("/".into(), Access::Write));
    Ok(Rules::new(attached.into_iter().map(|(target, _, access)| (target, access)).chain(root)))
}

fn link_devices() -> io::Result<()> {
    let links = [
        ("/dev/ptmx", "pts/ptmx"),
        ("/dev/fd", "/proc/self/fd"),
        ("/dev/stdin", "/proc/self/fd/0"),
        ("/dev/stdout", "/proc/self/fd/1"),
        ("/dev/stderr", "/proc/self/fd/2"),
    ];
    links
        .iter()
        .filter(|(link, _)| !Path::new(link).exists())
        .try_for_each(|(link, target)| symlink(target, link))
}

//! The file system as a command sees it in its mount namespace.

use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use rustix::mount::MountPropagationFlags;

use super::access::devices;
use super::mount::Mount;
use crate::error::{Context, Result};
use crate::helper::Request;
use crate::layout::{Access, Layout, Rules};
use crate::policy::View;

const TMP: &str = "/tmp";
/// How many folders of the real /tmp to show, at a mount each, where an overlay is not possible.
const MOST_TMP_FOLDERS: usize = 64;

enum Step {
    Show(Mount, Access),
    /// An empty directory or file takes the place of what is there.
    Hide,
}

/// Steps by target. The order of paths puts parents first, and a later step replaces one for the same path.
type Plan = BTreeMap<PathBuf, Step>;

/// Tries every kind of operation that [`build`] cannot do without.
pub(super) fn try_out() -> Result<()> {
    detach_from_host()?;
    apply(system()?, false).map(drop)
}

/// Builds the view, and returns the access that it gives by path.
pub(super) fn build(request: &Request) -> Result<Rules> {
    let layout = &request.layout;
    let rules = layout.rules();
    detach_from_host()?;
    let mut plan = system()?;
    if rules.access(Path::new(TMP)) != Access::Write {
        private_tmp(&mut plan, request, &rules)?;
    }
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
        borrow_from_project(&mut plan, request, view)?;
    }
    let empty = layout.temp.join("empty");
    fs::File::create(&empty).context("create", &empty)?;
    let empty_views = plan
        .iter_mut()
        .filter(|(target, step)| matches!(step, Step::Hide) && is_file_in(layout, target));
    for (_, step) in empty_views {
        *step = Step::Show(Mount::bind(&empty, false).context("mount", &empty)?, Access::None);
    }
    apply(plan, rules.access(Path::new("/")) == Access::Write)
}

/// Removes the overlays' working directories after a command.
pub(super) fn remove_work(request: &Request) {
    let scratch = request.layout.view.iter().map(|view| &view.scratch);
    for base in scratch.chain([&request.layout.temp]) {
        let _ = fs::remove_dir_all(work(base, request));
    }
}

fn work(base: &Path, request: &Request) -> PathBuf {
    base.join(format!("work-{}", request.id))
}

fn is_file_in(layout: &Layout, target: &Path) -> bool {
    target
        .strip_prefix(&layout.project)
        .map_or(target.is_file(), |inside| layout.tree().join(inside).is_file())
}

fn detach_from_host() -> Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    rustix::mount::mount_change("/", private).context("detach the mounts under", "/")
}

fn bind(source: &Path, access: Access) -> Result<Step> {
    Ok(Step::Show(Mount::bind(source, access == Access::Write).context("mount", source)?, access))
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
            Step::Show(Mount::new(kind, options).context("mount", target)?, access),
        );
    }
    for device in devices() {
        // A device can be written through a read-only mount, which only guards its owner and mode.
        let mount = Mount::bind(&device, false).context("mount", &device)?;
        plan.insert(device, Step::Show(mount, Access::Write));
    }
    Ok(plan)
}

/// A /tmp where the real one can be read, since people keep checkouts and virtualenvs there, but writes are the job's own.
fn private_tmp(plan: &mut Plan, request: &Request, rules: &Rules) -> Result<()> {
    let layout = &request.layout;
    let entries = |keep: fn(fs::FileType) -> bool| {
        let entries = fs::read_dir(TMP).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_type().is_ok_and(keep))
            .map(|entry| entry.path())
            .take(MOST_TMP_FOLDERS)
    };
    // These are shown as they are, so that a write beside the project fails as it would elsewhere.
    let mut real: Vec<_> =
        rules.0.iter().map(|(path, _)| path.clone()).chain(layout.home.clone()).collect();
    if layout.network {
        real.extend(entries(|kind| kind.is_socket()));
    }
    let step = match Mount::overlay(
        Path::new(TMP),
        &layout.tmp(),
        &work(&layout.temp, request).join("tmp"),
    ) {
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

/// Puts the real `.git` and the shared directories into an isolated job's copy.
fn borrow_from_project(plan: &mut Plan, request: &Request, view: &View) -> Result<()> {
    let layout = &request.layout;
    let (git, place) = (layout.project.join(".git"), view.copy.join(".git"));
    if git.exists() && place.symlink_metadata().is_err() {
        let created = if git.is_dir() {
            fs::create_dir(&place)
        } else {
            fs::File::create_new(&place).map(drop)
        };
        created
            .or_else(|error| if place.exists() { Ok(()) } else { Err(error) })
            .context("create", &place)?;
    }
    if git.exists() && !place.is_symlink() && git.is_dir() == place.is_dir() {
        plan.insert(git.clone(), bind(&git, Access::Read)?);
    }
    let is_plain =
        |name: &&PathBuf| name.components().all(|part| matches!(part, Component::Normal(_)));
    for (index, name) in view.shared.iter().filter(is_plain).enumerate() {
        let (real, place) = (layout.project.join(name), view.copy.join(name));
        if !real.is_dir()
            || !place.canonicalize().is_ok_and(|found| found == place && found.is_dir())
        {
            continue;
        }
        let (upper, work) = (
            view.scratch.join("upper").join(name),
            work(&view.scratch, request).join(index.to_string()),
        );
        let is_writable = !layout.read_only && !plan.contains_key(&real);
        let step = match is_writable.then(|| Mount::overlay(&real, &upper, &work)) {
            Some(Ok(overlay)) => Step::Show(overlay, Access::Write),
            _ => bind(&real, Access::Read)?,
        };
        plan.insert(real, step);
    }
    Ok(())
}

fn apply(plan: Plan, root_is_writable: bool) -> Result<Rules> {
    if !root_is_writable {
        Mount::root().and_then(|root| root.make_read_only(true)).context("protect", "/")?;
    }
    let mut attached = Vec::new();
    for (target, step) in plan {
        let (mount, access) = match step {
            Step::Show(_, Access::None) if !target.exists() => continue,
            Step::Show(mount, access) => (mount, access),
            Step::Hide if !target.is_dir() => continue,
            Step::Hide => {
                (Mount::new("tmpfs", &["mode=755"]).context("hide", &target)?, Access::None)
            }
        };
        mount.attach(&target).context("mount over", &target)?;
        attached.push((target, mount, access));
    }
    link_devices().context("fill", "/dev")?;
    // New file systems stay writable until now, to take the mount points of what lies below them.
    for (target, mount, _) in attached.iter().filter(|(.., access)| *access != Access::Write) {
        mount.make_read_only(false).context("protect", target)?;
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

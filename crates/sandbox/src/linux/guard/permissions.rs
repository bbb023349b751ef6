//! Whether a command may read or change a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use rustix::io::Errno;

use super::resolve::Found;
use super::verdict::{Halt, Verdict};
use crate::duties::{Duties, Findings};
use crate::layout::paths::{PROTECTED, repository_of};
use crate::layout::{Access, Rules, hidden_below};
use crate::obstacle::Obstacle;
use crate::platform::access::SHARED_TEMP;

pub(super) struct Permissions {
    duties: Duties,
    /// The tree, as commands see it.
    tree: PathBuf,
    rules: Rules,
    /// Shared temp directories in which only the job's own entries may change.
    shared: Vec<&'static Path>,
    /// Entries there, and repositories, made by this helper's commands. File times are too coarse to tell for the newest.
    created: HashSet<PathBuf>,
}

impl Permissions {
    /// `granted` is what the kernel lets commands do.
    pub(super) fn new(duties: Duties, granted: Rules) -> Self {
        let Duties { layout, level, .. } = &duties;
        let tree = layout.visible_tree(level).to_owned();
        let own = layout.rules();
        let is_shared = |path: &&Path| !level.has_mount_view() && own.access(path) != Access::Write;
        let shared = SHARED_TEMP.iter().map(Path::new).filter(is_shared).collect();
        // A mount cannot protect a name that is not there yet.
        let protected = PROTECTED.iter().map(|name| (tree.join(name), Access::Read));
        let rules = Rules::new(protected.chain(granted.0));
        Self { duties, tree, rules, shared, created: HashSet::new() }
    }

    /// `path` relative to the tree, if it is in it.
    pub(super) fn in_tree<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.tree).ok()
    }

    pub(super) fn read(&self, file: &Found) -> Verdict {
        if file.kind != Some(FileType::RegularFile) {
            return Ok(());
        }
        self.check_globs(file)?;
        if self.rules.access(&file.path) == Access::None {
            return Err(self.stop(Obstacle::Credential(storable(&file.path))));
        }
        Ok(())
    }

    pub(super) fn write(&mut self, file: &Found, findings: &mut Findings) -> Verdict {
        self.check_globs(file)?;
        self.check_repository(&file.path)?;
        self.check_spelling(&file.path)?;
        if !self.duties.level.is_confined()
            || self.is_writable(&file.path)
            || self.is_working_file(file, findings)
        {
            return Ok(());
        }
        let (layout, path) = (&self.duties.layout, storable(&file.path));
        let obstacle = layout.obstacle(&self.rules, &self.tree, &path);
        // Another program's entry in a shared directory is writable only by the kernel's rules.
        let obstacle = obstacle.or_else(|| layout.obstacle(&layout.rules(), &self.tree, &path));
        Err(self.stop(obstacle.unwrap_or(Obstacle::Outside(path))))
    }

    /// Looks at what a directory takes along when it moves.
    pub(super) fn carry(&self, from: &Found, to: &Found, findings: &mut Findings) -> Verdict {
        if from.kind != Some(FileType::Directory) {
            return Ok(());
        }
        let Duties { hide, layout, .. } = &self.duties;
        if !hide.is_empty() {
            let (old, new) = (self.original(&from.path), self.original(&to.path));
            let stays_hidden = |path: &PathBuf| {
                path.strip_prefix(&old).is_ok_and(|below| hide.matches(&new.join(below)))
            };
            if let Some(path) = hidden_below(&old, hide).into_iter().find(|it| !stays_hidden(it)) {
                let shown = path.strip_prefix(&layout.project).unwrap_or(&path);
                return Err(Halt::refuse(Errno::ACCESS, Obstacle::Hidden(storable(shown))));
            }
        }
        let below = findings.working_files.iter().filter_map(|it| it.strip_prefix(&from.path).ok());
        let moved: Vec<_> = below.map(|it| to.path.iter().chain(it).collect::<PathBuf>()).collect();
        if findings.working_files.contains(&to.path) {
            findings.working_files.extend(moved);
        }
        Ok(())
    }

    pub(super) fn is_writable(&mut self, path: &Path) -> bool {
        let Some((root, Access::Write)) = self.rules.find(path) else { return false };
        if !self.shared.contains(&root.as_path()) {
            return true;
        }
        let entry = path.ancestors().find(|ancestor| ancestor.parent() == Some(root));
        entry.is_some_and(|entry| self.is_jobs_own(entry))
    }

    /// The rules name only the repositories near the top, as finding all would delay the first command.
    fn check_repository(&mut self, path: &Path) -> Verdict {
        let Some(repository) = repository_of(path, &self.tree) else { return Ok(()) };
        let is_open = self.duties.level.is_confined() && self.rules.access(path) == Access::Write;
        if !is_open || self.is_jobs_own(repository) {
            return Ok(());
        }
        Err(self.stop(Obstacle::Protected(storable(self.in_tree(path).unwrap_or(path)))))
    }

    /// On a disk that ignores case, `.GIT` is `.git`, and no rule or mount of that name covers it.
    fn check_spelling(&self, path: &Path) -> Verdict {
        let Some(inside) = self.in_tree(path) else { return Ok(()) };
        let top = inside.iter().next().unwrap_or_default();
        let is_misspelled =
            PROTECTED.iter().any(|name| top != *name && top.eq_ignore_ascii_case(name));
        if is_misspelled && self.duties.level.is_confined() {
            return Err(self.stop(Obstacle::Protected(storable(inside))));
        }
        Ok(())
    }

    /// Whether an entry was made since the job began, or is about to be.
    fn is_jobs_own(&mut self, entry: &Path) -> bool {
        if self.created.contains(entry) {
            return true;
        }
        match entry.symlink_metadata().and_then(|it| it.created().or_else(|_| it.modified())) {
            Ok(made) => self.duties.layout.started.is_some_and(|started| made > started),
            Err(_) => self.created.insert(entry.to_owned()),
        }
    }

    /// With no mount to keep them private, a tool may add files under a dot name in a dependency
    /// folder, and change those. They are removed afterwards.
    fn is_working_file(&self, file: &Found, findings: &mut Findings) -> bool {
        let mut folders = self.duties.layout.dependencies.iter();
        let below = folders.find_map(|folder| file.path.strip_prefix(folder).ok());
        let has_dot = below.is_some_and(|it| it.as_os_str().as_encoded_bytes().starts_with(b"."));
        if self.duties.level.has_mount_view() || !has_dot {
            return false;
        }
        if file.kind.is_none() {
            findings.working_files.insert(file.path.clone());
        }
        findings.working_files.contains(&file.path)
    }

    fn check_globs(&self, file: &Found) -> Verdict {
        let hide = &self.duties.hide;
        let mut names = file.links.iter().chain([&file.path]);
        match names.find(|name| !hide.is_empty() && hide.matches(&self.original(name))) {
            Some(name) => {
                let shown = self.in_tree(name).unwrap_or(name);
                Err(Halt::refuse(Errno::ACCESS, Obstacle::Hidden(storable(shown))))
            }
            None => Ok(()),
        }
    }

    /// Globs speak of the user's own files, not of a private copy or a mirrored cache.
    fn original(&self, path: &Path) -> PathBuf {
        let layout = &self.duties.layout;
        let mirrors = layout.caches.mirrors.iter().map(|it| (&it.private, &it.users));
        let mut copies = mirrors.chain([(&self.tree, &layout.project)]);
        let moved = copies.find_map(|(copy, real)| Some(real.join(path.strip_prefix(copy).ok()?)));
        moved.unwrap_or_else(|| path.to_owned())
    }

    /// Where a mount stands in the way, its own error is the one that programs expect.
    fn stop(&self, obstacle: Obstacle) -> Halt {
        match obstacle {
            _ if !self.duties.level.has_mount_view() => Halt::refuse(Errno::ACCESS, obstacle),
            Obstacle::Protected(_) => Halt::refuse(Errno::ROFS, obstacle),
            _ => Halt::foresee(obstacle),
        }
    }
}

/// An obstacle is stored as JSON, which holds only UTF-8.
fn storable(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

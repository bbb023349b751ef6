//! Decides whether a path may be changed.

use std::path::{Path, PathBuf};

use reasonix_base::Spellings;

use crate::confine::place::{Link, Place};
use crate::{Error, Result, Workspace};

/// A place inside the root that is neither protected nor secret.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) place: Place,
    pub(crate) relative: PathBuf,
}

impl Workspace {
    /// Applies every rule but the write globs, which judge files and not the directories around them.
    pub(crate) fn target(&self, path: &str, last: Link) -> Result<Target> {
        if self.read_only {
            return Err(Error::ReadOnlyJob(path.to_owned()));
        }
        let target = match self.admit(self.locate(Path::new(path), last)?) {
            Err(Error::Outside(_)) => return Err(Error::Outside(path.to_owned())),
            other => other?,
        };
        let spelled = Path::new(path).strip_prefix(&self.root.logical).unwrap_or(Path::new(path));
        if spelled.is_relative()
            && let Some(name) = self.protected.find(&self.cwd.logical, spelled)
        {
            return Err(Error::Protected { path: path.to_owned(), name: name.to_owned() });
        }
        self.refuse_linked_protected(&target.place)?;
        Ok(target)
    }

    pub(crate) fn admit(&self, place: Place) -> Result<Target> {
        let Ok(relative) = place.logical.strip_prefix(&self.root.logical).map(Path::to_owned)
        else {
            return Err(Error::Outside(place.shown));
        };
        if self.cwd.logical.starts_with(&place.logical) {
            Err(Error::Root)
        } else if let Some(name) = self.protected.find(&self.root.logical, &relative) {
            Err(Error::Protected { path: place.shown, name: name.to_owned() })
        } else if self.is_shared(&place.logical) {
            Err(Error::Shared(place.shown))
        } else if self.secrets.hides(&place.real) {
            Err(Error::Secret(place.shown))
        } else {
            Ok(Target { place, relative })
        }
    }

    pub(crate) fn check_scope(&self, target: &Target) -> Result<()> {
        self.write.refusal(&self.seen_from_cwd(&target.place.logical)).map_or(Ok(()), |allowed| {
            Err(Error::OutOfScope { path: target.place.shown.clone(), allowed: allowed.to_owned() })
        })
    }

    pub(crate) fn check_new_link(&self, link: &Target) -> Result<()> {
        let name = link.relative.file_name().and_then(|name| self.protected.starting_with(name));
        name.map_or(Ok(()), |name| {
            Err(Error::Protected { path: link.place.shown.clone(), name: name.to_owned() })
        })
    }

    /// Where `.claude` is a link to `config/claude`, the latter is protected too.
    fn refuse_linked_protected(&self, place: &Place) -> Result<()> {
        let spellings = Spellings::default();
        for directory in
            place.logical.ancestors().skip(1).take_while(|dir| dir.starts_with(&self.root.logical))
        {
            for name in self.protected.names() {
                let spelled = directory.join(name);
                let Ok(Place { logical, .. }) =
                    self.locate_with(&spelled, Link::Follow, &spellings)
                else {
                    continue;
                };
                let overlaps =
                    place.logical.starts_with(&logical) || logical.starts_with(&place.logical);
                // A link to the root or above would otherwise lock the whole project.
                if logical != spelled && overlaps && !self.root.logical.starts_with(&logical) {
                    return Err(Error::Protected { path: place.shown.clone(), name: name.clone() });
                }
            }
        }
        Ok(())
    }

    /// The directories above a target that don't exist yet, outermost first.
    pub(crate) fn missing_parents(&self, target: &Target) -> Result<Vec<Target>> {
        let mut missing = Vec::new();
        for relative in target.relative.ancestors().skip(1) {
            let place = self.below(&self.root, relative);
            match place.real.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => break,
                Ok(_) => return Err(Error::NotDirectory(place.shown)),
                Err(_) => missing.push(Target { place, relative: relative.to_owned() }),
            }
        }
        missing.reverse();
        Ok(missing)
    }
}

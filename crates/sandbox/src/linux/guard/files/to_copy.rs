//! Handles calls that name the real project, from a command that works in a private copy.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::FileType;
use rustix::io::Errno;

use super::{Answer, CallCheck, Follow, Found, Halt, Question, Verdict, failure, operations};
use crate::environment::pnpm;
use crate::obstacle::Obstacle;

impl CallCheck<'_> {
    /// The private copy's counterpart of a file of the real project. `None` if the copy only links
    /// to the real one.
    pub(super) fn counterpart(&self, real: &Found, follow: bool) -> Option<Found> {
        let redirect = self.files.redirect.as_ref()?;
        let path = redirect.in_copy(&real.path)?;
        let own = self.files.root.resolve(self.call, libc::AT_FDCWD, &path, follow).ok()?;
        let is_plain = matches!(own.kind, None | Some(FileType::RegularFile | FileType::Directory));
        (is_plain && redirect.is_in_copy(&own.path)).then_some(own)
    }

    /// Rewrites a call's first argument from a path in the real project to the same path in the
    /// copy.
    pub(super) fn lead_to_copy(&mut self, executes: bool) -> Verdict {
        let real = self.resolve(operations::path(0), Follow::Never).map_err(|_| Halt::LEAVE)?;
        // Only the folders above are resolved: Python finds its environment by the link's own name.
        let real = match self.files.redirect.as_ref().and_then(|it| it.in_copy(&real.path)) {
            Some(_) => real,
            None => self.resolve(operations::path(0), Follow::Always).map_err(|_| Halt::LEAVE)?,
        };
        let redirect = self.files.redirect.as_mut().ok_or(Halt::LEAVE)?;
        let own = redirect.in_copy(&real.path).ok_or(Halt::LEAVE)?;
        if redirect.rewrite(self.call, &own) {
            return Ok(());
        }
        redirect.has_strays |= !executes;
        if !executes || may_stand_in(&real.path, &own) {
            return Ok(());
        }
        let shown = real.path.to_string_lossy().into_owned();
        Err(Halt::refuse(Errno::ACCESS, Obstacle::RealProject(shown.into())))
    }

    /// pnpm lists each project's path in the user's store, and gives up if it cannot. The project is
    /// listed there already, and a copy would only leave a dead entry, so the call is skipped.
    pub(super) fn would_register_copy(&self, file: &Found) -> bool {
        let layout = &self.files.duties.layout;
        self.files.redirect.is_some()
            && pnpm::is_registration(&file.path, &layout.project, layout.home.as_deref())
    }

    /// Answers a call such as `stat` on a file of the real project with the result for the copy's
    /// file.
    pub(super) fn answer_from_copy(&self, question: Question) -> Verdict<Answer> {
        let redirect = self.files.redirect.as_ref().ok_or(Halt::LEAVE)?;
        let name = question.name.path.and_then(|argument| self.call.text(argument).ok());
        name.filter(|name| redirect.may_concern(name)).ok_or(Halt::LEAVE)?;
        let real = self.resolve(question.name, Follow::Never).map_err(|_| Halt::LEAVE)?;
        let own = redirect.in_copy(&real.path).ok_or(Halt::LEAVE)?;
        question.answer(self.call, &own).map(Answer::Done).map_err(|error| failure(&error))
    }
}

/// Whether running the real project's program is equivalent to running the copy's. That holds for a
/// script, since its interpreter then opens it and is redirected to the copy's.
fn may_stand_in(real: &Path, own: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let mut start = [0; 2];
    identity(real) == identity(own)
        || (File::open(real).and_then(|mut it| it.read_exact(&mut start)).is_ok()
            && start == *b"#!")
}

//! The redactor of one project.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread;

use reasonix_base::{Redactor, enter, folders};

use crate::files::{Depth, Role};
use crate::index::Match;
use crate::known::Known;
use crate::rules::SecretRules;
use crate::secret::{Secret, SecretOrigin};
use crate::{diff, shapes};

const HIDDEN_CHANGES: &str = "[This file is hidden, so its changes are not shown.]\n";

/// Replaces a project's secrets with markers. Making one reads nothing, and clones share what they learn.
#[derive(Clone)]
pub struct ProjectRedactor(Arc<(SecretRules, OnceLock<Mutex<Known>>)>);

impl ProjectRedactor {
    pub fn new(rules: SecretRules) -> Self {
        Self(Arc::new((rules, OnceLock::new())))
    }

    /// The text without the secrets that we know, and without anything that looks like one.
    pub fn apply(&self, text: String) -> String {
        self.redact(text, TextAuthor::Anyone)
    }

    /// Redacts a host's task or instruction for storing. A value that only looks secret was put
    /// there on purpose, so it stays until [`Self::apply`]. The model may then write its marker to
    /// any file.
    pub fn apply_to_task(&self, text: String) -> String {
        self.redact(text, TextAuthor::Host)
    }

    /// Redacts what the model wrote, or was sent before. Only certain secrets are removed, and not
    /// guesses.
    pub fn apply_to_seen(&self, text: String) -> String {
        self.redact(text, TextAuthor::Model)
    }

    /// Lists the rest of a large project in the background, while the model thinks.
    pub fn warm_up(&self) {
        if !self.known().files.is_complete() {
            let this = self.clone();
            thread::spawn(move || this.before_change());
        }
    }

    /// Learns the files that have come or changed. Call it whenever something may have written one.
    pub fn refresh(&self) {
        let known = &mut *self.known();
        known.files.list_changed(&known.roles);
        known.read_new(Depth::Full);
    }

    /// Learns the values that a change could remove from their file.
    pub fn before_change(&self) {
        self.known().read_new(Depth::Full);
    }

    /// Learns the secrets that a command could print: those in the dotenv files that it names, and
    /// old versions in git.
    pub fn before_command(&self, script: &str) {
        let mut known = self.known();
        known.study(script);
        if script.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git") {
            known.read_history();
        }
    }

    /// The part that hides only our own keys.
    pub fn keys(&self) -> &Redactor {
        &self.rules().keys
    }

    fn rules(&self) -> &SecretRules {
        &self.0.0
    }

    pub(crate) fn known(&self) -> MutexGuard<'_, Known> {
        enter(self.0.1.get_or_init(|| Mutex::new(Known::new(self.rules()))))
    }

    fn redact(&self, text: String, author: TextAuthor) -> String {
        if text.is_empty() {
            return text;
        }
        let (text, known) = (self.keys().apply(text), &mut *self.known());
        known.study(&text);
        let text =
            if author == TextAuthor::Model { text } else { without_hidden_changes(text, known) };
        let sections = diff::sections(&text);
        // A diff of source is source, even if it is not in the project yet.
        let is_source = |it: &&diff::DiffSection| folders::is_source(Path::new(it.paths[1]));
        let source: Vec<_> = sections.iter().filter(is_source).map(|it| it.hunks.clone()).collect();

        let origin =
            if author == TextAuthor::Host { SecretOrigin::Task } else { SecretOrigin::Shape };
        let mut start = 0;
        for hunks in source.iter().chain([&(text.len()..text.len())]) {
            let found = shapes::find(&text[start..hunks.start]);
            known.add(found.into_iter().map(|secret| Secret { origin, ..secret }));
            start = hunks.end;
        }

        let mut matches = known.index.find(&text);
        let Known { public, roles, files, markers, .. } = known;
        matches.retain(|Match { whole, origin, .. }| match author {
            _ if !origin.is_guess() => true,
            TextAuthor::Model => {
                public.note_written(&text[whole.clone()]);
                false
            }
            TextAuthor::Host => *origin == SecretOrigin::Plain,
            TextAuthor::Anyone => {
                let next = source.partition_point(|hunks| hunks.end <= whole.start);
                source.get(next).is_none_or(|hunks| whole.start < hunks.start)
            }
        });
        if matches.is_empty() {
            return text;
        }
        let texts = matches.iter().map(|it| (&text[it.whole.clone()], it.origin)).collect();
        let changed: Vec<_> = sections.iter().map(|section| section.paths[0]).collect();
        public.look_up(texts, &changed, roles, files);
        matches.retain(|it| !public.shows(&text[it.whole.clone()], it.origin));
        let marked = joined(matches).into_iter().map(|Match { secret, origin, .. }| {
            (secret.clone(), markers.of(&text[secret], origin))
        });
        replaced(&text, marked)
    }
}

/// Who wrote a text, which decides what becomes of the values that are only guessed to be secret.
#[derive(Clone, Copy, PartialEq)]
enum TextAuthor {
    Anyone,
    Host,
    Model,
}

/// Removes the hunks of hidden files from a diff. Such a file may be too large to learn line by
/// line, but the diff's header names it.
fn without_hidden_changes(text: String, known: &Known) -> String {
    let mut sections = diff::sections(&text);
    sections.retain(|section| known.role_of(section).is_some_and(Role::is_hidden));
    let notes: Vec<_> = sections.into_iter().map(|it| (it.hunks, HIDDEN_CHANGES.into())).collect();
    if notes.is_empty() { text } else { replaced(&text, notes) }
}

/// The matches in order, with those that overlap made one.
fn joined(mut matches: Vec<Match>) -> Vec<Match> {
    matches.sort_by_key(|it| (it.secret.start, std::cmp::Reverse((it.secret.end, it.origin))));
    matches.dedup_by(|later, earlier| {
        let overlaps = later.secret.start < earlier.secret.end;
        if overlaps {
            earlier.secret.end = earlier.secret.end.max(later.secret.end);
        }
        overlaps
    });
    matches
}

/// The text with these parts replaced. They are in order, and don't overlap.
pub(crate) fn replaced(
    text: &str,
    parts: impl IntoIterator<Item = (Range<usize>, String)>,
) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (part, replacement) in parts {
        result.extend([&text[done..part.start], &replacement]);
        done = part.end;
    }
    result + &text[done..]
}

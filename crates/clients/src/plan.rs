//! Which files of a client hold which of our parts.

use std::path::{Path, PathBuf};

use crate::Environment;
use crate::client::{Client, Edition, SHARED_FILE, SHARED_SHAPE, Shape};
use crate::part::entry::SERVER;
use crate::part::hook::{Event, Hook};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    User,
    Project,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Server(Shape),
    Hook(Hook),
    /// A hook that is kept up to date if it is there: another project may have its gate on.
    HookIfAny(Hook),
    Subagent,
    /// The Node server's entry, in a file that we never write ours to.
    LegacyServer(Shape),
    LegacyHook(Hook),
}

/// What should be there afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Registered {
        review_gate: bool,
    },
    /// Only the stop hook is touched.
    Gate(bool),
    Unregistered,
}

/// One file, and for each part whether it should be present.
pub(crate) struct FilePlan {
    pub(crate) path: PathBuf,
    pub(crate) parts: Vec<(Part, bool)>,
}

/// The files in the order to edit them: the server's entry first.
pub(crate) fn plan(env: &Environment, client: &Client, scope: Scope, goal: Goal) -> Vec<FilePlan> {
    let mut files: Vec<FilePlan> = Vec::new();
    let mut add = |path: Option<PathBuf>, part: Part, wanted: bool| match files
        .iter_mut()
        .find(|file| Some(&file.path) == path.as_ref())
    {
        Some(file) => file.parts.push((part, wanted)),
        None => files.extend(path.map(|path| FilePlan { path, parts: vec![(part, wanted)] })),
    };
    let stays = goal != Goal::Unregistered;
    let is_whole = !matches!(goal, Goal::Gate(_));
    let legacy_files = client
        .legacy_files
        .iter()
        .filter(|_| is_whole && scope == Scope::User)
        .map(|file| env.resolve(file));
    if is_whole {
        let paths = if stays {
            chosen_files(env, client, scope)
        } else {
            possible_files(env, client, scope)
        };
        paths
            .into_iter()
            .for_each(|path| add(Some(path), Part::Server(shape(client, scope)), stays));
        legacy_files.clone().for_each(|path| add(path, Part::LegacyServer(client.shape), false));
    }
    let gate = matches!(goal, Goal::Gate(true) | Goal::Registered { review_gate: true });
    for event in [Event::SessionStart, Event::Stop] {
        let Some((path, hook)) = hook(env, client, scope, event) else { continue };
        if event == Event::Stop && stays && is_whole && !gate && !hook.config.always {
            add(Some(path.clone()), Part::HookIfAny(hook), false);
        } else if event == Event::Stop || is_whole && hook.config.always {
            add(Some(path.clone()), Part::Hook(hook), stays && (gate || hook.config.always));
        }
        if is_whole && hook.config.always {
            legacy_files
                .clone()
                .chain([Some(path)])
                .for_each(|path| add(path, Part::LegacyHook(hook), false));
        }
    }
    if let Some([user, project]) = client.subagent.filter(|_| is_whole) {
        add(env.resolve(if scope == Scope::User { user } else { project }), Part::Subagent, stays);
    }
    files
}

pub(crate) fn hook(
    env: &Environment,
    client: &Client,
    scope: Scope,
    event: Event,
) -> Option<(PathBuf, Hook)> {
    let config = client.hooks?;
    let path =
        env.resolve(if scope == Scope::User { config.user_file } else { config.project_file? })?;
    Some((path, Hook { client: client.name, config, event }))
}

pub(crate) fn shape(client: &Client, scope: Scope) -> Shape {
    if scope == Scope::Project && client.project_files == [SHARED_FILE] {
        SHARED_SHAPE
    } else {
        client.shape
    }
}

pub(crate) fn is_installed(env: &Environment, client: &Client) -> bool {
    client.editions.iter().any(|edition| exists(env, edition))
        || client.programs.iter().any(|program| !env.programs(program).is_empty())
        || client.legacy_files.iter().filter_map(|file| env.resolve(file)).any(|path| path.exists())
}

/// Every file that might hold the client's entry.
pub(crate) fn possible_files(env: &Environment, client: &Client, scope: Scope) -> Vec<PathBuf> {
    match scope {
        Scope::User => {
            client.editions.iter().flat_map(|edition| edition_files(env, edition)).collect()
        }
        Scope::Project => {
            client.project_files.iter().filter_map(|file| env.resolve(file)).collect()
        }
    }
}

fn chosen_files(env: &Environment, client: &Client, scope: Scope) -> Vec<PathBuf> {
    if scope == Scope::Project {
        return choose(possible_files(env, client, scope)).into_iter().collect();
    }
    let mut editions: Vec<&Edition> =
        client.editions.iter().filter(|edition| exists(env, edition)).collect();
    if editions.is_empty() {
        editions.extend(client.editions.first());
    }
    editions.into_iter().filter_map(|edition| choose(edition_files(env, edition))).collect()
}

/// Of several names for one file: the one with our entry, else one that exists, else the first.
fn choose(paths: Vec<PathBuf>) -> Option<PathBuf> {
    let has_entry = |path: &Path| {
        crate::disk::read(path)
            .is_ok_and(|text| text.is_some_and(|text| text.contains(&format!("\"{SERVER}\""))))
    };
    paths.into_iter().min_by_key(|path| (!has_entry(path), !path.exists()))
}

fn edition_files(env: &Environment, edition: &Edition) -> Vec<PathBuf> {
    let resolve = |file: &&str| {
        if file.starts_with('$') {
            return env.resolve(file);
        }
        Some(file.split('/').fold(env.resolve(edition.directory)?, |path, part| path.join(part)))
    };
    edition.files.iter().filter_map(resolve).collect()
}

fn exists(env: &Environment, edition: &Edition) -> bool {
    env.resolve(edition.directory)
        .into_iter()
        .chain(edition_files(env, edition))
        .any(|path| path.exists())
}

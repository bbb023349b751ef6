//! Which files of a client hold which of our parts.

use std::path::{Path, PathBuf};

use crate::ClientEnvironment;
use crate::client::{
    Approval, DEFAULT_CLIENT, Edition, HookKind, McpClient, SHARED_FILE, SHARED_SHAPE, Shape,
};
use crate::document::ConfigDocument;
use crate::part::entry::SERVER;
use crate::part::hook::Hook;
use crate::part::{ConfigPart, Want, rule};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConfigScope {
    User,
    Project,
}

/// What should be there afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Registered {
        review_gate: bool,
        approve: bool,
    },
    /// Only the gate's hooks are touched.
    Gate(bool),
    /// Only the guides are touched: they go if the plugin has them.
    Handover,
    Unregistered,
}

/// One file, and what becomes of each part in it.
pub(crate) struct FilePlan {
    pub(crate) path: PathBuf,
    pub(crate) parts: Vec<(ConfigPart, Want)>,
}

impl FilePlan {
    pub(crate) fn adds_anything(&self) -> bool {
        self.parts.iter().any(|(_, want)| *want == Want::Present)
    }
}

/// The files in the order to edit them: the server's entry first.
pub(crate) fn plan(
    env: &ClientEnvironment,
    client: &McpClient,
    scope: ConfigScope,
    goal: Goal,
) -> Vec<FilePlan> {
    let has_plugin = has_plugin(env, client, scope);
    let mut plan = FilePlanner { env, client, scope, goal, has_plugin, files: Vec::new() };
    match goal {
        Goal::Gate(_) => plan.hooks(),
        Goal::Handover if has_plugin => plan.guides(),
        Goal::Handover => {}
        Goal::Registered { .. } | Goal::Unregistered => {
            plan.server();
            plan.node_server();
            plan.hooks();
            plan.rules();
            plan.guides();
        }
    }
    plan.files
}

struct FilePlanner<'a> {
    env: &'a ClientEnvironment,
    client: &'a McpClient,
    scope: ConfigScope,
    goal: Goal,
    has_plugin: bool,
    files: Vec<FilePlan>,
}

impl FilePlanner<'_> {
    fn add(&mut self, path: Option<PathBuf>, part: ConfigPart, want: Want) {
        let Some(path) = path else { return };
        match self.files.iter_mut().find(|file| file.path == path) {
            Some(file) => file.parts.push((part, want)),
            None => self.files.push(FilePlan { path, parts: vec![(part, want)] }),
        }
    }

    fn approval(&self) -> Want {
        match self.goal {
            Goal::Registered { approve: true, .. } => Want::Present,
            Goal::Unregistered => Want::Absent,
            _ => Want::IfThere,
        }
    }

    fn server(&mut self) {
        let Self { env, client, scope, .. } = *self;
        let would_start_twice = self.has_plugin
            && scope == ConfigScope::User
            && client.plugins.is_some_and(|plugins| !plugins.entry_wins);
        let (paths, want) = match self.goal {
            Goal::Unregistered => (possible_files(env, client, scope), Want::Absent),
            _ if would_start_twice => (chosen_files(env, client, scope), Want::IfThere),
            _ => (chosen_files(env, client, scope), Want::Present),
        };
        let shape = shape(client, scope);
        for path in paths {
            self.add(Some(path.clone()), ConfigPart::Server(shape), want);
            if let Approval::Setting(setting) = client.approval {
                self.add(Some(path), ConfigPart::Approval(shape, setting), self.approval());
            }
        }
    }

    fn node_server(&mut self) {
        let Self { env, client, scope, .. } = *self;
        let legacy_files = if scope == ConfigScope::User { client.legacy_files } else { &[] };
        for file in legacy_files {
            self.add(env.resolve(file), ConfigPart::LegacyServer(client.shape), Want::Absent);
        }
        if client.name != DEFAULT_CLIENT {
            return;
        }
        for event in [HookKind::SessionStart, HookKind::Stop] {
            let Some((path, hook)) = hook(env, client, scope, event) else { continue };
            for path in legacy_files.iter().map(|file| env.resolve(file)).chain([Some(path)]) {
                self.add(path, ConfigPart::LegacyHook(hook), Want::Absent);
            }
        }
    }

    fn hooks(&mut self) {
        use HookKind::{
            Interrupt, KeepWarm, PostTool, PreTool, Quota, SessionStart, Stop, TurnStart,
        };
        for event in [SessionStart, Stop, TurnStart, PreTool, PostTool, KeepWarm, Quota, Interrupt]
        {
            let Some((path, hook)) = hook(self.env, self.client, self.scope, event) else { return };
            let (is_gates, is_always) =
                (matches!(event, Stop | TurnStart), hook.config.always.contains(&event));
            let want = match self.goal {
                Goal::Gate(_) if !is_gates => continue,
                Goal::Gate(false) if is_always => continue,
                _ if !is_gates && !is_always => continue,
                Goal::Unregistered | Goal::Gate(false) => Want::Absent,
                // Another project may have its gate on.
                Goal::Registered { review_gate: false, .. } if !is_always => Want::IfThere,
                _ if self.has_plugin => Want::IfThere,
                _ => Want::Present,
            };
            self.add(Some(path), ConfigPart::Hook(hook), want);
        }
    }

    fn rules(&mut self) {
        if !matches!(self.client.approval, Approval::Rule) {
            return;
        }
        let path = hook(self.env, self.client, self.scope, HookKind::Stop).map(|(path, _)| path);
        self.add(path.clone(), ConfigPart::Rule(rule::FOR_ENTRY), self.approval());
        if self.has_plugin || self.goal == Goal::Unregistered {
            self.add(path, ConfigPart::Rule(rule::FOR_PLUGIN), self.approval());
        }
    }

    fn guides(&mut self) {
        let Some([user, project]) = self.client.skills_under else { return };
        let folder = self.env.resolve(if self.scope == ConfigScope::User { user } else { project });
        let stays = self.goal != Goal::Unregistered && !self.has_plugin;
        for &guide in self.client.guides {
            let path = folder.clone().map(|folder| join(folder, guide.path()));
            self.add(
                path,
                ConfigPart::Guide(guide),
                if stays { Want::Present } else { Want::Absent },
            );
        }
    }
}

/// Whether our plugin is enabled wherever a registration of this scope would apply.
pub(crate) fn has_plugin(env: &ClientEnvironment, client: &McpClient, scope: ConfigScope) -> bool {
    let Some(plugins) = client.plugins else { return false };
    let project_files = if scope == ConfigScope::Project { plugins.project_files } else { &[] };
    let paths = project_files.iter().chain([&plugins.user_file]).filter_map(|it| env.resolve(it));
    paths.filter_map(|path| ConfigDocument::open(&path).ok()).any(|document| {
        let mut listed = document.get(&[plugins.key]).as_object().into_iter().flatten();
        listed.any(|(id, state)| {
            id.starts_with("reasonix@") && (*state == true || state["enabled"] == true)
        })
    })
}

/// Joins a path that is written with `/`, whatever the platform's separator.
fn join(directory: PathBuf, relative: &str) -> PathBuf {
    relative.split('/').fold(directory, |path, part| path.join(part))
}

pub(crate) fn hook(
    env: &ClientEnvironment,
    client: &McpClient,
    scope: ConfigScope,
    event: HookKind,
) -> Option<(PathBuf, Hook)> {
    let config = client.hooks?;
    let path = env.resolve(if scope == ConfigScope::User {
        config.user_file
    } else {
        config.project_file?
    })?;
    Some((path, Hook { client: client.name, config, event }))
}

pub(crate) fn shape(client: &McpClient, scope: ConfigScope) -> Shape {
    if scope == ConfigScope::Project && client.project_files == [SHARED_FILE] {
        SHARED_SHAPE
    } else {
        client.shape
    }
}

pub(crate) fn is_installed(env: &ClientEnvironment, client: &McpClient) -> bool {
    client.editions.iter().any(|edition| exists(env, edition))
        || client.programs.iter().any(|program| !env.programs(program).is_empty())
        || client.legacy_files.iter().filter_map(|file| env.resolve(file)).any(|path| path.exists())
}

/// Every file that might hold the client's entry.
pub(crate) fn possible_files(
    env: &ClientEnvironment,
    client: &McpClient,
    scope: ConfigScope,
) -> Vec<PathBuf> {
    match scope {
        ConfigScope::User => {
            client.editions.iter().flat_map(|edition| edition_files(env, edition)).collect()
        }
        ConfigScope::Project => {
            client.project_files.iter().filter_map(|file| env.resolve(file)).collect()
        }
    }
}

fn chosen_files(env: &ClientEnvironment, client: &McpClient, scope: ConfigScope) -> Vec<PathBuf> {
    if scope == ConfigScope::Project {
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

fn edition_files(env: &ClientEnvironment, edition: &Edition) -> Vec<PathBuf> {
    let resolve = |file: &&str| {
        if file.starts_with('$') {
            return env.resolve(file);
        }
        Some(join(env.resolve(edition.directory)?, file))
    };
    edition.files.iter().filter_map(resolve).collect()
}

fn exists(env: &ClientEnvironment, edition: &Edition) -> bool {
    env.resolve(edition.directory)
        .into_iter()
        .chain(edition_files(env, edition))
        .any(|path| path.exists())
}
